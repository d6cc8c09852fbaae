# Modelled on https://github.com/kubernetes/ingress-nginx/issues/8874
# The manifest for kind selects a label that no node was given.
--- {apiVersion: v1, kind: Node, metadata: {name: dev-control-plane, uid: 9db20963-973c-5a39-8d91-516877c1d10f, resourceVersion: '4527',
    creationTimestamp: '2026-01-01T08:00:00Z', labels: {kubernetes.io/hostname: dev-control-plane, kubernetes.io/os: linux,
      node-role.kubernetes.io/control-plane: ''}}, spec: {taints: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]},
  status: {allocatable: {cpu: '4', memory: 8Gi, pods: '110'}, conditions: [{type: Ready, status: 'True', reason: KubeletReady,
        lastTransitionTime: '2026-01-01T08:00:00Z'}], nodeInfo: {kubeletVersion: v1.34.1, containerRuntimeVersion: 'containerd://1.7.27'}}}
--- {apiVersion: v1, kind: Node, metadata: {name: dev-worker, uid: 1024d5ad-f83a-55f6-98b9-26ee755fcfbd, resourceVersion: '4534',
    creationTimestamp: '2026-01-01T08:00:00Z', labels: {kubernetes.io/hostname: dev-worker, kubernetes.io/os: linux}}, spec: {},
  status: {allocatable: {cpu: '4', memory: 8Gi, pods: '110'}, conditions: [{type: Ready, status: 'True', reason: KubeletReady,
        lastTransitionTime: '2026-01-01T08:00:00Z'}], nodeInfo: {kubeletVersion: v1.34.1, containerRuntimeVersion: 'containerd://1.7.27'}}}
--- {apiVersion: apps/v1, kind: Deployment, metadata: {name: gateway, namespace: edge, uid: 32ab523b-d9f1-5a6f-93b9-041f55468c36,
    resourceVersion: '4506', creationTimestamp: '2026-01-01T08:00:00Z', generation: 1, labels: {app: gateway}}, spec: {replicas: 1,
    selector: {matchLabels: {app: gateway}}, template: {metadata: {labels: {app: gateway}}, spec: {containers: [{name: main,
            image: 'app:1', resources: {requests: {cpu: 100m, memory: 256Mi}}, ports: [{containerPort: 80, hostPort: 80}]}],
        nodeSelector: {ingress-ready: 'true', kubernetes.io/os: linux}, tolerations: [{key: node-role.kubernetes.io/control-plane,
            operator: Equal, effect: NoSchedule}]}}}, status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 0,
    availableReplicas: 0}}
--- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: gateway-6c9f, namespace: edge, uid: 88f8cef3-4046-543d-b0d1-1dc59bee75c1,
    resourceVersion: '4513', creationTimestamp: '2026-01-01T08:00:00Z', generation: 1, labels: {app: gateway, pod-template-hash: 6c9f},
    ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: gateway, uid: 32ab523b-d9f1-5a6f-93b9-041f55468c36, controller: true}]},
  spec: {replicas: 1, selector: {matchLabels: {app: gateway, pod-template-hash: 6c9f}}, template: {metadata: {labels: {app: gateway,
          pod-template-hash: 6c9f}}, spec: {containers: [{name: main, image: 'app:1', resources: {requests: {cpu: 100m, memory: 256Mi}},
            ports: [{containerPort: 80, hostPort: 80}]}], nodeSelector: {ingress-ready: 'true', kubernetes.io/os: linux},
        tolerations: [{key: node-role.kubernetes.io/control-plane, operator: Equal, effect: NoSchedule}]}}}, status: {observedGeneration: 1,
    replicas: 1, readyReplicas: 0, availableReplicas: 0}}
--- {apiVersion: v1, kind: Pod, metadata: {name: gateway-6c9f-x2x7k, namespace: edge, uid: fab6c63a-a816-54a7-adfa-3b4f91391338,
    resourceVersion: '4520', creationTimestamp: '2026-01-01T09:00:00Z', labels: {app: gateway, pod-template-hash: 6c9f}, ownerReferences: [
      {apiVersion: apps/v1, kind: ReplicaSet, name: gateway-6c9f, uid: 88f8cef3-4046-543d-b0d1-1dc59bee75c1, controller: true}]},
  spec: {containers: [{name: main, image: 'app:1', resources: {requests: {cpu: 100m, memory: 256Mi}}, ports: [{containerPort: 80,
            hostPort: 80}]}], nodeSelector: {ingress-ready: 'true', kubernetes.io/os: linux}, tolerations: [{key: node-role.kubernetes.io/control-plane,
        operator: Equal, effect: NoSchedule}, {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300},
      {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}]}, status: {phase: Pending,
    conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: '0/2 nodes are available: 2 node(s)
          didn''t match Pod''s node affinity/selector. preemption: 0/2 nodes are available: 2 Preemption is not helpful for
          scheduling.', lastTransitionTime: '2026-01-01T09:00:00Z'}]}}
--- {apiVersion: v1, kind: Event, metadata: {name: gateway-6c9f-x2x7k.11bd, namespace: edge, uid: 081aec69-9ee7-5532-bb02-de3117db408e,
    resourceVersion: '4548', creationTimestamp: '2026-01-01T09:00:00Z'}, involvedObject: {apiVersion: v1, kind: Pod, name: gateway-6c9f-x2x7k,
    namespace: edge, uid: fab6c63a-a816-54a7-adfa-3b4f91391338}, reason: FailedScheduling, message: '0/2 nodes are available:
    2 node(s) didn''t match Pod''s node affinity/selector. preemption: 0/2 nodes are available: 2 Preemption is not helpful
    for scheduling.', type: Warning, source: {component: default-scheduler}, count: 9, firstTimestamp: '2026-01-01T09:00:00Z',
  lastTimestamp: '2026-01-01T09:20:00Z'}
