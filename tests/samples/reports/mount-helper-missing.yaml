# Modelled on https://github.com/kubernetes-sigs/nfs-subdir-external-provisioner/issues/203
# The node has no NFS client.
--- {apiVersion: v1, kind: Node, metadata: {name: n1, uid: 5b35000f-86af-556b-abb1-aa1a12568b04, resourceVersion: '1315', creationTimestamp: '2026-01-01T08:00:00Z',
    labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {}, status: {allocatable: {cpu: '4',
      memory: 16Gi, pods: '110', ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: 'True', reason: KubeletReady, lastHeartbeatTime: '2026-01-01T09:20:00Z',
        lastTransitionTime: '2026-01-01T08:00:00Z'}], nodeInfo: {operatingSystem: linux, architecture: amd64}}}
--- {apiVersion: v1, kind: Node, metadata: {name: n2, uid: 938eda51-0893-51ad-8e71-93ad4327703b, resourceVersion: '1322', creationTimestamp: '2026-01-01T08:00:00Z',
    labels: {kubernetes.io/hostname: n2, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {}, status: {allocatable: {cpu: '4',
      memory: 16Gi, pods: '110', ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: 'True', reason: KubeletReady, lastHeartbeatTime: '2026-01-01T09:20:00Z',
        lastTransitionTime: '2026-01-01T08:00:00Z'}], nodeInfo: {operatingSystem: linux, architecture: amd64}}}
--- {apiVersion: apps/v1, kind: Deployment, metadata: {name: files, namespace: default, uid: ced9535c-e0fa-5f11-96a1-af853cce93e0, resourceVersion: '1294',
    creationTimestamp: '2026-01-01T09:00:00Z', annotations: {deployment.kubernetes.io/revision: '1'}}, spec: {replicas: 1, selector: {
      matchLabels: {app: files}}, template: {metadata: {labels: {app: files}}, spec: {containers: [{name: main, image: 'example.org/app:1',
            resources: {}}], volumes: [{name: share, nfs: {server: 192.0.2.9, path: /export}}]}}}, status: {observedGeneration: 1, replicas: 1,
    updatedReplicas: 1, readyReplicas: 0, availableReplicas: 0, conditions: [{type: Available, status: 'False', reason: MinimumReplicasUnavailable}]}}
--- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: files-6d5f7c, namespace: default, uid: a5cbe080-71c9-5798-8b88-755aaa19d101,
    resourceVersion: '1301', creationTimestamp: '2026-01-01T09:00:00Z', labels: {app: files, pod-template-hash: 6d5f7c}, annotations: {
      deployment.kubernetes.io/revision: '1'}, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: files, uid: ced9535c-e0fa-5f11-96a1-af853cce93e0,
        controller: true}]}, spec: {replicas: 1, selector: {matchLabels: {app: files, pod-template-hash: 6d5f7c}}, template: {metadata: {
        labels: {app: files, pod-template-hash: 6d5f7c}}, spec: {containers: [{name: main, image: 'example.org/app:1', resources: {}}],
        volumes: [{name: share, nfs: {server: 192.0.2.9, path: /export}}]}}}, status: {replicas: 1}}
--- {apiVersion: v1, kind: Pod, metadata: {name: files-6d5f7c-x, namespace: default, uid: 8da13629-30ef-58f7-b598-e55f78a27328, resourceVersion: '1308',
    creationTimestamp: '2026-01-01T09:00:00Z', labels: {app: files, pod-template-hash: 6d5f7c}, ownerReferences: [{apiVersion: apps/v1,
        kind: ReplicaSet, name: files-6d5f7c, uid: a5cbe080-71c9-5798-8b88-755aaa19d101, controller: true}]}, spec: {containers: [{
        name: main, image: 'example.org/app:1', resources: {}}], volumes: [{name: share, nfs: {server: 192.0.2.9, path: /export}}],
    nodeName: n2}, status: {phase: Pending, conditions: [{type: PodScheduled, status: 'True', lastTransitionTime: '2026-01-01T09:00:00Z'},
      {type: Ready, status: 'False', reason: ContainersNotReady}], containerStatuses: [{name: main, image: 'example.org/app:1', ready: false,
        restartCount: 0, state: {waiting: {reason: ContainerCreating}}}]}}
--- {apiVersion: v1, kind: Event, metadata: {name: files-6d5f7c-x.52a, namespace: default, uid: 5938f7b0-d5dd-513d-be13-d82174701411, resourceVersion: '1329',
    creationTimestamp: '2026-01-01T09:00:00Z'}, involvedObject: {apiVersion: v1, kind: Pod, name: files-6d5f7c-x, namespace: default,
    uid: 8da13629-30ef-58f7-b598-e55f78a27328}, reason: FailedMount, message: "MountVolume.SetUp failed for volume \"share\" : mount\
    \ failed: exit status 32\nMounting command: mount\nMounting arguments: -t nfs 192.0.2.9:/export /var/lib/kubelet/pods/8da13629-30ef-58f7-b598-e55f78a27328/volumes/kubernetes.io~nfs/share\n\
    Output: mount: /var/lib/kubelet/pods/8da13629-30ef-58f7-b598-e55f78a27328/volumes/kubernetes.io~nfs/share: bad option; for several\
    \ filesystems (e.g. nfs, cifs) you might need a /sbin/mount.<type> helper program.\n", type: Warning, source: {component: kubelet},
  count: 5, firstTimestamp: '2026-01-01T09:00:00Z', lastTimestamp: '2026-01-01T09:20:00Z'}
