"""Asks an API server what it would make of some files. Nothing is stored."""
