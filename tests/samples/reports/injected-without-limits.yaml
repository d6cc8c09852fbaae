# Modelled on https://github.com/linkerd/linkerd2/issues/10162
# A webhook adds an init container without limits, in a namespace whose quota needs them.
--- {apiVersion: v1, kind: Node, metadata: {name: n1, uid: n1, resourceVersion: '7', labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux,
      kubernetes.io/arch: amd64}}, status: {allocatable: {cpu: '4', memory: 16Gi, pods: '58'}, conditions: [{type: Ready,
        status: 'True'}]}}
--- {apiVersion: v1, kind: ResourceQuota, metadata: {name: compute, namespace: default, uid: compute, resourceVersion: '7'}, spec: {
    hard: {limits.cpu: '20', limits.memory: 20Gi}}, status: {hard: {limits.cpu: '20', limits.memory: 20Gi}, used: {limits.cpu: '0',
      limits.memory: '0'}}}
--- {apiVersion: apps/v1, kind: Deployment, metadata: {name: votes, namespace: default, uid: votes, resourceVersion: '7'}, spec: {
    replicas: 1, selector: {matchLabels: {app: votes}}, template: {metadata: {labels: {app: votes}, annotations: {linkerd.io/inject: enabled}},
      spec: {containers: [{name: main, image: 'app:1', resources: {requests: {cpu: 100m, memory: 64Mi}, limits: {cpu: 200m,
                memory: 128Mi}}}]}}}, status: {unavailableReplicas: 1, conditions: [{type: ReplicaFailure, status: 'True',
        reason: FailedCreate, message: 'pods "votes-6d5f-q8z4w" is forbidden: failed quota: compute: must specify limits.cpu
          for: noop; limits.memory for: noop', lastTransitionTime: '2026-01-01T09:00:00Z'}]}}
--- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: votes-6d5f, namespace: default, uid: votes-6d5f, resourceVersion: '7',
    ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: votes, uid: votes, controller: true}], annotations: {
      deployment.kubernetes.io/revision: '1'}}, spec: {replicas: 1, selector: {matchLabels: {app: votes, pod-template-hash: 6d5f}},
    template: {metadata: {labels: {app: votes, pod-template-hash: 6d5f}, annotations: {linkerd.io/inject: enabled}}, spec: {
        containers: [{name: main, image: 'app:1', resources: {requests: {cpu: 100m, memory: 64Mi}, limits: {cpu: 200m, memory: 128Mi}}}]}}},
  status: {replicas: 0, conditions: [{type: ReplicaFailure, status: 'True', reason: FailedCreate, message: 'pods "votes-6d5f-q8z4w"
          is forbidden: failed quota: compute: must specify limits.cpu for: noop; limits.memory for: noop', lastTransitionTime: '2026-01-01T09:00:00Z'}]}}
--- {apiVersion: v1, kind: Event, metadata: {name: votes-6d5f.failedcreate, namespace: default, uid: votes-6d5f.failedcreate,
    resourceVersion: '7'}, involvedObject: {apiVersion: apps/v1, kind: ReplicaSet, name: votes-6d5f, namespace: default, uid: votes-6d5f},
  reason: FailedCreate, message: 'Error creating: pods "votes-6d5f-q8z4w" is forbidden: failed quota: compute: must specify
    limits.cpu for: noop; limits.memory for: noop', type: Warning, source: {component: replicaset-controller}, count: 8, firstTimestamp: '2026-01-01T09:00:00Z',
  lastTimestamp: '2026-01-01T09:12:00Z'}
