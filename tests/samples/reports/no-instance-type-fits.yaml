# Modelled on https://github.com/aws/karpenter-provider-aws/issues/5676
# The NodePool allows one instance size, which the pod and the DaemonSets' pods together outgrow.
--- {apiVersion: v1, kind: Node, metadata: {name: n1, uid: 5b35000f-86af-556b-abb1-aa1a12568b04, resourceVersion: '1175', creationTimestamp: '2026-01-01T08:00:00Z',
    labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux, kubernetes.io/arch: amd64, role: system}}, spec: {}, status: {allocatable: {
      cpu: '4', memory: 16Gi, pods: '110', ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: 'True', reason: KubeletReady,
        lastHeartbeatTime: '2026-01-01T09:20:00Z', lastTransitionTime: '2026-01-01T08:00:00Z'}], nodeInfo: {operatingSystem: linux,
      architecture: amd64}}}
--- {apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: search, uid: 2aa4a050-271d-57c1-8981-dbc9d58ea59d, resourceVersion: '1154',
    creationTimestamp: '2026-01-01T08:00:00Z'}, spec: {template: {metadata: {labels: {role: search}}, spec: {nodeClassRef: {group: karpenter.k8s.aws,
          kind: EC2NodeClass, name: default}, requirements: [{key: karpenter.k8s.aws/instance-family, operator: In, values: [m6a]},
          {key: karpenter.k8s.aws/instance-cpu, operator: In, values: ['8']}]}}, limits: {cpu: '200'}}, status: {conditions: [{type: Ready,
        status: 'True'}], resources: {cpu: '0', nodes: '0'}}}
--- {apiVersion: apps/v1, kind: Deployment, metadata: {name: search, namespace: default, uid: 8d8ef520-44f8-5d1a-993b-6f512d760bb8, resourceVersion: '1140',
    creationTimestamp: '2026-01-01T09:00:00Z', annotations: {deployment.kubernetes.io/revision: '1'}}, spec: {replicas: 1, selector: {
      matchLabels: {app: search}}, template: {metadata: {labels: {app: search}}, spec: {containers: [{name: main, image: 'example.org/app:1',
            resources: {requests: {cpu: '6', memory: 29Gi}}}], nodeSelector: {role: search}}}}, status: {observedGeneration: 1, replicas: 1,
    updatedReplicas: 1, readyReplicas: 0, availableReplicas: 0, conditions: [{type: Available, status: 'False', reason: MinimumReplicasUnavailable}]}}
--- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: search-6d5f7c, namespace: default, uid: 589b3ef1-c78b-5137-91b5-da63527c55b6,
    resourceVersion: '1147', creationTimestamp: '2026-01-01T09:00:00Z', labels: {app: search, pod-template-hash: 6d5f7c}, annotations: {
      deployment.kubernetes.io/revision: '1'}, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: search, uid: 8d8ef520-44f8-5d1a-993b-6f512d760bb8,
        controller: true}]}, spec: {replicas: 1, selector: {matchLabels: {app: search, pod-template-hash: 6d5f7c}}, template: {metadata: {
        labels: {app: search, pod-template-hash: 6d5f7c}}, spec: {containers: [{name: main, image: 'example.org/app:1', resources: {
              requests: {cpu: '6', memory: 29Gi}}}], nodeSelector: {role: search}}}}, status: {replicas: 1}}
--- {apiVersion: v1, kind: Pod, metadata: {name: search-6d5f7c-x, namespace: default, uid: c6f0c39e-302b-5646-a684-cb90dcd558f3, resourceVersion: '1161',
    creationTimestamp: '2026-01-01T09:00:00Z', labels: {app: search, pod-template-hash: 6d5f7c}, ownerReferences: [{apiVersion: apps/v1,
        kind: ReplicaSet, name: search-6d5f7c, uid: 589b3ef1-c78b-5137-91b5-da63527c55b6, controller: true}]}, spec: {containers: [
      {name: main, image: 'example.org/app:1', resources: {requests: {cpu: '6', memory: 29Gi}}}], nodeSelector: {role: search}}, status: {
    phase: Pending, conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: '0/1 nodes are available: 1 node(s)
          didn''t match Pod''s node affinity/selector. preemption: 0/1 nodes are available: 1 Preemption is not helpful for scheduling.',
        lastTransitionTime: '2026-01-01T09:00:00Z'}]}}
--- {apiVersion: v1, kind: Event, metadata: {name: search-6d5f7c-x.489, namespace: default, uid: af50b9ba-9b04-5fb3-aa02-653ad210a115, resourceVersion: '1168',
    creationTimestamp: '2026-01-01T09:00:00Z'}, involvedObject: {apiVersion: v1, kind: Pod, name: search-6d5f7c-x, namespace: default,
    uid: c6f0c39e-302b-5646-a684-cb90dcd558f3}, reason: FailedScheduling, message: '0/1 nodes are available: 1 node(s) didn''t match
    Pod''s node affinity/selector. preemption: 0/1 nodes are available: 1 Preemption is not helpful for scheduling.', type: Warning,
  source: {component: default-scheduler}, count: 5, firstTimestamp: '2026-01-01T09:00:00Z', lastTimestamp: '2026-01-01T09:20:00Z'}
--- {apiVersion: v1, kind: Event, metadata: {name: search-6d5f7c-x.497, namespace: default, uid: 88a563f1-458a-5408-a552-eb50e0db486c, resourceVersion: '1182',
    creationTimestamp: '2026-01-01T09:00:00Z'}, involvedObject: {apiVersion: v1, kind: Pod, name: search-6d5f7c-x, namespace: default,
    uid: c6f0c39e-302b-5646-a684-cb90dcd558f3}, reason: FailedScheduling, message: 'Failed to schedule pod, incompatible with nodepool
    "search", daemonset overhead={"cpu":"400m","memory":"800Mi","pods":"5"}, no instance type satisfied resources {"cpu":"6400m","memory":"30496Mi","pods":"6"}
    and requirements karpenter.k8s.aws/instance-cpu In [8], karpenter.k8s.aws/instance-family In [m6a], karpenter.sh/nodepool In [search],
    role In [search] (no instance type which had enough resources and the required offering met the scheduling requirements)', type: Warning,
  source: {component: karpenter}, count: 5, firstTimestamp: '2026-01-01T09:00:00Z', lastTimestamp: '2026-01-01T09:20:00Z'}
