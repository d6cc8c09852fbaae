# Modelled on https://github.com/knowledgesystems/knowledgesystems-k8s-deployment/issues/452
# The old pod fills the only node with the label, and no NodePool makes nodes with that label.
--- {apiVersion: v1, kind: Node, metadata: {name: n1, uid: 5b35000f-86af-556b-abb1-aa1a12568b04, resourceVersion: '4198', creationTimestamp: '2026-01-01T08:00:00Z',
    labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux, team: chat, eks.amazonaws.com/nodegroup: chat}}, spec: {
    taints: [{key: team, value: chat, effect: NoSchedule}]}, status: {allocatable: {cpu: '4', memory: 8Gi, pods: '110'}, conditions: [
      {type: Ready, status: 'True', reason: KubeletReady, lastTransitionTime: '2026-01-01T08:00:00Z'}], nodeInfo: {kubeletVersion: v1.34.1,
      containerRuntimeVersion: 'containerd://1.7.27'}}}
--- {apiVersion: v1, kind: Node, metadata: {name: n2, uid: 938eda51-0893-51ad-8e71-93ad4327703b, resourceVersion: '4205', creationTimestamp: '2026-01-01T08:00:00Z',
    labels: {kubernetes.io/hostname: n2, kubernetes.io/os: linux, karpenter.sh/nodepool: general}}, spec: {}, status: {allocatable: {
      cpu: '4', memory: 8Gi, pods: '110'}, conditions: [{type: Ready, status: 'True', reason: KubeletReady, lastTransitionTime: '2026-01-01T08:00:00Z'}],
    nodeInfo: {kubeletVersion: v1.34.1, containerRuntimeVersion: 'containerd://1.7.27'}}}
--- {apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: general, uid: 83d2ec77-637d-5a69-bb22-688039d081c8, resourceVersion: '4191',
    creationTimestamp: '2026-01-01T08:00:00Z'}, spec: {template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass,
          name: default}, requirements: [{key: kubernetes.io/arch, operator: In, values: [amd64]}, {key: karpenter.sh/capacity-type,
            operator: In, values: [on-demand]}]}}}, status: {conditions: [{type: Ready, status: 'True'}]}}
--- {apiVersion: apps/v1, kind: Deployment, metadata: {name: chat, namespace: shop, uid: 8ef412c8-e75f-5745-8d3d-7fb8d9f83b71,
    resourceVersion: '4163', creationTimestamp: '2026-01-01T08:00:00Z', generation: 1, annotations: {deployment.kubernetes.io/revision: '2'},
    labels: {app: chat}}, spec: {replicas: 1, selector: {matchLabels: {app: chat}}, template: {metadata: {labels: {app: chat}},
      spec: {containers: [{name: main, image: 'app:2', resources: {requests: {cpu: 100m, memory: 5Gi}}}], nodeSelector: {
          team: chat}, tolerations: [{key: team, operator: Equal, value: chat, effect: NoSchedule}]}}, strategy: {type: RollingUpdate,
      rollingUpdate: {maxSurge: 25%, maxUnavailable: 25%}}}, status: {observedGeneration: 1, replicas: 2, updatedReplicas: 1,
    readyReplicas: 1, availableReplicas: 1}}
--- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: chat-5b7d, namespace: shop, uid: 1da0b33b-6d33-53aa-a8ce-52337d57a686,
    resourceVersion: '4170', creationTimestamp: '2026-01-01T08:00:00Z', generation: 1, annotations: {deployment.kubernetes.io/revision: '1'},
    labels: {app: chat, pod-template-hash: 5b7d}, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: chat, uid: 8ef412c8-e75f-5745-8d3d-7fb8d9f83b71,
        controller: true}]}, spec: {replicas: 1, selector: {matchLabels: {app: chat, pod-template-hash: 5b7d}}, template: {
      metadata: {labels: {app: chat, pod-template-hash: 5b7d}}, spec: {containers: [{name: main, image: 'app:1', resources: {
              requests: {cpu: 100m, memory: 5Gi}}}], nodeSelector: {team: chat}, tolerations: [{key: team, operator: Equal,
            value: chat, effect: NoSchedule}]}}}, status: {observedGeneration: 1, replicas: 1, readyReplicas: 1, availableReplicas: 1}}
--- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: chat-6c9f, namespace: shop, uid: 78c26eee-5f82-5578-a506-058c828f0674,
    resourceVersion: '4177', creationTimestamp: '2026-01-01T08:00:00Z', generation: 1, annotations: {deployment.kubernetes.io/revision: '2'},
    labels: {app: chat, pod-template-hash: 6c9f}, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: chat, uid: 8ef412c8-e75f-5745-8d3d-7fb8d9f83b71,
        controller: true}]}, spec: {replicas: 1, selector: {matchLabels: {app: chat, pod-template-hash: 6c9f}}, template: {
      metadata: {labels: {app: chat, pod-template-hash: 6c9f}}, spec: {containers: [{name: main, image: 'app:2', resources: {
              requests: {cpu: 100m, memory: 5Gi}}}], nodeSelector: {team: chat}, tolerations: [{key: team, operator: Equal,
            value: chat, effect: NoSchedule}]}}}, status: {observedGeneration: 1, replicas: 1, readyReplicas: 0, availableReplicas: 0}}
