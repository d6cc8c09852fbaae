"""Scheduler configuration: models, merging and importers."""
