# Modelled on https://github.com/aws/karpenter-provider-aws/issues/1225
# Karpenter launched a machine whose role may not join the cluster, so no Node appears.
--- {apiVersion: v1, kind: Node, metadata: {name: sys1, uid: sys1, resourceVersion: '7', labels: {kubernetes.io/hostname: sys1,
      kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, status: {allocatable: {cpu: 1930m, memory: 16Gi, pods: '58'},
    conditions: [{type: Ready, status: 'True'}]}}
--- {apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: default, uid: default, resourceVersion: '7'}, spec: {template: {
      spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}, requirements: [{key: kubernetes.io/arch,
            operator: In, values: [amd64]}]}}, limits: {cpu: '100'}}, status: {conditions: [{type: Ready, status: 'True',
        reason: Ready, message: '', lastTransitionTime: '2026-01-01T09:00:00Z'}]}}
--- {apiVersion: karpenter.sh/v1, kind: NodeClaim, metadata: {name: default-x7k2p, uid: default-x7k2p, resourceVersion: '7', creationTimestamp: '2026-01-01T09:00:00Z',
    labels: {karpenter.sh/nodepool: default, kubernetes.io/arch: amd64}}, spec: {nodeClassRef: {group: karpenter.k8s.aws,
      kind: EC2NodeClass, name: default}, requirements: [{key: kubernetes.io/arch, operator: In, values: [amd64]}], resources: {
      requests: {cpu: 3150m, pods: '3'}}}, status: {providerID: 'aws:///east-a/i-01', allocatable: {cpu: 3920m, memory: 7Gi,
      pods: '58'}, conditions: [{type: Launched, status: 'True', reason: Launched, message: '', lastTransitionTime: '2026-01-01T09:00:00Z'},
      {type: Registered, status: Unknown, reason: NodeNotFound, message: Node not registered with cluster, lastTransitionTime: '2026-01-01T09:00:00Z'},
      {type: Initialized, status: Unknown, reason: AwaitingReconciliation, message: object is awaiting reconciliation, lastTransitionTime: '2026-01-01T09:00:00Z'},
      {type: Ready, status: Unknown, reason: ReconcilingDependents, message: 'Initialized=Unknown, Registered=Unknown', lastTransitionTime: '2026-01-01T09:00:00Z'}]}}
--- {apiVersion: apps/v1, kind: Deployment, metadata: {name: crunch, namespace: default, uid: crunch, resourceVersion: '7'}, spec: {
    replicas: 1, selector: {matchLabels: {app: crunch}}, template: {metadata: {labels: {app: crunch}}, spec: {containers: [
          {name: main, image: 'app:1', resources: {requests: {cpu: '3'}}}]}}}, status: {replicas: 1, readyReplicas: 0, availableReplicas: 0,
    updatedReplicas: 1}}
--- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: crunch-6d5f, namespace: default, uid: crunch-6d5f, resourceVersion: '7',
    ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: crunch, uid: crunch, controller: true}], annotations: {
      deployment.kubernetes.io/revision: '1'}}, spec: {replicas: 1, selector: {matchLabels: {app: crunch, pod-template-hash: 6d5f}},
    template: {metadata: {labels: {app: crunch, pod-template-hash: 6d5f}}, spec: {containers: [{name: main, image: 'app:1',
            resources: {requests: {cpu: '3'}}}]}}}, status: {replicas: 1, readyReplicas: 0, availableReplicas: 0}}
--- {apiVersion: v1, kind: Pod, metadata: {name: crunch-6d5f-a, namespace: default, uid: crunch-6d5f-a, resourceVersion: '7',
    creationTimestamp: '2026-01-01T09:00:00Z', labels: {app: crunch, pod-template-hash: 6d5f}, ownerReferences: [{apiVersion: apps/v1,
        kind: ReplicaSet, name: crunch-6d5f, uid: crunch-6d5f, controller: true}]}, spec: {containers: [{name: main, image: 'app:1',
        resources: {requests: {cpu: '3'}}}]}, status: {phase: Pending, conditions: [{type: PodScheduled, status: 'False',
        reason: Unschedulable, message: '0/1 nodes are available: 1 Insufficient cpu. preemption: 0/1 nodes are available:
          1 Preemption is not helpful for scheduling.', lastTransitionTime: '2026-01-01T09:00:00Z'}]}}
--- {apiVersion: v1, kind: Event, metadata: {name: crunch-6d5f-a.nominated, namespace: default, uid: crunch-6d5f-a.nominated,
    resourceVersion: '7'}, involvedObject: {apiVersion: v1, kind: Pod, name: crunch-6d5f-a, namespace: default, uid: crunch-6d5f-a},
  reason: Nominated, message: 'Pod should schedule on: nodeclaim/default-x7k2p', type: Normal, source: {component: karpenter},
  count: 6, firstTimestamp: '2026-01-01T09:00:00Z', lastTimestamp: '2026-01-01T09:12:00Z'}
