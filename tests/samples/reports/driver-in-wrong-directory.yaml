# Modelled on https://github.com/democratic-csi/democratic-csi/issues/15
# A CSI driver runs, but registers in a directory that this distribution's kubelet does not watch.
--- {apiVersion: v1, kind: Node, metadata: {name: n1, uid: n1, resourceVersion: '7', labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux,
      kubernetes.io/arch: amd64, microk8s.io/cluster: 'true'}}, status: {allocatable: {cpu: '4', memory: 16Gi, pods: '58'},
    conditions: [{type: Ready, status: 'True'}]}}
--- {apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: n1, uid: n1, resourceVersion: '7'}, spec: {drivers: null}}
--- {apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: nfs.csi.example.org, uid: nfs.csi.example.org, resourceVersion: '7'},
  spec: {attachRequired: false}}
--- {apiVersion: v1, kind: PersistentVolume, metadata: {name: pvc-71c2, uid: pvc-71c2, resourceVersion: '7', annotations: {pv.kubernetes.io/provisioned-by: nfs.csi.example.org}},
  spec: {storageClassName: nas, accessModes: [ReadWriteOnce], capacity: {storage: 5Gi}, persistentVolumeReclaimPolicy: Delete,
    claimRef: {namespace: default, name: pages, uid: pages}, csi: {driver: nfs.csi.example.org, volumeHandle: v1}}, status: {
    phase: Bound}}
--- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: pages, namespace: default, uid: pages, resourceVersion: '7',
    creationTimestamp: '2026-01-01T09:00:00Z', annotations: {pv.kubernetes.io/bind-completed: 'yes'}}, spec: {storageClassName: nas,
    accessModes: [ReadWriteOnce], resources: {requests: {storage: 5Gi}}, volumeName: pvc-71c2}, status: {phase: Bound}}
--- {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: nas, uid: nas, resourceVersion: '7'}, provisioner: nfs.csi.example.org,
  volumeBindingMode: Immediate}
--- {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: nas-node, namespace: storage, uid: nas-node, resourceVersion: '7'},
  spec: {selector: {matchLabels: {app: nas-node}}, template: {metadata: {labels: {app: nas-node}}, spec: {containers: [{name: main,
            image: 'nfs-driver:1', resources: {requests: {cpu: 100m}}}, {name: registrar, image: 'csi-node-driver-registrar:2',
            args: [--kubelet-registration-path=/var/lib/kubelet/plugins/nfs.csi.example.org/csi.sock]}], volumes: [{name: socket,
            hostPath: {path: /var/lib/kubelet/plugins/nfs.csi.example.org, type: DirectoryOrCreate}}, {name: registration,
            hostPath: {path: /var/lib/kubelet/plugins_registry, type: DirectoryOrCreate}}]}}}, status: {desiredNumberScheduled: 1,
    currentNumberScheduled: 1, numberReady: 1, numberAvailable: 1, updatedNumberScheduled: 1, numberMisscheduled: 0}}
--- {apiVersion: v1, kind: Pod, metadata: {name: nas-node-a, namespace: storage, uid: nas-node-a, resourceVersion: '7', creationTimestamp: '2026-01-01T09:00:00Z',
    labels: {app: nas-node}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: nas-node, uid: nas-node, controller: true}]},
  spec: {containers: [{name: main, image: 'nfs-driver:1', resources: {requests: {cpu: 100m}}}, {name: registrar, image: 'csi-node-driver-registrar:2',
        args: [--kubelet-registration-path=/var/lib/kubelet/plugins/nfs.csi.example.org/csi.sock]}], volumes: [{name: socket,
        hostPath: {path: /var/lib/kubelet/plugins/nfs.csi.example.org, type: DirectoryOrCreate}}, {name: registration, hostPath: {
          path: /var/lib/kubelet/plugins_registry, type: DirectoryOrCreate}}], nodeName: n1}, status: {phase: Running, conditions: [
      {type: PodScheduled, status: 'True'}, {type: Ready, status: 'True'}]}}
--- {apiVersion: apps/v1, kind: Deployment, metadata: {name: wiki, namespace: default, uid: wiki, resourceVersion: '7'}, spec: {
    replicas: 1, selector: {matchLabels: {app: wiki}}, template: {metadata: {labels: {app: wiki}}, spec: {containers: [{name: main,
            image: 'app:1', resources: {requests: {cpu: 100m}}}], volumes: [{name: data, persistentVolumeClaim: {claimName: pages}}]}}},
  status: {replicas: 1, readyReplicas: 0, availableReplicas: 0, updatedReplicas: 1}}
--- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: wiki-6d5f, namespace: default, uid: wiki-6d5f, resourceVersion: '7',
    ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: wiki, uid: wiki, controller: true}], annotations: {deployment.kubernetes.io/revision: '1'}},
  spec: {replicas: 1, selector: {matchLabels: {app: wiki, pod-template-hash: 6d5f}}, template: {metadata: {labels: {app: wiki,
          pod-template-hash: 6d5f}}, spec: {containers: [{name: main, image: 'app:1', resources: {requests: {cpu: 100m}}}],
        volumes: [{name: data, persistentVolumeClaim: {claimName: pages}}]}}}, status: {replicas: 1, readyReplicas: 0, availableReplicas: 0}}
--- {apiVersion: v1, kind: Pod, metadata: {name: wiki-6d5f-a, namespace: default, uid: wiki-6d5f-a, resourceVersion: '7', creationTimestamp: '2026-01-01T09:00:00Z',
    labels: {app: wiki, pod-template-hash: 6d5f}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: wiki-6d5f,
        uid: wiki-6d5f, controller: true}]}, spec: {containers: [{name: main, image: 'app:1', resources: {requests: {cpu: 100m}}}],
    volumes: [{name: data, persistentVolumeClaim: {claimName: pages}}], nodeName: n1}, status: {phase: Pending, conditions: [
      {type: PodScheduled, status: 'True', lastTransitionTime: '2026-01-01T09:00:00Z'}, {type: Ready, status: 'False', reason: ContainersNotReady}],
    containerStatuses: [{name: main, ready: false, restartCount: 0, state: {waiting: {reason: ContainerCreating}}}]}}
--- {apiVersion: v1, kind: Event, metadata: {name: wiki-6d5f-a.failedmount, namespace: default, uid: wiki-6d5f-a.failedmount,
    resourceVersion: '7'}, involvedObject: {apiVersion: v1, kind: Pod, name: wiki-6d5f-a, namespace: default, uid: wiki-6d5f-a},
  reason: FailedMount, message: 'MountVolume.MountDevice failed for volume "pvc-71c2" : kubernetes.io/csi: attacher.MountDevice
    failed to create newCsiDriverClient: driver name nfs.csi.example.org not found in the list of registered CSI drivers',
  type: Warning, source: {component: kubelet}, count: 8, firstTimestamp: '2026-01-01T09:00:00Z', lastTimestamp: '2026-01-01T09:12:00Z'}
