# Modelled on https://github.com/vmware-tanzu/community-edition/pull/5501
# A StorageClass that binds at once made a pod's two disks in different zones.
--- {apiVersion: v1, kind: Node, metadata: {name: n1, uid: 5b35000f-86af-556b-abb1-aa1a12568b04, resourceVersion: '1007', creationTimestamp: '2026-01-01T08:00:00Z',
    labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux, kubernetes.io/arch: amd64, topology.kubernetes.io/zone: west-a, topology.ebs.csi.aws.com/zone: west-a}},
  spec: {}, status: {allocatable: {cpu: '4', memory: 16Gi, pods: '110', ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: 'True',
        reason: KubeletReady, lastHeartbeatTime: '2026-01-01T09:20:00Z', lastTransitionTime: '2026-01-01T08:00:00Z'}], nodeInfo: {operatingSystem: linux,
      architecture: amd64}}}
--- {apiVersion: v1, kind: Node, metadata: {name: n2, uid: 938eda51-0893-51ad-8e71-93ad4327703b, resourceVersion: '1014', creationTimestamp: '2026-01-01T08:00:00Z',
    labels: {kubernetes.io/hostname: n2, kubernetes.io/os: linux, kubernetes.io/arch: amd64, topology.kubernetes.io/zone: west-b, topology.ebs.csi.aws.com/zone: west-b}},
  spec: {}, status: {allocatable: {cpu: '4', memory: 16Gi, pods: '110', ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: 'True',
        reason: KubeletReady, lastHeartbeatTime: '2026-01-01T09:20:00Z', lastTransitionTime: '2026-01-01T08:00:00Z'}], nodeInfo: {operatingSystem: linux,
      architecture: amd64}}}
--- {apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: n1, uid: d86347c9-8879-5c13-988d-4b37c9fd52bf, resourceVersion: '1021',
    creationTimestamp: '2026-01-01T09:00:00Z'}, spec: {drivers: [{name: ebs.csi.aws.com, nodeID: i-1, topologyKeys: [topology.ebs.csi.aws.com/zone]}]}}
--- {apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: n2, uid: 2449b227-8465-5037-8736-8fc8a666df11, resourceVersion: '1028',
    creationTimestamp: '2026-01-01T09:00:00Z'}, spec: {drivers: [{name: ebs.csi.aws.com, nodeID: i-2, topologyKeys: [topology.ebs.csi.aws.com/zone]}]}}
--- {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: disks, uid: b5cfd1fc-e4a1-5010-ad6d-efe50027e0f3, resourceVersion: '1035',
    creationTimestamp: '2026-01-01T09:00:00Z'}, provisioner: ebs.csi.aws.com, volumeBindingMode: Immediate, reclaimPolicy: Delete}
--- {apiVersion: v1, kind: PersistentVolume, metadata: {name: pv-logs, uid: 0179e0d3-220f-5d2e-88b8-98b99ab7a6a0, resourceVersion: '1042',
    creationTimestamp: '2026-01-01T09:00:00Z', annotations: {pv.kubernetes.io/provisioned-by: ebs.csi.aws.com}}, spec: {storageClassName: disks,
    accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: default, name: logs,
      uid: 70cee5af-75f7-5bd2-b1e1-a92814f50ba0}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-logs}, nodeAffinity: {required: {
        nodeSelectorTerms: [{matchExpressions: [{key: topology.ebs.csi.aws.com/zone, operator: In, values: [west-a]}]}]}}}, status: {
    phase: Bound}}
--- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: logs, namespace: default, uid: 70cee5af-75f7-5bd2-b1e1-a92814f50ba0,
    resourceVersion: '1049', creationTimestamp: '2026-01-01T09:00:00Z', annotations: {pv.kubernetes.io/bind-completed: 'yes'}}, spec: {
    storageClassName: disks, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: pv-logs}, status: {phase: Bound}}
--- {apiVersion: v1, kind: PersistentVolume, metadata: {name: pv-scans, uid: d487e3e9-5b2c-5cff-9ae3-eeddf9d9e97b, resourceVersion: '1056',
    creationTimestamp: '2026-01-01T09:00:00Z', annotations: {pv.kubernetes.io/provisioned-by: ebs.csi.aws.com}}, spec: {storageClassName: disks,
    accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: default, name: scans,
      uid: cede04e6-df92-5e9e-aab8-8edbf41d1062}, csi: {driver: ebs.csi.aws.com, volumeHandle: vol-scans}, nodeAffinity: {required: {
        nodeSelectorTerms: [{matchExpressions: [{key: topology.ebs.csi.aws.com/zone, operator: In, values: [west-b]}]}]}}}, status: {
    phase: Bound}}
--- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: scans, namespace: default, uid: cede04e6-df92-5e9e-aab8-8edbf41d1062,
    resourceVersion: '1063', creationTimestamp: '2026-01-01T09:00:00Z', annotations: {pv.kubernetes.io/bind-completed: 'yes'}}, spec: {
    storageClassName: disks, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: pv-scans}, status: {phase: Bound}}
--- {apiVersion: apps/v1, kind: Deployment, metadata: {name: jobs, namespace: default, uid: 2216a459-5746-5b76-809a-43c02388f0e5, resourceVersion: '1070',
    creationTimestamp: '2026-01-01T09:00:00Z', annotations: {deployment.kubernetes.io/revision: '1'}}, spec: {replicas: 1, selector: {
      matchLabels: {app: jobs}}, template: {metadata: {labels: {app: jobs}}, spec: {containers: [{name: main, image: 'example.org/app:1',
            resources: {}}], volumes: [{name: logs, persistentVolumeClaim: {claimName: logs}}, {name: scans, persistentVolumeClaim: {
              claimName: scans}}]}}}, status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 0, availableReplicas: 0,
    conditions: [{type: Available, status: 'False', reason: MinimumReplicasUnavailable}]}}
--- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: jobs-6d5f7c, namespace: default, uid: 628e1ff9-5c06-5e25-b3a9-a8e9c7ca7c4d,
    resourceVersion: '1077', creationTimestamp: '2026-01-01T09:00:00Z', labels: {app: jobs, pod-template-hash: 6d5f7c}, annotations: {
      deployment.kubernetes.io/revision: '1'}, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: jobs, uid: 2216a459-5746-5b76-809a-43c02388f0e5,
        controller: true}]}, spec: {replicas: 1, selector: {matchLabels: {app: jobs, pod-template-hash: 6d5f7c}}, template: {metadata: {
        labels: {app: jobs, pod-template-hash: 6d5f7c}}, spec: {containers: [{name: main, image: 'example.org/app:1', resources: {}}],
        volumes: [{name: logs, persistentVolumeClaim: {claimName: logs}}, {name: scans, persistentVolumeClaim: {claimName: scans}}]}}},
  status: {replicas: 1}}
--- {apiVersion: v1, kind: Pod, metadata: {name: jobs-6d5f7c-x, namespace: default, uid: 1ad68125-f1bf-5663-b7e4-a2544db8c92f, resourceVersion: '1084',
    creationTimestamp: '2026-01-01T09:00:00Z', labels: {app: jobs, pod-template-hash: 6d5f7c}, ownerReferences: [{apiVersion: apps/v1,
        kind: ReplicaSet, name: jobs-6d5f7c, uid: 628e1ff9-5c06-5e25-b3a9-a8e9c7ca7c4d, controller: true}]}, spec: {containers: [{name: main,
        image: 'example.org/app:1', resources: {}}], volumes: [{name: logs, persistentVolumeClaim: {claimName: logs}}, {name: scans,
        persistentVolumeClaim: {claimName: scans}}]}, status: {phase: Pending, conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable,
        message: '0/2 nodes are available: 2 node(s) didn''t match PersistentVolume''s node affinity. preemption: 0/2 nodes are available:
          2 Preemption is not helpful for scheduling.', lastTransitionTime: '2026-01-01T09:00:00Z'}]}}
--- {apiVersion: v1, kind: Event, metadata: {name: jobs-6d5f7c-x.43c, namespace: default, uid: d1a3f5bb-91b2-5ec4-a0ba-aac93b4b4faa, resourceVersion: '1091',
    creationTimestamp: '2026-01-01T09:00:00Z'}, involvedObject: {apiVersion: v1, kind: Pod, name: jobs-6d5f7c-x, namespace: default,
    uid: 1ad68125-f1bf-5663-b7e4-a2544db8c92f}, reason: FailedScheduling, message: '0/2 nodes are available: 2 node(s) didn''t match
    PersistentVolume''s node affinity. preemption: 0/2 nodes are available: 2 Preemption is not helpful for scheduling.', type: Warning,
  source: {component: default-scheduler}, count: 5, firstTimestamp: '2026-01-01T09:00:00Z', lastTimestamp: '2026-01-01T09:20:00Z'}
