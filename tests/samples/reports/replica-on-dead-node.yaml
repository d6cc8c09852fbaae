# Modelled on https://github.com/kubernetes/kubernetes/issues/55713
# The old pod stays Terminating on a node that is down, so the StatefulSet creates no new pod.
--- {apiVersion: v1, kind: Node, metadata: {name: n1, uid: 5b35000f-86af-556b-abb1-aa1a12568b04, resourceVersion: '4366', creationTimestamp: '2026-01-01T08:00:00Z',
    labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux}}, spec: {taints: [{key: node.kubernetes.io/unreachable,
        effect: NoSchedule, timeAdded: '2026-01-01T09:00:00Z'}, {key: node.kubernetes.io/unreachable, effect: NoExecute, timeAdded: '2026-01-01T09:00:00Z'}]},
  status: {allocatable: {cpu: '4', memory: 8Gi, pods: '110'}, conditions: [{type: Ready, status: Unknown, reason: NodeStatusUnknown,
        message: Kubelet stopped posting node status., lastTransitionTime: '2026-01-01T09:00:00Z'}], nodeInfo: {kubeletVersion: v1.34.1,
      containerRuntimeVersion: 'containerd://1.7.27'}}}
--- {apiVersion: v1, kind: Node, metadata: {name: n2, uid: 938eda51-0893-51ad-8e71-93ad4327703b, resourceVersion: '4373', creationTimestamp: '2026-01-01T08:00:00Z',
    labels: {kubernetes.io/hostname: n2, kubernetes.io/os: linux}}, spec: {}, status: {allocatable: {cpu: '4', memory: 8Gi,
      pods: '110'}, conditions: [{type: Ready, status: 'True', reason: KubeletReady, lastTransitionTime: '2026-01-01T08:00:00Z'}],
    nodeInfo: {kubeletVersion: v1.34.1, containerRuntimeVersion: 'containerd://1.7.27'}}}
--- {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: standard, uid: 7917ec01-e46a-52b5-91dd-26fda2860302,
    resourceVersion: '4387', creationTimestamp: '2026-01-01T08:00:00Z'}, provisioner: disk.csi.azure.com, volumeBindingMode: WaitForFirstConsumer}
--- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-ci-0, namespace: shop, uid: 43bf882a-765a-5ab1-b229-207fc7ec674d,
    resourceVersion: '4380', creationTimestamp: '2026-01-01T08:00:00Z', annotations: {pv.kubernetes.io/bind-completed: 'yes'}},
  spec: {storageClassName: standard, accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}, volumeName: pv-data-ci-0},
  status: {phase: Bound}}
--- {apiVersion: v1, kind: PersistentVolume, metadata: {name: pv-data-ci-0, uid: f3d540dc-d3bb-599e-b8f9-b78b3e1bbc89, resourceVersion: '4394',
    creationTimestamp: '2026-01-01T08:00:00Z'}, spec: {storageClassName: standard, accessModes: [ReadWriteOnce], capacity: {
      storage: 10Gi}, persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: data-ci-0, uid: 43bf882a-765a-5ab1-b229-207fc7ec674d},
    csi: {driver: disk.csi.azure.com, volumeHandle: vol-1}}, status: {phase: Bound}}
--- {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: ci, namespace: shop, uid: efee7803-b289-5085-9bd8-0de4cfc01032,
    resourceVersion: '4352', creationTimestamp: '2026-01-01T08:00:00Z', generation: 1, labels: {app: ci}}, spec: {replicas: 1,
    selector: {matchLabels: {app: ci}}, template: {metadata: {labels: {app: ci}}, spec: {containers: [{name: main, image: 'app:1',
            resources: {requests: {cpu: 100m, memory: 256Mi}}}], volumes: [{name: data, persistentVolumeClaim: {claimName: data-ci-0}}]}}},
  status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 0, availableReplicas: 0}}
--- {apiVersion: v1, kind: Pod, metadata: {name: ci-0, namespace: shop, uid: b6743817-e432-5de3-8dcf-3c65b6bf3858, resourceVersion: '4359',
    creationTimestamp: '2026-01-01T08:00:00Z', deletionTimestamp: '2026-01-01T09:05:30Z', deletionGracePeriodSeconds: 30,
    labels: {app: ci}, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: ci, uid: efee7803-b289-5085-9bd8-0de4cfc01032,
        controller: true}]}, spec: {containers: [{name: main, image: 'app:1', resources: {requests: {cpu: 100m, memory: 256Mi}}}],
    volumes: [{name: data, persistentVolumeClaim: {claimName: data-ci-0}}], tolerations: [{key: node.kubernetes.io/not-ready,
        operator: Exists, effect: NoExecute, tolerationSeconds: 300}, {key: node.kubernetes.io/unreachable, operator: Exists,
        effect: NoExecute, tolerationSeconds: 300}], nodeName: n1}, status: {phase: Running, conditions: [{type: PodScheduled,
        status: 'True', lastTransitionTime: '2026-01-01T08:00:00Z'}, {type: Ready, status: 'False', lastTransitionTime: '2026-01-01T09:00:00Z'},
      {type: DisruptionTarget, status: 'True', reason: DeletionByTaintManager, message: 'Taint manager: deleting due to NoExecute
          taint', lastTransitionTime: '2026-01-01T09:05:00Z'}], containerStatuses: [{name: main, image: 'app:1', ready: true,
        restartCount: 0, state: {running: {startedAt: '2026-01-01T08:00:00Z'}}}]}}
--- {apiVersion: v1, kind: Event, metadata: {name: ci-0.1131, namespace: shop, uid: cd4dc2ac-8609-51d7-9a90-0ce152eef529, resourceVersion: '4408',
    creationTimestamp: '2026-01-01T09:00:00Z'}, involvedObject: {apiVersion: v1, kind: Pod, name: ci-0, namespace: shop, uid: b6743817-e432-5de3-8dcf-3c65b6bf3858},
  reason: NodeNotReady, message: Node is not ready, type: Warning, source: {component: node-controller}, count: 9, firstTimestamp: '2026-01-01T09:00:00Z',
  lastTimestamp: '2026-01-01T09:20:00Z'}
--- {apiVersion: v1, kind: Event, metadata: {name: ci-0.113f, namespace: shop, uid: d89ddd03-92a0-5edd-b2e0-2d8d64582377, resourceVersion: '4422',
    creationTimestamp: '2026-01-01T09:00:00Z'}, involvedObject: {apiVersion: v1, kind: Pod, name: ci-0, namespace: shop, uid: b6743817-e432-5de3-8dcf-3c65b6bf3858},
  reason: TaintManagerEviction, message: Marking for deletion Pod shop/ci-0, type: Normal, source: {component: taint-eviction-controller},
  count: 9, firstTimestamp: '2026-01-01T09:00:00Z', lastTimestamp: '2026-01-01T09:20:00Z'}
