"""What the cluster's autoscaler will do for a Pending pod, or why it will not."""
