"""Compact records of Kubernetes objects."""
