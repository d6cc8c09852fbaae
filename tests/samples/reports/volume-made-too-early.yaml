# Modelled on https://github.com/pravega/zookeeper-operator/issues/311
# A StorageClass that binds at once made the disk in a zone where the pod's node pool has no node.
--- {apiVersion: v1, kind: Node, metadata: {name: k1, uid: k1, resourceVersion: '7', labels: {kubernetes.io/hostname: k1, kubernetes.io/os: linux,
      kubernetes.io/arch: amd64, topology.kubernetes.io/zone: east-a, cloud.google.com/gke-nodepool: keepers}}, status: {
    allocatable: {cpu: '4', memory: 16Gi, pods: '58'}, conditions: [{type: Ready, status: 'True'}]}}
--- {apiVersion: v1, kind: Node, metadata: {name: k2, uid: k2, resourceVersion: '7', labels: {kubernetes.io/hostname: k2, kubernetes.io/os: linux,
      kubernetes.io/arch: amd64, topology.kubernetes.io/zone: east-a, cloud.google.com/gke-nodepool: keepers}}, status: {
    allocatable: {cpu: '4', memory: 16Gi, pods: '58'}, conditions: [{type: Ready, status: 'True'}]}}
--- {apiVersion: v1, kind: Node, metadata: {name: g1, uid: g1, resourceVersion: '7', labels: {kubernetes.io/hostname: g1, kubernetes.io/os: linux,
      kubernetes.io/arch: amd64, topology.kubernetes.io/zone: east-b, cloud.google.com/gke-nodepool: general}}, status: {
    allocatable: {cpu: '4', memory: 16Gi, pods: '58'}, conditions: [{type: Ready, status: 'True'}]}}
--- {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-71c2, uid: pvc-71c2, resourceVersion: '7', annotations: {pv.kubernetes.io/provisioned-by: pd.csi.storage.gke.io}},
  spec: {storageClassName: standard, accessModes: [ReadWriteOnce], capacity: {storage: 5Gi}, persistentVolumeReclaimPolicy: Delete,
    claimRef: {namespace: default, name: data-keeper-0, uid: data-keeper-0}, csi: {driver: pd.csi.storage.gke.io, volumeHandle: v1},
    nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [
                  east-b]}]}]}}}, status: {phase: Bound}}
--- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-keeper-0, namespace: default, uid: data-keeper-0, resourceVersion: '7',
    creationTimestamp: '2026-01-01T09:00:00Z', annotations: {pv.kubernetes.io/bind-completed: 'yes'}}, spec: {storageClassName: standard,
    accessModes: [ReadWriteOnce], resources: {requests: {storage: 5Gi}}, volumeName: pvc-71c2}, status: {phase: Bound}}
--- {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: standard, uid: standard, resourceVersion: '7'}, provisioner: pd.csi.storage.gke.io,
  volumeBindingMode: Immediate}
--- {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: keeper, namespace: default, uid: keeper, resourceVersion: '7', ownerReferences: [
      {apiVersion: keeper.example.org/v1, kind: KeeperCluster, name: keeper, uid: kc, controller: true}]}, spec: {replicas: 3,
    selector: {matchLabels: {app: keeper}}, template: {metadata: {labels: {app: keeper}}, spec: {containers: [{name: main,
            image: 'app:1', resources: {requests: {cpu: 100m}}}], nodeSelector: {cloud.google.com/gke-nodepool: keepers}}},
    volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: standard, accessModes: [ReadWriteOnce], resources: {
            requests: {storage: 5Gi}}}}]}, status: {replicas: 1, readyReplicas: 0, availableReplicas: 0}}
--- {apiVersion: v1, kind: Pod, metadata: {name: keeper-0, namespace: default, uid: keeper-0, resourceVersion: '7', creationTimestamp: '2026-01-01T09:00:00Z',
    labels: {app: keeper}, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: keeper, uid: keeper, controller: true}]},
  spec: {containers: [{name: main, image: 'app:1', resources: {requests: {cpu: 100m}}}], nodeSelector: {cloud.google.com/gke-nodepool: keepers},
    volumes: [{name: data, persistentVolumeClaim: {claimName: data-keeper-0}}]}, status: {phase: Pending, conditions: [{type: PodScheduled,
        status: 'False', reason: Unschedulable, message: '0/3 nodes are available: 1 node(s) didn''t match Pod''s node affinity/selector,
          2 node(s) didn''t match PersistentVolume''s node affinity. preemption: 0/3 nodes are available: 3 Preemption is
          not helpful for scheduling.', lastTransitionTime: '2026-01-01T09:00:00Z'}]}}
