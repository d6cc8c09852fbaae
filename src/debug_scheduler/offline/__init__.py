"""Scheduling from files, with no cluster."""
