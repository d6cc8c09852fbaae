"""Which nodes to add, and which could go."""
