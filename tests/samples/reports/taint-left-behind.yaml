# Modelled on https://github.com/cilium/cilium/issues/31943
# The network plugin was uninstalled, and its startup taint stayed on the nodes.
--- {apiVersion: v1, kind: Node, metadata: {name: n1, uid: 5b35000f-86af-556b-abb1-aa1a12568b04, resourceVersion: '1357', creationTimestamp: '2026-01-01T08:00:00Z',
    labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {taints: [{key: node.cilium.io/agent-not-ready,
        effect: NoSchedule}]}, status: {allocatable: {cpu: '4', memory: 16Gi, pods: '110', ephemeral-storage: 80Gi}, conditions: [{
        type: Ready, status: 'True', reason: KubeletReady, lastHeartbeatTime: '2026-01-01T09:20:00Z', lastTransitionTime: '2026-01-01T08:00:00Z'}],
    nodeInfo: {operatingSystem: linux, architecture: amd64}}}
--- {apiVersion: v1, kind: Node, metadata: {name: n2, uid: 938eda51-0893-51ad-8e71-93ad4327703b, resourceVersion: '1364', creationTimestamp: '2026-01-01T08:00:00Z',
    labels: {kubernetes.io/hostname: n2, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {taints: [{key: node.cilium.io/agent-not-ready,
        effect: NoSchedule}]}, status: {allocatable: {cpu: '4', memory: 16Gi, pods: '110', ephemeral-storage: 80Gi}, conditions: [{
        type: Ready, status: 'True', reason: KubeletReady, lastHeartbeatTime: '2026-01-01T09:20:00Z', lastTransitionTime: '2026-01-01T08:00:00Z'}],
    nodeInfo: {operatingSystem: linux, architecture: amd64}}}
--- {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: metrics, namespace: kube-system, uid: e36a4876-dff3-5418-b5ee-e75cbdacec7d,
    resourceVersion: '1350', creationTimestamp: '2026-01-01T08:00:00Z'}, spec: {selector: {matchLabels: {app: metrics}}, template: {
      metadata: {labels: {app: metrics}}, spec: {containers: [{name: main, image: 'example.org/app:1', resources: {}}], tolerations: [
          {operator: Exists}]}}}, status: {desiredNumberScheduled: 2, currentNumberScheduled: 2, numberReady: 2, numberAvailable: 2,
    updatedNumberScheduled: 2}}
--- {apiVersion: v1, kind: Pod, metadata: {name: metrics-n1, namespace: kube-system, uid: 543162c5-0083-5175-8534-2f890ca2a84b, resourceVersion: '1371',
    creationTimestamp: '2026-01-01T08:00:00Z', labels: {app: metrics}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: metrics,
        uid: e36a4876-dff3-5418-b5ee-e75cbdacec7d, controller: true}]}, spec: {containers: [{name: main, image: 'example.org/app:1',
        resources: {}}], tolerations: [{operator: Exists}], nodeName: n1}, status: {phase: Running, conditions: [{type: PodScheduled,
        status: 'True'}, {type: Ready, status: 'True'}]}}
--- {apiVersion: v1, kind: Pod, metadata: {name: metrics-n2, namespace: kube-system, uid: bd9adca3-88b6-54e6-bd7c-74969318c26c, resourceVersion: '1378',
    creationTimestamp: '2026-01-01T08:00:00Z', labels: {app: metrics}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: metrics,
        uid: e36a4876-dff3-5418-b5ee-e75cbdacec7d, controller: true}]}, spec: {containers: [{name: main, image: 'example.org/app:1',
        resources: {}}], tolerations: [{operator: Exists}], nodeName: n2}, status: {phase: Running, conditions: [{type: PodScheduled,
        status: 'True'}, {type: Ready, status: 'True'}]}}
--- {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: default, uid: 751c7d32-1646-5b61-b512-bd93c71903be, resourceVersion: '1336',
    creationTimestamp: '2026-01-01T09:00:00Z', annotations: {deployment.kubernetes.io/revision: '1'}}, spec: {replicas: 1, selector: {
      matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: 'example.org/app:1',
            resources: {requests: {cpu: 100m}}}]}}}, status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 0,
    availableReplicas: 0, conditions: [{type: Available, status: 'False', reason: MinimumReplicasUnavailable}]}}
--- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web-6d5f7c, namespace: default, uid: 6f5b7c67-f0e7-5ebb-b84e-ec5c59988615,
    resourceVersion: '1343', creationTimestamp: '2026-01-01T09:00:00Z', labels: {app: web, pod-template-hash: 6d5f7c}, annotations: {
      deployment.kubernetes.io/revision: '1'}, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: 751c7d32-1646-5b61-b512-bd93c71903be,
        controller: true}]}, spec: {replicas: 1, selector: {matchLabels: {app: web, pod-template-hash: 6d5f7c}}, template: {metadata: {
        labels: {app: web, pod-template-hash: 6d5f7c}}, spec: {containers: [{name: main, image: 'example.org/app:1', resources: {requests: {
                cpu: 100m}}}]}}}, status: {replicas: 1}}
--- {apiVersion: v1, kind: Pod, metadata: {name: web-6d5f7c-x, namespace: default, uid: 142b67d9-6dc7-57dc-b1d8-568ca49586c5, resourceVersion: '1385',
    creationTimestamp: '2026-01-01T09:00:00Z', labels: {app: web, pod-template-hash: 6d5f7c}, ownerReferences: [{apiVersion: apps/v1,
        kind: ReplicaSet, name: web-6d5f7c, uid: 6f5b7c67-f0e7-5ebb-b84e-ec5c59988615, controller: true}]}, spec: {containers: [{name: main,
        image: 'example.org/app:1', resources: {requests: {cpu: 100m}}}]}, status: {phase: Pending, conditions: [{type: PodScheduled,
        status: 'False', reason: Unschedulable, message: '0/2 nodes are available: 2 node(s) had untolerated taint {node.cilium.io/agent-not-ready:
          }. preemption: 0/2 nodes are available: 2 Preemption is not helpful for scheduling.', lastTransitionTime: '2026-01-01T09:00:00Z'}]}}
--- {apiVersion: v1, kind: Event, metadata: {name: web-6d5f7c-x.569, namespace: default, uid: 8651b251-5846-59c6-9099-8e8c666023aa, resourceVersion: '1392',
    creationTimestamp: '2026-01-01T09:00:00Z'}, involvedObject: {apiVersion: v1, kind: Pod, name: web-6d5f7c-x, namespace: default,
    uid: 142b67d9-6dc7-57dc-b1d8-568ca49586c5}, reason: FailedScheduling, message: '0/2 nodes are available: 2 node(s) had untolerated
    taint {node.cilium.io/agent-not-ready: }. preemption: 0/2 nodes are available: 2 Preemption is not helpful for scheduling.', type: Warning,
  source: {component: default-scheduler}, count: 5, firstTimestamp: '2026-01-01T09:00:00Z', lastTimestamp: '2026-01-01T09:20:00Z'}
