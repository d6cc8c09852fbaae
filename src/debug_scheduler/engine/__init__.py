"""Profiles, the scheduling attempt and the queue."""