--- {apiVersion: v1, kind: Pod, metadata: {name: chat-5b7d-q8w4n, namespace: shop, uid: 171edb92-f6da-5235-89d6-dbd7fa61e654,
    resourceVersion: '4212', creationTimestamp: '2026-01-01T08:00:00Z', labels: {app: chat, pod-template-hash: 5b7d}, ownerReferences: [
      {apiVersion: apps/v1, kind: ReplicaSet, name: chat-5b7d, uid: 1da0b33b-6d33-53aa-a8ce-52337d57a686, controller: true}]},
  spec: {containers: [{name: main, image: 'app:1', resources: {requests: {cpu: 100m, memory: 5Gi}}}], nodeSelector: {team: chat},
    tolerations: [{key: team, operator: Equal, value: chat, effect: NoSchedule}, {key: node.kubernetes.io/not-ready, operator: Exists,
        effect: NoExecute, tolerationSeconds: 300}, {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute,
        tolerationSeconds: 300}], nodeName: n1}, status: {phase: Running, conditions: [{type: PodScheduled, status: 'True',
        lastTransitionTime: '2026-01-01T08:00:00Z'}, {type: Ready, status: 'True', lastTransitionTime: '2026-01-01T08:00:00Z'}],
    containerStatuses: [{name: main, image: 'app:1', ready: true, restartCount: 0, state: {running: {startedAt: '2026-01-01T08:00:00Z'}}}]}}
--- {apiVersion: v1, kind: Pod, metadata: {name: chat-6c9f-x2x7k, namespace: shop, uid: 941abe76-176d-5c56-a0cc-ebd629b6d343,
    resourceVersion: '4184', creationTimestamp: '2026-01-01T09:00:00Z', labels: {app: chat, pod-template-hash: 6c9f}, ownerReferences: [
      {apiVersion: apps/v1, kind: ReplicaSet, name: chat-6c9f, uid: 78c26eee-5f82-5578-a506-058c828f0674, controller: true}]},
  spec: {containers: [{name: main, image: 'app:2', resources: {requests: {cpu: 100m, memory: 5Gi}}}], nodeSelector: {team: chat},
    tolerations: [{key: team, operator: Equal, value: chat, effect: NoSchedule}, {key: node.kubernetes.io/not-ready, operator: Exists,
        effect: NoExecute, tolerationSeconds: 300}, {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute,
        tolerationSeconds: 300}]}, status: {phase: Pending, conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable,
        message: '0/2 nodes are available: 1 Insufficient memory, 1 node(s) didn''t match Pod''s node affinity/selector. preemption:
          0/2 nodes are available: 1 No preemption victims found for incoming pod, 1 Preemption is not helpful for scheduling.',
        lastTransitionTime: '2026-01-01T09:00:00Z'}]}}
--- {apiVersion: v1, kind: Event, metadata: {name: chat-6c9f-x2x7k.107b, namespace: shop, uid: 3ff64b3c-f2dd-59da-8e9f-3cf902c7915b,
    resourceVersion: '4226', creationTimestamp: '2026-01-01T09:00:00Z'}, involvedObject: {apiVersion: v1, kind: Pod, name: chat-6c9f-x2x7k,
    namespace: shop, uid: 941abe76-176d-5c56-a0cc-ebd629b6d343}, reason: FailedScheduling, message: '0/2 nodes are available:
    1 Insufficient memory, 1 node(s) didn''t match Pod''s node affinity/selector. preemption: 0/2 nodes are available: 1 No
    preemption victims found for incoming pod, 1 Preemption is not helpful for scheduling.', type: Warning, source: {component: default-scheduler},
  count: 9, firstTimestamp: '2026-01-01T09:00:00Z', lastTimestamp: '2026-01-01T09:20:00Z'}
--- {apiVersion: v1, kind: Event, metadata: {name: chat-6c9f-x2x7k.1089, namespace: shop, uid: ec379d75-8f93-578f-9f7a-29d4b0d1419a,
    resourceVersion: '4240', creationTimestamp: '2026-01-01T09:00:00Z'}, involvedObject: {apiVersion: v1, kind: Pod, name: chat-6c9f-x2x7k,
    namespace: shop, uid: 941abe76-176d-5c56-a0cc-ebd629b6d343}, reason: FailedScheduling, message: 'Failed to schedule pod,
    incompatible requirements, label "team" does not have known values', type: Warning, source: {component: karpenter}, count: 9,
  firstTimestamp: '2026-01-01T09:00:00Z', lastTimestamp: '2026-01-01T09:20:00Z'}
