# Modelled on https://github.com/intel/helm-charts/issues/39
# An image for amd64 lands on the one arm64 node. Only the container's log says so.
--- {apiVersion: v1, kind: Node, metadata: {name: x1, uid: x1, resourceVersion: '7', labels: {kubernetes.io/hostname: x1, kubernetes.io/os: linux,
      kubernetes.io/arch: amd64}}, status: {allocatable: {cpu: '4', memory: 16Gi, pods: '58'}, conditions: [{type: Ready,
        status: 'True'}]}}
--- {apiVersion: v1, kind: Node, metadata: {name: x2, uid: x2, resourceVersion: '7', labels: {kubernetes.io/hostname: x2, kubernetes.io/os: linux,
      kubernetes.io/arch: amd64}}, status: {allocatable: {cpu: '4', memory: 16Gi, pods: '58'}, conditions: [{type: Ready,
        status: 'True'}]}}
--- {apiVersion: v1, kind: Node, metadata: {name: pi1, uid: pi1, resourceVersion: '7', labels: {kubernetes.io/hostname: pi1, kubernetes.io/os: linux,
      kubernetes.io/arch: arm64}}, status: {allocatable: {cpu: '4', memory: 16Gi, pods: '58'}, conditions: [{type: Ready,
        status: 'True'}]}}
--- {apiVersion: apps/v1, kind: Deployment, metadata: {name: manager, namespace: default, uid: manager, resourceVersion: '7'},
  spec: {replicas: 1, selector: {matchLabels: {app: manager}}, template: {metadata: {labels: {app: manager}}, spec: {containers: [
          {name: main, image: 'app:1', resources: {requests: {cpu: 100m}}}]}}}, status: {replicas: 1, readyReplicas: 0, availableReplicas: 0,
    updatedReplicas: 1}}
--- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: manager-6d5f, namespace: default, uid: manager-6d5f, resourceVersion: '7',
    ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: manager, uid: manager, controller: true}], annotations: {
      deployment.kubernetes.io/revision: '1'}}, spec: {replicas: 1, selector: {matchLabels: {app: manager, pod-template-hash: 6d5f}},
    template: {metadata: {labels: {app: manager, pod-template-hash: 6d5f}}, spec: {containers: [{name: main, image: 'app:1',
            resources: {requests: {cpu: 100m}}}]}}}, status: {replicas: 1, readyReplicas: 0, availableReplicas: 0}}
--- {apiVersion: v1, kind: Pod, metadata: {name: manager-6d5f-a, namespace: default, uid: manager-6d5f-a, resourceVersion: '7',
    creationTimestamp: '2026-01-01T09:00:00Z', labels: {app: manager, pod-template-hash: 6d5f}, ownerReferences: [{apiVersion: apps/v1,
        kind: ReplicaSet, name: manager-6d5f, uid: manager-6d5f, controller: true}]}, spec: {containers: [{name: main, image: 'app:1',
        resources: {requests: {cpu: 100m}}}], nodeName: pi1}, status: {phase: Running, conditions: [{type: PodScheduled, status: 'True',
        lastTransitionTime: '2026-01-01T09:00:00Z'}, {type: Ready, status: 'False', reason: ContainersNotReady}], containerStatuses: [
      {name: main, ready: false, restartCount: 7, state: {waiting: {reason: CrashLoopBackOff, message: back-off 5m0s restarting
              failed container=main pod=manager-6d5f-a_default(manager-6d5f-a)}}, lastState: {terminated: {exitCode: 255,
            reason: Error, startedAt: '2026-01-01T09:12:00Z', finishedAt: '2026-01-01T09:12:00Z'}}}]}}
--- {apiVersion: v1, kind: Event, metadata: {name: manager-6d5f-a.backoff, namespace: default, uid: manager-6d5f-a.backoff, resourceVersion: '7'},
  involvedObject: {apiVersion: v1, kind: Pod, name: manager-6d5f-a, namespace: default, uid: manager-6d5f-a}, reason: BackOff,
  message: Back-off restarting failed container main in pod manager-6d5f-a_default(manager-6d5f-a), type: Warning, source: {
    component: kubelet}, count: 8, firstTimestamp: '2026-01-01T09:00:00Z', lastTimestamp: '2026-01-01T09:12:00Z'}
