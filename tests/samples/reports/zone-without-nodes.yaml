# Modelled on https://github.com/kubernetes/kubernetes/issues/34583
# The nodes were replaced, and none is left in the zone of the pod's volume.
--- {apiVersion: v1, kind: Node, metadata: {name: n1, uid: 5b35000f-86af-556b-abb1-aa1a12568b04, resourceVersion: '4114', creationTimestamp: '2026-01-01T08:00:00Z',
    labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux, topology.kubernetes.io/zone: eu-west-1a}}, spec: {}, status: {
    allocatable: {cpu: '4', memory: 8Gi, pods: '110'}, conditions: [{type: Ready, status: 'True', reason: KubeletReady, lastTransitionTime: '2026-01-01T08:00:00Z'}],
    nodeInfo: {kubeletVersion: v1.34.1, containerRuntimeVersion: 'containerd://1.7.27'}}}
--- {apiVersion: v1, kind: Node, metadata: {name: n2, uid: 938eda51-0893-51ad-8e71-93ad4327703b, resourceVersion: '4121', creationTimestamp: '2026-01-01T08:00:00Z',
    labels: {kubernetes.io/hostname: n2, kubernetes.io/os: linux, topology.kubernetes.io/zone: eu-west-1b}}, spec: {}, status: {
    allocatable: {cpu: '4', memory: 8Gi, pods: '110'}, conditions: [{type: Ready, status: 'True', reason: KubeletReady, lastTransitionTime: '2026-01-01T08:00:00Z'}],
    nodeInfo: {kubeletVersion: v1.34.1, containerRuntimeVersion: 'containerd://1.7.27'}}}
--- {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: standard, uid: 7917ec01-e46a-52b5-91dd-26fda2860302,
    resourceVersion: '4135', creationTimestamp: '2026-01-01T08:00:00Z'}, provisioner: ebs.csi.aws.com, volumeBindingMode: WaitForFirstConsumer}
--- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-ledger-0, namespace: shop, uid: cab7aab9-0447-5bfe-bfdf-c115d0b3589c,
    resourceVersion: '4128', creationTimestamp: '2026-01-01T08:00:00Z', annotations: {pv.kubernetes.io/bind-completed: 'yes'}},
  spec: {storageClassName: standard, accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}, volumeName: pv-data-ledger-0},
  status: {phase: Bound}}
--- {apiVersion: v1, kind: PersistentVolume, metadata: {name: pv-data-ledger-0, uid: a5b8e14a-e3d6-5c8d-b473-b0248f08a296, resourceVersion: '4142',
    creationTimestamp: '2026-01-01T08:00:00Z'}, spec: {storageClassName: standard, accessModes: [ReadWriteOnce], capacity: {
      storage: 10Gi}, persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: data-ledger-0, uid: cab7aab9-0447-5bfe-bfdf-c115d0b3589c},
    csi: {driver: ebs.csi.aws.com, volumeHandle: vol-1}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [
              {key: topology.kubernetes.io/zone, operator: In, values: [eu-west-1c]}]}]}}}, status: {phase: Bound}}
--- {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: ledger, namespace: shop, uid: 84b10e70-a276-5f7d-9ec0-f37d88e62599,
    resourceVersion: '4100', creationTimestamp: '2026-01-01T08:00:00Z', generation: 1, labels: {app: ledger}}, spec: {replicas: 1,
    selector: {matchLabels: {app: ledger}}, template: {metadata: {labels: {app: ledger}}, spec: {containers: [{name: main,
            image: 'app:1', resources: {requests: {cpu: 100m, memory: 256Mi}}}], volumes: [{name: data, persistentVolumeClaim: {
              claimName: data-ledger-0}}]}}}, status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 0,
    availableReplicas: 0}}
--- {apiVersion: v1, kind: Pod, metadata: {name: ledger-0, namespace: shop, uid: d7aa638e-9f7e-5cc3-928b-1c08ea1b5801, resourceVersion: '4107',
    creationTimestamp: '2026-01-01T09:00:00Z', labels: {app: ledger}, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet,
        name: ledger, uid: 84b10e70-a276-5f7d-9ec0-f37d88e62599, controller: true}]}, spec: {containers: [{name: main, image: 'app:1',
        resources: {requests: {cpu: 100m, memory: 256Mi}}}], volumes: [{name: data, persistentVolumeClaim: {claimName: data-ledger-0}}],
    tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}, {key: node.kubernetes.io/unreachable,
        operator: Exists, effect: NoExecute, tolerationSeconds: 300}]}, status: {phase: Pending, conditions: [{type: PodScheduled,
        status: 'False', reason: Unschedulable, message: '0/2 nodes are available: 2 node(s) didn''t match PersistentVolume''s
          node affinity. preemption: 0/2 nodes are available: 2 Preemption is not helpful for scheduling.', lastTransitionTime: '2026-01-01T09:00:00Z'}]}}
--- {apiVersion: v1, kind: Event, metadata: {name: ledger-0.1035, namespace: shop, uid: 3b685432-8413-513b-99bb-b46e7298ec7e,
    resourceVersion: '4156', creationTimestamp: '2026-01-01T09:00:00Z'}, involvedObject: {apiVersion: v1, kind: Pod, name: ledger-0,
    namespace: shop, uid: d7aa638e-9f7e-5cc3-928b-1c08ea1b5801}, reason: FailedScheduling, message: '0/2 nodes are available:
    2 node(s) didn''t match PersistentVolume''s node affinity. preemption: 0/2 nodes are available: 2 Preemption is not helpful
    for scheduling.', type: Warning, source: {component: default-scheduler}, count: 9, firstTimestamp: '2026-01-01T09:00:00Z',
  lastTimestamp: '2026-01-01T09:20:00Z'}
