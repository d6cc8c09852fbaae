# Modelled on https://github.com/nginx/nginx-gateway-fabric/issues/3661
# A chart selects no operating system, and its pod landed on a Windows node.
--- {apiVersion: v1, kind: Node, metadata: {name: n1, uid: 5b35000f-86af-556b-abb1-aa1a12568b04, resourceVersion: '1420', creationTimestamp: '2026-01-01T08:00:00Z',
    labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {}, status: {allocatable: {cpu: '4',
      memory: 16Gi, pods: '110', ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: 'True', reason: KubeletReady, lastHeartbeatTime: '2026-01-01T09:20:00Z',
        lastTransitionTime: '2026-01-01T08:00:00Z'}], nodeInfo: {operatingSystem: linux, architecture: amd64}}}
--- {apiVersion: v1, kind: Node, metadata: {name: win1, uid: bb66611a-1edf-5e22-bb2d-8dfee11aa544, resourceVersion: '1427', creationTimestamp: '2026-01-01T08:00:00Z',
    labels: {kubernetes.io/hostname: win1, kubernetes.io/os: windows, kubernetes.io/arch: amd64}}, spec: {}, status: {allocatable: {
      cpu: '4', memory: 16Gi, pods: '110', ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: 'True', reason: KubeletReady,
        lastHeartbeatTime: '2026-01-01T09:20:00Z', lastTransitionTime: '2026-01-01T08:00:00Z'}], nodeInfo: {operatingSystem: windows,
      architecture: amd64}}}
--- {apiVersion: apps/v1, kind: Deployment, metadata: {name: gateway, namespace: default, uid: 32ab523b-d9f1-5a6f-93b9-041f55468c36, resourceVersion: '1399',
    creationTimestamp: '2026-01-01T09:00:00Z', annotations: {deployment.kubernetes.io/revision: '1'}}, spec: {replicas: 1, selector: {
      matchLabels: {app: gateway}}, template: {metadata: {labels: {app: gateway}}, spec: {containers: [{name: main, image: 'example.org/gateway:2',
            resources: {}}]}}}, status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 0, availableReplicas: 0,
    conditions: [{type: Available, status: 'False', reason: MinimumReplicasUnavailable}]}}
--- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: gateway-6d5f7c, namespace: default, uid: 842b1897-6d62-5b29-bc55-8710939d4238,
    resourceVersion: '1406', creationTimestamp: '2026-01-01T09:00:00Z', labels: {app: gateway, pod-template-hash: 6d5f7c}, annotations: {
      deployment.kubernetes.io/revision: '1'}, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: gateway, uid: 32ab523b-d9f1-5a6f-93b9-041f55468c36,
        controller: true}]}, spec: {replicas: 1, selector: {matchLabels: {app: gateway, pod-template-hash: 6d5f7c}}, template: {metadata: {
        labels: {app: gateway, pod-template-hash: 6d5f7c}}, spec: {containers: [{name: main, image: 'example.org/gateway:2', resources: {}}]}}},
  status: {replicas: 1}}
--- {apiVersion: v1, kind: Pod, metadata: {name: gateway-6d5f7c-x, namespace: default, uid: c7b1bd85-41c3-58ec-8ab1-90ac51dd8267, resourceVersion: '1413',
    creationTimestamp: '2026-01-01T09:00:00Z', labels: {app: gateway, pod-template-hash: 6d5f7c}, ownerReferences: [{apiVersion: apps/v1,
        kind: ReplicaSet, name: gateway-6d5f7c, uid: 842b1897-6d62-5b29-bc55-8710939d4238, controller: true}]}, spec: {containers: [
      {name: main, image: 'example.org/gateway:2', resources: {}}], nodeName: win1}, status: {phase: Pending, conditions: [{type: PodScheduled,
        status: 'True', lastTransitionTime: '2026-01-01T09:00:00Z'}, {type: Ready, status: 'False', reason: ContainersNotReady}], containerStatuses: [
      {name: main, image: 'example.org/gateway:2', ready: false, restartCount: 0, state: {waiting: {reason: ImagePullBackOff, message: 'Back-off
              pulling image "example.org/gateway:2"'}}}]}}
--- {apiVersion: v1, kind: Event, metadata: {name: gateway-6d5f7c-x.593, namespace: default, uid: 43c1c161-a4cd-5246-835b-16590e5a9ada,
    resourceVersion: '1434', creationTimestamp: '2026-01-01T09:00:00Z'}, involvedObject: {apiVersion: v1, kind: Pod, name: gateway-6d5f7c-x,
    namespace: default, uid: c7b1bd85-41c3-58ec-8ab1-90ac51dd8267}, reason: Failed, message: 'Failed to pull image "example.org/gateway:2":
    rpc error: code = NotFound desc = failed to pull and unpack image "example.org/gateway:2": no match for platform in manifest: not
    found', type: Warning, source: {component: kubelet}, count: 5, firstTimestamp: '2026-01-01T09:00:00Z', lastTimestamp: '2026-01-01T09:20:00Z'}
--- {apiVersion: v1, kind: Event, metadata: {name: gateway-6d5f7c-x.59a, namespace: default, uid: eb90f5bd-8521-5fc7-a65e-93f6d1c5b8af,
    resourceVersion: '1441', creationTimestamp: '2026-01-01T09:00:00Z'}, involvedObject: {apiVersion: v1, kind: Pod, name: gateway-6d5f7c-x,
    namespace: default, uid: c7b1bd85-41c3-58ec-8ab1-90ac51dd8267}, reason: Failed, message: 'Error: ErrImagePull', type: Warning, source: {
    component: kubelet}, count: 5, firstTimestamp: '2026-01-01T09:00:00Z', lastTimestamp: '2026-01-01T09:20:00Z'}
--- {apiVersion: v1, kind: Event, metadata: {name: gateway-6d5f7c-x.5a1, namespace: default, uid: 58449266-834b-5192-ae02-191ff36bc98b,
    resourceVersion: '1448', creationTimestamp: '2026-01-01T09:00:00Z'}, involvedObject: {apiVersion: v1, kind: Pod, name: gateway-6d5f7c-x,
    namespace: default, uid: c7b1bd85-41c3-58ec-8ab1-90ac51dd8267}, reason: BackOff, message: 'Back-off pulling image "example.org/gateway:2"',
  type: Normal, source: {component: kubelet}, count: 5, firstTimestamp: '2026-01-01T09:00:00Z', lastTimestamp: '2026-01-01T09:20:00Z'}
--- {apiVersion: v1, kind: Event, metadata: {name: gateway-6d5f7c-x.5a8, namespace: default, uid: 3b23a6d4-eecb-54c6-b3c2-ce62e3ca7389,
    resourceVersion: '1455', creationTimestamp: '2026-01-01T09:00:00Z'}, involvedObject: {apiVersion: v1, kind: Pod, name: gateway-6d5f7c-x,
    namespace: default, uid: c7b1bd85-41c3-58ec-8ab1-90ac51dd8267}, reason: Failed, message: 'Error: ImagePullBackOff', type: Warning,
  source: {component: kubelet}, count: 5, firstTimestamp: '2026-01-01T09:00:00Z', lastTimestamp: '2026-01-01T09:20:00Z'}
