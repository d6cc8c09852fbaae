# A NodePool that is at its limit, its one node, and a Deployment that needs a second node.
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: general}
spec:
  limits: {cpu: "4"}
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
      - {key: node.kubernetes.io/instance-type, operator: In, values: [m6i.xlarge]}
---
apiVersion: v1
kind: Node
metadata:
  name: general-1
  labels:
    karpenter.sh/nodepool: general
    karpenter.sh/capacity-type: on-demand
    kubernetes.io/hostname: general-1
    node.kubernetes.io/instance-type: m6i.xlarge
    topology.kubernetes.io/zone: zone-a
status:
  capacity: {cpu: "4", memory: 16Gi, pods: "58"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  replicas: 3
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers: [{name: main, image: registry.example/api:1, resources: {requests: {cpu: 1500m}}}]
