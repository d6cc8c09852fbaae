"""A module for each of kube-scheduler's plugins."""
