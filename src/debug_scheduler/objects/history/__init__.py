"""The history database: each version of each object, with the time during which it was true."""
