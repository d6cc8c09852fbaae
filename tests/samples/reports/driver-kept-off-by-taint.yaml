# Modelled on https://github.com/kubernetes-sigs/aws-efs-csi-driver/issues/122
# The pod tolerates its node's taint, and the DaemonSet of the CSI driver does not.
--- {apiVersion: v1, kind: Node, metadata: {name: n1, uid: 5b35000f-86af-556b-abb1-aa1a12568b04, resourceVersion: '4275', creationTimestamp: '2026-01-01T08:00:00Z',
    labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux}}, spec: {}, status: {allocatable: {cpu: '4', memory: 8Gi,
      pods: '110'}, conditions: [{type: Ready, status: 'True', reason: KubeletReady, lastTransitionTime: '2026-01-01T08:00:00Z'}],
    nodeInfo: {kubeletVersion: v1.34.1, containerRuntimeVersion: 'containerd://1.7.27'}}}
--- {apiVersion: v1, kind: Node, metadata: {name: n2, uid: 938eda51-0893-51ad-8e71-93ad4327703b, resourceVersion: '4282', creationTimestamp: '2026-01-01T08:00:00Z',
    labels: {kubernetes.io/hostname: n2, kubernetes.io/os: linux, pool: batch}}, spec: {taints: [{key: pool, value: batch,
        effect: NoSchedule}]}, status: {allocatable: {cpu: '4', memory: 8Gi, pods: '110'}, conditions: [{type: Ready, status: 'True',
        reason: KubeletReady, lastTransitionTime: '2026-01-01T08:00:00Z'}], nodeInfo: {kubeletVersion: v1.34.1, containerRuntimeVersion: 'containerd://1.7.27'}}}
--- {apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: n1, uid: d86347c9-8879-5c13-988d-4b37c9fd52bf, resourceVersion: '4289',
    creationTimestamp: '2026-01-01T08:00:00Z'}, spec: {drivers: [{name: efs.csi.aws.com, nodeID: i-1}]}}
--- {apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: n2, uid: 2449b227-8465-5037-8736-8fc8a666df11, resourceVersion: '4296',
    creationTimestamp: '2026-01-01T08:00:00Z'}, spec: {drivers: null}}
--- {apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: efs.csi.aws.com, uid: b6fd2cd1-de85-5666-aba2-3d828fbb9dc4,
    resourceVersion: '4303', creationTimestamp: '2026-01-01T08:00:00Z'}, spec: {attachRequired: false}}
--- {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: standard, uid: 7917ec01-e46a-52b5-91dd-26fda2860302,
    resourceVersion: '4317', creationTimestamp: '2026-01-01T08:00:00Z'}, provisioner: efs.csi.aws.com, volumeBindingMode: Immediate}
--- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: shared, namespace: shop, uid: 15caefc1-9bbc-5a93-ad79-c99d03b6ff6d,
    resourceVersion: '4310', creationTimestamp: '2026-01-01T08:00:00Z', annotations: {pv.kubernetes.io/bind-completed: 'yes'}},
  spec: {storageClassName: standard, accessModes: [ReadWriteMany], resources: {requests: {storage: 10Gi}}, volumeName: pv-shared},
  status: {phase: Bound}}
--- {apiVersion: v1, kind: PersistentVolume, metadata: {name: pv-shared, uid: 298a5433-9ffe-55ef-85a0-e87178c3dac4, resourceVersion: '4324',
    creationTimestamp: '2026-01-01T08:00:00Z'}, spec: {storageClassName: standard, accessModes: [ReadWriteMany], capacity: {
      storage: 10Gi}, persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: shared, uid: 15caefc1-9bbc-5a93-ad79-c99d03b6ff6d},
    csi: {driver: efs.csi.aws.com, volumeHandle: vol-1}}, status: {phase: Bound}}
--- {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: efs-csi-node, namespace: kube-system, uid: 3700a541-5252-5e90-9371-593d73ece939,
    resourceVersion: '4247', creationTimestamp: '2026-01-01T08:00:00Z', generation: 1, labels: {app: efs-csi-node}}, spec: {
    selector: {matchLabels: {app: efs-csi-node}}, template: {metadata: {labels: {app: efs-csi-node}}, spec: {containers: [
          {name: plugin, image: 'aws-efs-csi-driver:v2'}, {name: registrar, image: 'node-driver-registrar:v2', args: [--csi-address=$(ADDRESS),
              --kubelet-registration-path=$(DRIVER_REG_SOCK_PATH)], env: [{name: ADDRESS, value: /csi/csi.sock}, {name: DRIVER_REG_SOCK_PATH,
                value: /var/lib/kubelet/plugins/efs.csi.aws.com/csi.sock}]}], volumes: [{name: plugin-dir, hostPath: {path: /var/lib/kubelet/plugins/efs.csi.aws.com/}},
          {name: registration-dir, hostPath: {path: /var/lib/kubelet/plugins_registry/}}]}}}, status: {observedGeneration: 1,
    desiredNumberScheduled: 1, currentNumberScheduled: 1, updatedNumberScheduled: 1, numberReady: 1, numberAvailable: 1}}
