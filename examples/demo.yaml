# The pods of `make demo`, for the sandbox's three nodes of 4 CPUs each.
apiVersion: v1
kind: Pod
metadata: {name: batch}
spec:
  schedulerName: debug-scheduler
  nodeSelector: {topology.kubernetes.io/zone: zone-a}  # Only one node passes the filters.
  containers:
  - name: main
    image: registry.example/batch:1
    resources:
      requests: {cpu: "3", memory: 4Gi}
---
apiVersion: v1
kind: Pod
metadata:
  name: web
  labels: {app: web}
spec:
  schedulerName: debug-scheduler  # It fits everywhere, so the scores decide.
  containers:
  - name: main
    image: registry.example/web:1
    resources:
      requests: {cpu: 500m, memory: 1Gi}
---
apiVersion: v1
kind: Pod
metadata: {name: near-web}
spec:
  schedulerName: debug-scheduler
  affinity:  # This preference outweighs an emptier node.
    podAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 100
        podAffinityTerm:
          topologyKey: kubernetes.io/hostname
          labelSelector:
            matchLabels: {app: web}
  containers:
  - name: main
    image: registry.example/cache:1
    resources:
      requests: {cpu: 500m, memory: 2Gi}
---
apiVersion: v1
kind: Pod
metadata: {name: too-big}
spec:
  schedulerName: debug-scheduler
  nodeSelector: {topology.kubernetes.io/zone: zone-a}  # It cannot fit: `batch` left 1 CPU there.
  containers:
  - name: main
    image: registry.example/trainer:1
    resources:
      requests: {cpu: "2", memory: 8Gi}
