# Modelled on https://github.com/hashicorp/vault-helm/issues/914
# On a cluster of one node, the old pod's anti-affinity keeps out the pod that should replace it.
--- {apiVersion: v1, kind: Node, metadata: {name: minikube, uid: minikube, resourceVersion: '7', labels: {kubernetes.io/hostname: minikube,
      kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, status: {allocatable: {cpu: '4', memory: 16Gi, pods: '58'}, conditions: [
      {type: Ready, status: 'True'}]}}
--- {apiVersion: apps/v1, kind: Deployment, metadata: {name: injector, namespace: default, uid: injector, resourceVersion: '7',
    annotations: {deployment.kubernetes.io/revision: '2'}}, spec: {replicas: 1, selector: {matchLabels: {app: injector}},
    template: {metadata: {labels: {app: injector}}, spec: {containers: [{name: main, image: 'app:2', resources: {requests: {
                cpu: 100m}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {
                  matchLabels: {app: injector}}, topologyKey: kubernetes.io/hostname}]}}}}, strategy: {type: RollingUpdate,
      rollingUpdate: {maxSurge: 25%, maxUnavailable: 25%}}}, status: {replicas: 2, readyReplicas: 1, availableReplicas: 1,
    updatedReplicas: 1}}
--- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: injector-5c4b, namespace: default, uid: injector-5c4b, resourceVersion: '7',
    ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: injector, uid: injector, controller: true}], annotations: {
      deployment.kubernetes.io/revision: '1'}}, spec: {replicas: 1, selector: {matchLabels: {app: injector, pod-template-hash: 5c4b}},
    template: {metadata: {labels: {app: injector, pod-template-hash: 5c4b}}, spec: {containers: [{name: main, image: 'app:1',
            resources: {requests: {cpu: 100m}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
              {labelSelector: {matchLabels: {app: injector}}, topologyKey: kubernetes.io/hostname}]}}}}}, status: {replicas: 1,
    readyReplicas: 1, availableReplicas: 1}}
--- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: injector-6d5f, namespace: default, uid: injector-6d5f, resourceVersion: '7',
    ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: injector, uid: injector, controller: true}], annotations: {
      deployment.kubernetes.io/revision: '2'}}, spec: {replicas: 1, selector: {matchLabels: {app: injector, pod-template-hash: 6d5f}},
    template: {metadata: {labels: {app: injector, pod-template-hash: 6d5f}}, spec: {containers: [{name: main, image: 'app:2',
            resources: {requests: {cpu: 100m}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
              {labelSelector: {matchLabels: {app: injector}}, topologyKey: kubernetes.io/hostname}]}}}}}, status: {replicas: 1,
    readyReplicas: 0, availableReplicas: 0}}
--- {apiVersion: v1, kind: Pod, metadata: {name: injector-5c4b-a, namespace: default, uid: injector-5c4b-a, resourceVersion: '7',
    creationTimestamp: '2026-01-01T09:00:00Z', labels: {app: injector, pod-template-hash: 5c4b}, ownerReferences: [{apiVersion: apps/v1,
        kind: ReplicaSet, name: injector-5c4b, uid: injector-5c4b, controller: true}]}, spec: {containers: [{name: main, image: 'app:1',
        resources: {requests: {cpu: 100m}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
          {labelSelector: {matchLabels: {app: injector}}, topologyKey: kubernetes.io/hostname}]}}, nodeName: minikube}, status: {
    phase: Running, conditions: [{type: PodScheduled, status: 'True'}, {type: Ready, status: 'True'}]}}
--- {apiVersion: v1, kind: Pod, metadata: {name: injector-6d5f-a, namespace: default, uid: injector-6d5f-a, resourceVersion: '7',
    creationTimestamp: '2026-01-01T09:00:00Z', labels: {app: injector, pod-template-hash: 6d5f}, ownerReferences: [{apiVersion: apps/v1,
        kind: ReplicaSet, name: injector-6d5f, uid: injector-6d5f, controller: true}]}, spec: {containers: [{name: main, image: 'app:2',
        resources: {requests: {cpu: 100m}}}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
          {labelSelector: {matchLabels: {app: injector}}, topologyKey: kubernetes.io/hostname}]}}}, status: {phase: Pending,
    conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: '0/1 nodes are available: 1 node(s)
          didn''t match pod anti-affinity rules. preemption: 0/1 nodes are available: 1 No preemption victims found for incoming
          pod.', lastTransitionTime: '2026-01-01T09:00:00Z'}]}}
