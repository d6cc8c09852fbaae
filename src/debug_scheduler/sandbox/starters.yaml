# What the editor starts from. NUMBER becomes the first that gives a free name.
apiVersion: v1
kind: Node
metadata:
  name: node-NUMBER
  labels:
    kubernetes.io/arch: amd64
    kubernetes.io/os: linux
    topology.kubernetes.io/zone: zone-a
spec:
  taints: []  # Such as {key: dedicated, value: batch, effect: NoSchedule}
status:
  allocatable:
    cpu: "4"
    memory: 16Gi
    pods: "110"
---
apiVersion: v1
kind: Pod
metadata:
  name: pod-NUMBER
  namespace: default
  labels:
    app: example
spec:
  nodeSelector: {}  # Such as {topology.kubernetes.io/zone: zone-a}
  containers:
  - name: main
    image: example
    resources:
      requests:
        cpu: 500m
        memory: 1Gi
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web-NUMBER
  namespace: default
spec:
  replicas: 3
  selector:
    matchLabels:
      app: web-NUMBER
  template:
    metadata:
      labels:
        app: web-NUMBER
    spec:
      containers:
      - name: main
        image: example
        resources:
          requests:
            cpu: 500m
            memory: 1Gi
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: volume-NUMBER
spec:
  storageClassName: local-1
  accessModes: [ReadWriteOnce]
  capacity:
    storage: 10Gi
  local:
    path: /data
  nodeAffinity:
    required:
      nodeSelectorTerms:
      - matchExpressions:
        - {key: topology.kubernetes.io/zone, operator: In, values: [zone-a]}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: claim-NUMBER
  namespace: default
spec:
  storageClassName: local-1
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 5Gi
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: local-NUMBER
provisioner: kubernetes.io/no-provisioner
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: priority-NUMBER
value: 1000
preemptionPolicy: PreemptLowerPriority
---
apiVersion: v1
kind: Namespace
metadata:
  name: team-NUMBER
