"""A Kubernetes scheduler that shows its work."""
