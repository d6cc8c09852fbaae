"""A local control plane with stand-in nodes."""
