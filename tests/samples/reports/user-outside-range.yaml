# Modelled on https://github.com/F5Networks/f5-ipam-controller/issues/150
# A chart fixes its user and group, and OpenShift allows only the namespace's range.
--- {apiVersion: v1, kind: Node, metadata: {name: n1, uid: 5b35000f-86af-556b-abb1-aa1a12568b04, resourceVersion: '1266', creationTimestamp: '2026-01-01T08:00:00Z',
    labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {}, status: {allocatable: {cpu: '4',
      memory: 16Gi, pods: '110', ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: 'True', reason: KubeletReady, lastHeartbeatTime: '2026-01-01T09:20:00Z',
        lastTransitionTime: '2026-01-01T08:00:00Z'}], nodeInfo: {operatingSystem: linux, architecture: amd64}}}
--- {apiVersion: v1, kind: Namespace, metadata: {name: net, uid: 402e021f-76e2-5b6c-85ef-eb6753015b94, resourceVersion: '1273', creationTimestamp: '2026-01-01T09:00:00Z',
    annotations: {openshift.io/sa.scc.uid-range: 1000650000/10000, openshift.io/sa.scc.supplemental-groups: 1000650000/10000}}, status: {
    phase: Active}}
--- {apiVersion: v1, kind: ServiceAccount, metadata: {name: ipam, namespace: net, uid: 964334d0-025c-5fb0-b6c7-ba94907dee09, resourceVersion: '1280',
    creationTimestamp: '2026-01-01T09:00:00Z'}}
--- {apiVersion: apps/v1, kind: Deployment, metadata: {name: ipam, namespace: net, uid: 2fe6feb0-c39d-57d8-a0c3-598ddea234d3, resourceVersion: '1252',
    creationTimestamp: '2026-01-01T09:00:00Z', annotations: {deployment.kubernetes.io/revision: '1'}}, spec: {replicas: 1, selector: {
      matchLabels: {app: ipam}}, template: {metadata: {labels: {app: ipam}}, spec: {containers: [{name: main, image: 'example.org/app:1',
            resources: {}}], serviceAccountName: ipam, securityContext: {runAsUser: 1200, fsGroup: 1200}}}}, status: {observedGeneration: 1,
    replicas: 0, updatedReplicas: 0, readyReplicas: 0, availableReplicas: 0, conditions: [{type: Available, status: 'False', reason: MinimumReplicasUnavailable},
      {type: ReplicaFailure, status: 'True', reason: FailedCreate, message: 'pods "ipam-6d5f7c-" is forbidden: unable to validate against
          any security context constraint: [provider "anyuid": Forbidden: not usable by user or serviceaccount, provider restricted-v2:
          .spec.securityContext.fsGroup: Invalid value: []int64{1200}: 1200 is not an allowed group, provider restricted-v2: .containers[0].runAsUser:
          Invalid value: 1200: must be in the ranges: [1000650000, 1000659999], provider "restricted": Forbidden: not usable by user
          or serviceaccount, provider "nonroot-v2": Forbidden: not usable by user or serviceaccount, provider "nonroot": Forbidden:
          not usable by user or serviceaccount, provider "hostmount-anyuid": Forbidden: not usable by user or serviceaccount, provider
          "hostnetwork-v2": Forbidden: not usable by user or serviceaccount, provider "hostnetwork": Forbidden: not usable by user or
          serviceaccount, provider "hostaccess": Forbidden: not usable by user or serviceaccount, provider "privileged": Forbidden:
          not usable by user or serviceaccount]'}]}}
--- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: ipam-6d5f7c, namespace: net, uid: 327e8a54-6186-5314-bf7b-eea9c361cede, resourceVersion: '1259',
    creationTimestamp: '2026-01-01T09:00:00Z', labels: {app: ipam, pod-template-hash: 6d5f7c}, annotations: {deployment.kubernetes.io/revision: '1'},
    ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: ipam, uid: 2fe6feb0-c39d-57d8-a0c3-598ddea234d3, controller: true}]},
  spec: {replicas: 1, selector: {matchLabels: {app: ipam, pod-template-hash: 6d5f7c}}, template: {metadata: {labels: {app: ipam, pod-template-hash: 6d5f7c}},
      spec: {containers: [{name: main, image: 'example.org/app:1', resources: {}}], serviceAccountName: ipam, securityContext: {runAsUser: 1200,
          fsGroup: 1200}}}}, status: {replicas: 0, conditions: [{type: ReplicaFailure, status: 'True', reason: FailedCreate, message: 'pods
          "ipam-6d5f7c-" is forbidden: unable to validate against any security context constraint: [provider "anyuid": Forbidden: not
          usable by user or serviceaccount, provider restricted-v2: .spec.securityContext.fsGroup: Invalid value: []int64{1200}: 1200
          is not an allowed group, provider restricted-v2: .containers[0].runAsUser: Invalid value: 1200: must be in the ranges: [1000650000,
          1000659999], provider "restricted": Forbidden: not usable by user or serviceaccount, provider "nonroot-v2": Forbidden: not
          usable by user or serviceaccount, provider "nonroot": Forbidden: not usable by user or serviceaccount, provider "hostmount-anyuid":
          Forbidden: not usable by user or serviceaccount, provider "hostnetwork-v2": Forbidden: not usable by user or serviceaccount,
          provider "hostnetwork": Forbidden: not usable by user or serviceaccount, provider "hostaccess": Forbidden: not usable by user
          or serviceaccount, provider "privileged": Forbidden: not usable by user or serviceaccount]'}]}}
--- {apiVersion: v1, kind: Event, metadata: {name: ipam-6d5f7c.500, namespace: net, uid: 6a865fa9-b411-52f5-b3ca-5264378050c3, resourceVersion: '1287',
    creationTimestamp: '2026-01-01T09:00:00Z'}, involvedObject: {apiVersion: apps/v1, kind: ReplicaSet, name: ipam-6d5f7c, namespace: net,
    uid: 327e8a54-6186-5314-bf7b-eea9c361cede}, reason: FailedCreate, message: 'Error creating: pods "ipam-6d5f7c-" is forbidden: unable
    to validate against any security context constraint: [provider "anyuid": Forbidden: not usable by user or serviceaccount, provider
    restricted-v2: .spec.securityContext.fsGroup: Invalid value: []int64{1200}: 1200 is not an allowed group, provider restricted-v2:
    .containers[0].runAsUser: Invalid value: 1200: must be in the ranges: [1000650000, 1000659999], provider "restricted": Forbidden:
    not usable by user or serviceaccount, provider "nonroot-v2": Forbidden: not usable by user or serviceaccount, provider "nonroot":
    Forbidden: not usable by user or serviceaccount, provider "hostmount-anyuid": Forbidden: not usable by user or serviceaccount, provider
    "hostnetwork-v2": Forbidden: not usable by user or serviceaccount, provider "hostnetwork": Forbidden: not usable by user or serviceaccount,
    provider "hostaccess": Forbidden: not usable by user or serviceaccount, provider "privileged": Forbidden: not usable by user or
    serviceaccount]', type: Warning, source: {component: replicaset-controller}, count: 5, firstTimestamp: '2026-01-01T09:00:00Z', lastTimestamp: '2026-01-01T09:20:00Z'}