--- {apiVersion: v1, kind: Pod, metadata: {name: efs-csi-node-b5m2z, namespace: kube-system, uid: bff8e952-4b49-56d8-982b-698cf29751b0,
    resourceVersion: '4331', creationTimestamp: '2026-01-01T08:00:00Z', labels: {app: efs-csi-node}, ownerReferences: [{apiVersion: apps/v1,
        kind: DaemonSet, name: efs-csi-node, uid: 3700a541-5252-5e90-9371-593d73ece939, controller: true}]}, spec: {containers: [
      {name: plugin, image: 'aws-efs-csi-driver:v2'}, {name: registrar, image: 'node-driver-registrar:v2', args: [--csi-address=$(ADDRESS),
          --kubelet-registration-path=$(DRIVER_REG_SOCK_PATH)], env: [{name: ADDRESS, value: /csi/csi.sock}, {name: DRIVER_REG_SOCK_PATH,
            value: /var/lib/kubelet/plugins/efs.csi.aws.com/csi.sock}]}], volumes: [{name: plugin-dir, hostPath: {path: /var/lib/kubelet/plugins/efs.csi.aws.com/}},
      {name: registration-dir, hostPath: {path: /var/lib/kubelet/plugins_registry/}}], affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {
          nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]}}}, tolerations: [{key: node.kubernetes.io/not-ready,
        operator: Exists, effect: NoExecute, tolerationSeconds: 300}, {key: node.kubernetes.io/unreachable, operator: Exists,
        effect: NoExecute, tolerationSeconds: 300}], nodeName: n1}, status: {phase: Running, conditions: [{type: PodScheduled,
        status: 'True', lastTransitionTime: '2026-01-01T08:00:00Z'}, {type: Ready, status: 'True', lastTransitionTime: '2026-01-01T08:00:00Z'}],
    containerStatuses: [{name: plugin, image: 'aws-efs-csi-driver:v2', ready: true, restartCount: 0, state: {running: {startedAt: '2026-01-01T08:00:00Z'}}},
      {name: registrar, image: 'node-driver-registrar:v2', ready: true, restartCount: 0, state: {running: {startedAt: '2026-01-01T08:00:00Z'}}}]}}
--- {apiVersion: apps/v1, kind: Deployment, metadata: {name: render, namespace: shop, uid: f5e68782-d98f-5341-a066-25508a03eb9f,
    resourceVersion: '4254', creationTimestamp: '2026-01-01T08:00:00Z', generation: 1, labels: {app: render}}, spec: {replicas: 1,
    selector: {matchLabels: {app: render}}, template: {metadata: {labels: {app: render}}, spec: {containers: [{name: main,
            image: 'app:1', resources: {requests: {cpu: 100m, memory: 256Mi}}}], volumes: [{name: data, persistentVolumeClaim: {
              claimName: shared}}], nodeSelector: {pool: batch}, tolerations: [{key: pool, operator: Equal, value: batch,
            effect: NoSchedule}]}}}, status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 0, availableReplicas: 0}}
--- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: render-6c9f, namespace: shop, uid: 9c60b8db-d3bd-515e-8573-d083b8c3d22f,
    resourceVersion: '4261', creationTimestamp: '2026-01-01T08:00:00Z', generation: 1, labels: {app: render, pod-template-hash: 6c9f},
    ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: render, uid: f5e68782-d98f-5341-a066-25508a03eb9f, controller: true}]},
  spec: {replicas: 1, selector: {matchLabels: {app: render, pod-template-hash: 6c9f}}, template: {metadata: {labels: {app: render,
          pod-template-hash: 6c9f}}, spec: {containers: [{name: main, image: 'app:1', resources: {requests: {cpu: 100m, memory: 256Mi}}}],
        volumes: [{name: data, persistentVolumeClaim: {claimName: shared}}], nodeSelector: {pool: batch}, tolerations: [{
            key: pool, operator: Equal, value: batch, effect: NoSchedule}]}}}, status: {observedGeneration: 1, replicas: 1,
    readyReplicas: 0, availableReplicas: 0}}
--- {apiVersion: v1, kind: Pod, metadata: {name: render-6c9f-x2x7k, namespace: shop, uid: 94ec647f-27da-59e9-b0c6-b76427c67b1f,
    resourceVersion: '4268', creationTimestamp: '2026-01-01T09:00:00Z', labels: {app: render, pod-template-hash: 6c9f}, ownerReferences: [
      {apiVersion: apps/v1, kind: ReplicaSet, name: render-6c9f, uid: 9c60b8db-d3bd-515e-8573-d083b8c3d22f, controller: true}]},
  spec: {containers: [{name: main, image: 'app:1', resources: {requests: {cpu: 100m, memory: 256Mi}}}], volumes: [{name: data,
        persistentVolumeClaim: {claimName: shared}}], nodeSelector: {pool: batch}, tolerations: [{key: pool, operator: Equal,
        value: batch, effect: NoSchedule}, {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300},
      {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}], nodeName: n2},
  status: {phase: Pending, conditions: [{type: PodScheduled, status: 'True', lastTransitionTime: '2026-01-01T09:00:00Z'},
      {type: Ready, status: 'False', lastTransitionTime: '2026-01-01T09:00:00Z'}], containerStatuses: [{name: main, image: 'app:1',
        ready: false, restartCount: 0, state: {waiting: {reason: ContainerCreating}}}]}}
--- {apiVersion: v1, kind: Event, metadata: {name: render-6c9f-x2x7k.10f2, namespace: shop, uid: 1a3f88af-c6f0-519e-be2b-0df6fd1925f2,
    resourceVersion: '4345', creationTimestamp: '2026-01-01T09:00:00Z'}, involvedObject: {apiVersion: v1, kind: Pod, name: render-6c9f-x2x7k,
    namespace: shop, uid: 94ec647f-27da-59e9-b0c6-b76427c67b1f}, reason: FailedMount, message: 'MountVolume.MountDevice failed
    for volume "pv-shared" : kubernetes.io/csi: attacher.MountDevice failed to create newCsiDriverClient: driver name efs.csi.aws.com
    not found in the list of registered CSI drivers', type: Warning, source: {component: kubelet}, count: 9, firstTimestamp: '2026-01-01T09:00:00Z',
  lastTimestamp: '2026-01-01T09:20:00Z'}
