# Modelled on https://github.com/jupyterhub/binderhub/issues/1343
# The pod mounts Docker's socket, and the node runs containerd.
--- {apiVersion: v1, kind: Node, metadata: {name: n1, uid: 5b35000f-86af-556b-abb1-aa1a12568b04, resourceVersion: '4562', creationTimestamp: '2026-01-01T08:00:00Z',
    labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux}}, spec: {}, status: {allocatable: {cpu: '4', memory: 8Gi,
      pods: '110'}, conditions: [{type: Ready, status: 'True', reason: KubeletReady, lastTransitionTime: '2026-01-01T08:00:00Z'}],
    nodeInfo: {kubeletVersion: v1.34.1, containerRuntimeVersion: 'containerd://1.7.27'}}}
--- {apiVersion: v1, kind: Node, metadata: {name: n2, uid: 938eda51-0893-51ad-8e71-93ad4327703b, resourceVersion: '4569', creationTimestamp: '2026-01-01T08:00:00Z',
    labels: {kubernetes.io/hostname: n2, kubernetes.io/os: linux}}, spec: {}, status: {allocatable: {cpu: '4', memory: 8Gi,
      pods: '110'}, conditions: [{type: Ready, status: 'True', reason: KubeletReady, lastTransitionTime: '2026-01-01T08:00:00Z'}],
    nodeInfo: {kubeletVersion: v1.34.1, containerRuntimeVersion: 'containerd://1.7.27'}}}
--- {apiVersion: v1, kind: Pod, metadata: {name: build-1, namespace: shop, uid: ac7fa765-5398-56cd-85f1-087b716d96f1, resourceVersion: '4555',
    creationTimestamp: '2026-01-01T09:00:00Z'}, spec: {containers: [{name: main, image: 'app:1', resources: {requests: {cpu: 100m,
            memory: 256Mi}}, volumeMounts: [{name: engine, mountPath: /var/run/docker.sock}]}], volumes: [{name: engine, hostPath: {
          path: /var/run/docker.sock, type: Socket}}], restartPolicy: Never, tolerations: [{key: node.kubernetes.io/not-ready,
        operator: Exists, effect: NoExecute, tolerationSeconds: 300}, {key: node.kubernetes.io/unreachable, operator: Exists,
        effect: NoExecute, tolerationSeconds: 300}], nodeName: n1}, status: {phase: Pending, conditions: [{type: PodScheduled,
        status: 'True', lastTransitionTime: '2026-01-01T09:00:00Z'}, {type: Ready, status: 'False', lastTransitionTime: '2026-01-01T09:00:00Z'}],
    containerStatuses: [{name: main, image: 'app:1', ready: false, restartCount: 0, state: {waiting: {reason: ContainerCreating}}}]}}
--- {apiVersion: v1, kind: Event, metadata: {name: build-1.11e0, namespace: shop, uid: 7eff8643-0a0f-5d82-9038-9bf21d944322, resourceVersion: '4583',
    creationTimestamp: '2026-01-01T09:00:00Z'}, involvedObject: {apiVersion: v1, kind: Pod, name: build-1, namespace: shop,
    uid: ac7fa765-5398-56cd-85f1-087b716d96f1}, reason: FailedMount, message: 'MountVolume.SetUp failed for volume "engine"
    : hostPath type check failed: /var/run/docker.sock is not a socket file', type: Warning, source: {component: kubelet},
  count: 9, firstTimestamp: '2026-01-01T09:00:00Z', lastTimestamp: '2026-01-01T09:20:00Z'}
