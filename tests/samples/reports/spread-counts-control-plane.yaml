# Modelled on https://github.com/kubernetes/kubernetes/issues/97687
# A spread constraint counts the tainted control-plane node as an empty domain.
--- {apiVersion: v1, kind: Node, metadata: {name: cp, uid: cp, resourceVersion: '7', labels: {kubernetes.io/hostname: cp, kubernetes.io/os: linux,
      kubernetes.io/arch: amd64, node-role.kubernetes.io/control-plane: ''}}, spec: {taints: [{key: node-role.kubernetes.io/control-plane,
        effect: NoSchedule}]}, status: {allocatable: {cpu: '4', memory: 16Gi, pods: '58'}, conditions: [{type: Ready, status: 'True'}]}}
--- {apiVersion: v1, kind: Node, metadata: {name: w1, uid: w1, resourceVersion: '7', labels: {kubernetes.io/hostname: w1, kubernetes.io/os: linux,
      kubernetes.io/arch: amd64}}, status: {allocatable: {cpu: '4', memory: 16Gi, pods: '58'}, conditions: [{type: Ready,
        status: 'True'}]}}
--- {apiVersion: v1, kind: Node, metadata: {name: w2, uid: w2, resourceVersion: '7', labels: {kubernetes.io/hostname: w2, kubernetes.io/os: linux,
      kubernetes.io/arch: amd64}}, status: {allocatable: {cpu: '4', memory: 16Gi, pods: '58'}, conditions: [{type: Ready,
        status: 'True'}]}}
--- {apiVersion: v1, kind: Node, metadata: {name: w3, uid: w3, resourceVersion: '7', labels: {kubernetes.io/hostname: w3, kubernetes.io/os: linux,
      kubernetes.io/arch: amd64}}, status: {allocatable: {cpu: '4', memory: 16Gi, pods: '58'}, conditions: [{type: Ready,
        status: 'True'}]}}
--- {apiVersion: apps/v1, kind: Deployment, metadata: {name: api, namespace: default, uid: api, resourceVersion: '7'}, spec: {
    replicas: 4, selector: {matchLabels: {app: api}}, template: {metadata: {labels: {app: api}}, spec: {containers: [{name: main,
            image: 'app:1', resources: {requests: {cpu: 100m}}}], topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname,
            whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: api}}}]}}}, status: {replicas: 4, readyReplicas: 3,
    availableReplicas: 3, updatedReplicas: 4}}
--- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: api-6d5f, namespace: default, uid: api-6d5f, resourceVersion: '7',
    ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: api, uid: api, controller: true}], annotations: {deployment.kubernetes.io/revision: '1'}},
  spec: {replicas: 4, selector: {matchLabels: {app: api, pod-template-hash: 6d5f}}, template: {metadata: {labels: {app: api,
          pod-template-hash: 6d5f}}, spec: {containers: [{name: main, image: 'app:1', resources: {requests: {cpu: 100m}}}],
        topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {
              matchLabels: {app: api}}}]}}}, status: {replicas: 4, readyReplicas: 3, availableReplicas: 3}}
--- {apiVersion: v1, kind: Pod, metadata: {name: api-6d5f-a, namespace: default, uid: api-6d5f-a, resourceVersion: '7', creationTimestamp: '2026-01-01T09:00:00Z',
    labels: {app: api, pod-template-hash: 6d5f}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: api-6d5f,
        uid: api-6d5f, controller: true}]}, spec: {containers: [{name: main, image: 'app:1', resources: {requests: {cpu: 100m}}}],
    topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {
          matchLabels: {app: api}}}], nodeName: w1}, status: {phase: Running, conditions: [{type: PodScheduled, status: 'True'},
      {type: Ready, status: 'True'}]}}
--- {apiVersion: v1, kind: Pod, metadata: {name: api-6d5f-b, namespace: default, uid: api-6d5f-b, resourceVersion: '7', creationTimestamp: '2026-01-01T09:00:00Z',
    labels: {app: api, pod-template-hash: 6d5f}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: api-6d5f,
        uid: api-6d5f, controller: true}]}, spec: {containers: [{name: main, image: 'app:1', resources: {requests: {cpu: 100m}}}],
    topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {
          matchLabels: {app: api}}}], nodeName: w2}, status: {phase: Running, conditions: [{type: PodScheduled, status: 'True'},
      {type: Ready, status: 'True'}]}}
--- {apiVersion: v1, kind: Pod, metadata: {name: api-6d5f-c, namespace: default, uid: api-6d5f-c, resourceVersion: '7', creationTimestamp: '2026-01-01T09:00:00Z',
    labels: {app: api, pod-template-hash: 6d5f}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: api-6d5f,
        uid: api-6d5f, controller: true}]}, spec: {containers: [{name: main, image: 'app:1', resources: {requests: {cpu: 100m}}}],
    topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {
          matchLabels: {app: api}}}], nodeName: w3}, status: {phase: Running, conditions: [{type: PodScheduled, status: 'True'},
      {type: Ready, status: 'True'}]}}
--- {apiVersion: v1, kind: Pod, metadata: {name: api-6d5f-d, namespace: default, uid: api-6d5f-d, resourceVersion: '7', creationTimestamp: '2026-01-01T09:00:00Z',
    labels: {app: api, pod-template-hash: 6d5f}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: api-6d5f,
        uid: api-6d5f, controller: true}]}, spec: {containers: [{name: main, image: 'app:1', resources: {requests: {cpu: 100m}}}],
    topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {
          matchLabels: {app: api}}}]}, status: {phase: Pending, conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable,
        message: '0/4 nodes are available: 1 node(s) had untolerated taint(s), 3 node(s) didn''t match pod topology spread
          constraints. preemption: 0/4 nodes are available: 1 Preemption is not helpful for scheduling, 3 No preemption victims
          found for incoming pod.', lastTransitionTime: '2026-01-01T09:00:00Z'}]}}
