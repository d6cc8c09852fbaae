# Modelled on https://github.com/juicedata/juicefs-operator/issues/129
# An operator adds the intended node as a second term, and a node needs to match only one term.
--- {apiVersion: v1, kind: Node, metadata: {name: n1, uid: 5b35000f-86af-556b-abb1-aa1a12568b04, resourceVersion: '4597', creationTimestamp: '2026-01-01T08:00:00Z',
    labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux, pool: cache}}, spec: {}, status: {allocatable: {cpu: '4',
      memory: 32Gi, pods: '110'}, conditions: [{type: Ready, status: 'True', reason: KubeletReady, lastTransitionTime: '2026-01-01T08:00:00Z'}],
    nodeInfo: {kubeletVersion: v1.34.1, containerRuntimeVersion: 'containerd://1.7.27'}}}
--- {apiVersion: v1, kind: Node, metadata: {name: n2, uid: 938eda51-0893-51ad-8e71-93ad4327703b, resourceVersion: '4604', creationTimestamp: '2026-01-01T08:00:00Z',
    labels: {kubernetes.io/hostname: n2, kubernetes.io/os: linux, pool: cache}}, spec: {}, status: {allocatable: {cpu: '4',
      memory: 8Gi, pods: '110'}, conditions: [{type: Ready, status: 'True', reason: KubeletReady, lastTransitionTime: '2026-01-01T08:00:00Z'}],
    nodeInfo: {kubeletVersion: v1.34.1, containerRuntimeVersion: 'containerd://1.7.27'}}}
--- {apiVersion: v1, kind: Node, metadata: {name: n3, uid: b09f21e9-456e-5a8c-bd41-45effaebcc5f, resourceVersion: '4611', creationTimestamp: '2026-01-01T08:00:00Z',
    labels: {kubernetes.io/hostname: n3, kubernetes.io/os: linux, pool: web}}, spec: {}, status: {allocatable: {cpu: '4',
      memory: 8Gi, pods: '110'}, conditions: [{type: Ready, status: 'True', reason: KubeletReady, lastTransitionTime: '2026-01-01T08:00:00Z'}],
    nodeInfo: {kubeletVersion: v1.34.1, containerRuntimeVersion: 'containerd://1.7.27'}}}
--- {apiVersion: v1, kind: Pod, metadata: {name: cache-n1, namespace: shop, uid: b25b6043-4572-5fde-891e-c9516358dbeb, resourceVersion: '4618',
    creationTimestamp: '2026-01-01T09:00:00Z', labels: {app: cache}, ownerReferences: [{apiVersion: example.com/v1, kind: CacheGroup,
        name: cache, uid: 0a94b4cb-a90d-5eeb-adb5-3e465da56471, controller: true}]}, spec: {containers: [{name: main, image: 'app:1',
        resources: {requests: {cpu: 100m, memory: 2Gi}}}], affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {
          nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: In, values: [cache]}]}, {matchExpressions: [{key: kubernetes.io/hostname,
                  operator: In, values: [n1]}]}]}}}, tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute,
        tolerationSeconds: 300}, {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}],
    nodeName: n1}, status: {phase: Running, conditions: [{type: PodScheduled, status: 'True', lastTransitionTime: '2026-01-01T09:00:00Z'},
      {type: Ready, status: 'True', lastTransitionTime: '2026-01-01T09:00:00Z'}], containerStatuses: [{name: main, image: 'app:1',
        ready: true, restartCount: 0, state: {running: {startedAt: '2026-01-01T09:00:00Z'}}}]}}
--- {apiVersion: v1, kind: Pod, metadata: {name: cache-n2, namespace: shop, uid: 473a8e08-12d8-5e77-9ece-7f6d7d476ed7, resourceVersion: '4625',
    creationTimestamp: '2026-01-01T09:00:00Z', labels: {app: cache}, ownerReferences: [{apiVersion: example.com/v1, kind: CacheGroup,
        name: cache, uid: 0a94b4cb-a90d-5eeb-adb5-3e465da56471, controller: true}]}, spec: {containers: [{name: main, image: 'app:1',
        resources: {requests: {cpu: 100m, memory: 2Gi}}}], affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {
          nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: In, values: [cache]}]}, {matchExpressions: [{key: kubernetes.io/hostname,
                  operator: In, values: [n2]}]}]}}}, tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute,
        tolerationSeconds: 300}, {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}],
    nodeName: n1}, status: {phase: Running, conditions: [{type: PodScheduled, status: 'True', lastTransitionTime: '2026-01-01T09:00:00Z'},
      {type: Ready, status: 'True', lastTransitionTime: '2026-01-01T09:00:00Z'}], containerStatuses: [{name: main, image: 'app:1',
        ready: true, restartCount: 0, state: {running: {startedAt: '2026-01-01T09:00:00Z'}}}]}}
