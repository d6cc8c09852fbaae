"""Where new nodes come from: Karpenter's NodePools and cluster-autoscaler's node groups."""
