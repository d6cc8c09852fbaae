# A pod that was meant for the node reserved for batch work. It tolerates that node, but does not select it.
apiVersion: v1
kind: Node
metadata:
  name: batch-1
  labels: {kubernetes.io/hostname: batch-1, pool: batch}
spec:
  taints: [{key: pool, value: batch, effect: NoSchedule}]
status:
  allocatable: {cpu: "2", memory: 8Gi, pods: "110"}
---
apiVersion: v1
kind: Pod
metadata: {name: report}
spec:
  tolerations: [{key: pool, value: batch, effect: NoSchedule}]
  containers: [{name: main, image: registry.example/report:1, resources: {requests: {cpu: "1", memory: 4Gi}}}]
