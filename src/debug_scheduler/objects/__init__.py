"""Kubernetes objects as files and clusters give them: reading, the store, and typed views."""
