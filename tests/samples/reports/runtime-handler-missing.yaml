# Modelled on https://github.com/NVIDIA/k8s-device-plugin/issues/479
# The RuntimeClass exists, but containerd on the node has no such handler.
--- {apiVersion: v1, kind: Node, metadata: {name: n1, uid: 5b35000f-86af-556b-abb1-aa1a12568b04, resourceVersion: '4478', creationTimestamp: '2026-01-01T08:00:00Z',
    labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux}}, spec: {}, status: {allocatable: {cpu: '4', memory: 8Gi,
      pods: '110'}, conditions: [{type: Ready, status: 'True', reason: KubeletReady, lastTransitionTime: '2026-01-01T08:00:00Z'}],
    nodeInfo: {kubeletVersion: v1.34.1, containerRuntimeVersion: 'containerd://1.7.27'}}}
--- {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: nvidia, uid: 3bbc7d57-b47a-5172-9a55-e9845d39c15c, resourceVersion: '4485',
    creationTimestamp: '2026-01-01T08:00:00Z'}, handler: nvidia}
--- {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: gpu-discovery, namespace: gpu, uid: fd9fe516-eda5-5e46-9efd-891fe8e02dc7,
    resourceVersion: '4464', creationTimestamp: '2026-01-01T08:00:00Z', generation: 1, labels: {app: gpu-discovery}}, spec: {
    selector: {matchLabels: {app: gpu-discovery}}, template: {metadata: {labels: {app: gpu-discovery}}, spec: {containers: [
          {name: main, image: 'app:1', resources: {requests: {cpu: 100m, memory: 256Mi}}}], runtimeClassName: nvidia}}}, status: {
    observedGeneration: 1, desiredNumberScheduled: 1, currentNumberScheduled: 1, updatedNumberScheduled: 1, numberReady: 0,
    numberAvailable: 0}}
--- {apiVersion: v1, kind: Pod, metadata: {name: gpu-discovery-b5m2z, namespace: gpu, uid: d3a9908c-51b6-511c-90b1-d31df48d7b3f,
    resourceVersion: '4471', creationTimestamp: '2026-01-01T09:00:00Z', labels: {app: gpu-discovery}, ownerReferences: [{
        apiVersion: apps/v1, kind: DaemonSet, name: gpu-discovery, uid: fd9fe516-eda5-5e46-9efd-891fe8e02dc7, controller: true}]},
  spec: {containers: [{name: main, image: 'app:1', resources: {requests: {cpu: 100m, memory: 256Mi}}}], runtimeClassName: nvidia,
    affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: metadata.name,
                  operator: In, values: [n1]}]}]}}}, tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute,
        tolerationSeconds: 300}, {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}],
    nodeName: n1}, status: {phase: Pending, conditions: [{type: PodScheduled, status: 'True', lastTransitionTime: '2026-01-01T09:00:00Z'},
      {type: Ready, status: 'False', lastTransitionTime: '2026-01-01T09:00:00Z'}], containerStatuses: [{name: main, image: 'app:1',
        ready: false, restartCount: 0, state: {waiting: {reason: ContainerCreating}}}]}}
--- {apiVersion: v1, kind: Event, metadata: {name: gpu-discovery-b5m2z.118c, namespace: gpu, uid: cf5cf944-2742-5783-91f8-642780cfc7de,
    resourceVersion: '4499', creationTimestamp: '2026-01-01T09:00:00Z'}, involvedObject: {apiVersion: v1, kind: Pod, name: gpu-discovery-b5m2z,
    namespace: gpu, uid: d3a9908c-51b6-511c-90b1-d31df48d7b3f}, reason: FailedCreatePodSandBox, message: 'Failed to create
    pod sandbox: rpc error: code = Unknown desc = failed to get sandbox runtime: no runtime for "nvidia" is configured', type: Warning,
  source: {component: kubelet}, count: 9, firstTimestamp: '2026-01-01T09:00:00Z', lastTimestamp: '2026-01-01T09:20:00Z'}
