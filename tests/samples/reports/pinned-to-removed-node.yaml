# Modelled on https://github.com/rook/rook/issues/14531
# An operator pinned a pod to the node that held its data, and that node was replaced.
--- {apiVersion: v1, kind: Node, metadata: {name: n1, uid: 5b35000f-86af-556b-abb1-aa1a12568b04, resourceVersion: '1469', creationTimestamp: '2026-01-01T08:00:00Z',
    labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {}, status: {allocatable: {cpu: '4',
      memory: 16Gi, pods: '110', ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: 'True', reason: KubeletReady, lastHeartbeatTime: '2026-01-01T09:20:00Z',
        lastTransitionTime: '2026-01-01T08:00:00Z'}], nodeInfo: {operatingSystem: linux, architecture: amd64}}}
--- {apiVersion: v1, kind: Node, metadata: {name: n2, uid: 938eda51-0893-51ad-8e71-93ad4327703b, resourceVersion: '1476', creationTimestamp: '2026-01-01T08:00:00Z',
    labels: {kubernetes.io/hostname: n2, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {}, status: {allocatable: {cpu: '4',
      memory: 16Gi, pods: '110', ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: 'True', reason: KubeletReady, lastHeartbeatTime: '2026-01-01T09:20:00Z',
        lastTransitionTime: '2026-01-01T08:00:00Z'}], nodeInfo: {operatingSystem: linux, architecture: amd64}}}
--- {apiVersion: v1, kind: Node, metadata: {name: n4, uid: c564a604-1013-50fb-a299-b3138500fd35, resourceVersion: '1483', creationTimestamp: '2026-01-01T08:00:00Z',
    labels: {kubernetes.io/hostname: n4, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {}, status: {allocatable: {cpu: '4',
      memory: 16Gi, pods: '110', ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: 'True', reason: KubeletReady, lastHeartbeatTime: '2026-01-01T09:20:00Z',
        lastTransitionTime: '2026-01-01T08:00:00Z'}], nodeInfo: {operatingSystem: linux, architecture: amd64}}}
--- {apiVersion: apps/v1, kind: Deployment, metadata: {name: mon-c, namespace: default, uid: 0ddaaa63-9cab-5f0d-9170-3f67c41a1c23, resourceVersion: '1490',
    creationTimestamp: '2026-01-01T09:00:00Z', annotations: {deployment.kubernetes.io/revision: '1'}, ownerReferences: [{apiVersion: ceph.rook.io/v1,
        kind: CephCluster, name: store, uid: 5d9563b6-b77d-5022-b198-48b78384fe96, controller: true}]}, spec: {replicas: 1, selector: {
      matchLabels: {app: mon-c}}, template: {metadata: {labels: {app: mon-c}}, spec: {containers: [{name: main, image: 'example.org/app:1',
            resources: {}}], nodeSelector: {kubernetes.io/hostname: n3}, volumes: [{name: data, hostPath: {path: /var/lib/store/mon-c}}]}}},
  status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 0, availableReplicas: 0, conditions: [{type: Available,
        status: 'False', reason: MinimumReplicasUnavailable}]}}
--- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: mon-c-6d5f7c, namespace: default, uid: 26e3fbf0-0003-501a-9c4a-4655055e92a3,
    resourceVersion: '1497', creationTimestamp: '2026-01-01T09:00:00Z', labels: {app: mon-c, pod-template-hash: 6d5f7c}, annotations: {
      deployment.kubernetes.io/revision: '1'}, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: mon-c, uid: 0ddaaa63-9cab-5f0d-9170-3f67c41a1c23,
        controller: true}]}, spec: {replicas: 1, selector: {matchLabels: {app: mon-c, pod-template-hash: 6d5f7c}}, template: {metadata: {
        labels: {app: mon-c, pod-template-hash: 6d5f7c}}, spec: {containers: [{name: main, image: 'example.org/app:1', resources: {}}],
        nodeSelector: {kubernetes.io/hostname: n3}, volumes: [{name: data, hostPath: {path: /var/lib/store/mon-c}}]}}}, status: {replicas: 1}}
--- {apiVersion: v1, kind: Pod, metadata: {name: mon-c-6d5f7c-x, namespace: default, uid: 867627f6-9278-5a2b-b5ee-24c6e3e17dba, resourceVersion: '1504',
    creationTimestamp: '2026-01-01T09:00:00Z', labels: {app: mon-c, pod-template-hash: 6d5f7c}, ownerReferences: [{apiVersion: apps/v1,
        kind: ReplicaSet, name: mon-c-6d5f7c, uid: 26e3fbf0-0003-501a-9c4a-4655055e92a3, controller: true}]}, spec: {containers: [{
        name: main, image: 'example.org/app:1', resources: {}}], nodeSelector: {kubernetes.io/hostname: n3}, volumes: [{name: data,
        hostPath: {path: /var/lib/store/mon-c}}]}, status: {phase: Pending, conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable,
        message: '0/3 nodes are available: 3 node(s) didn''t match Pod''s node affinity/selector. preemption: 0/3 nodes are available:
          3 Preemption is not helpful for scheduling.', lastTransitionTime: '2026-01-01T09:00:00Z'}]}}
--- {apiVersion: v1, kind: Event, metadata: {name: mon-c-6d5f7c-x.5e0, namespace: default, uid: 9a763077-a47a-5e60-81f9-f5372e6ba3d3, resourceVersion: '1511',
    creationTimestamp: '2026-01-01T09:00:00Z'}, involvedObject: {apiVersion: v1, kind: Pod, name: mon-c-6d5f7c-x, namespace: default,
    uid: 867627f6-9278-5a2b-b5ee-24c6e3e17dba}, reason: FailedScheduling, message: '0/3 nodes are available: 3 node(s) didn''t match
    Pod''s node affinity/selector. preemption: 0/3 nodes are available: 3 Preemption is not helpful for scheduling.', type: Warning,
  source: {component: default-scheduler}, count: 5, firstTimestamp: '2026-01-01T09:00:00Z', lastTimestamp: '2026-01-01T09:20:00Z'}
