replicas: 3
cpu: 500m
