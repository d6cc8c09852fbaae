"""What is stuck in a cluster, and how a workload stands."""
