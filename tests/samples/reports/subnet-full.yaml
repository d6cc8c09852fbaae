# Modelled on https://github.com/aws/amazon-vpc-cni-k8s/issues/547
# The node's subnet has no address left for a pod.
--- {apiVersion: v1, kind: Node, metadata: {name: n1, uid: n1, resourceVersion: '7', labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux,
      kubernetes.io/arch: amd64}}, status: {allocatable: {cpu: '4', memory: 16Gi, pods: '58'}, conditions: [{type: Ready,
        status: 'True'}]}}
--- {apiVersion: v1, kind: Node, metadata: {name: n2, uid: n2, resourceVersion: '7', labels: {kubernetes.io/hostname: n2, kubernetes.io/os: linux,
      kubernetes.io/arch: amd64}}, status: {allocatable: {cpu: '4', memory: 16Gi, pods: '58'}, conditions: [{type: Ready,
        status: 'True'}]}}
--- {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: aws-node, namespace: kube-system, uid: aws-node, resourceVersion: '7'},
  spec: {selector: {matchLabels: {app: aws-node}}, template: {metadata: {labels: {app: aws-node}}, spec: {containers: [{name: main,
            image: 'amazon-k8s-cni:1', resources: {requests: {cpu: 100m}}}], hostNetwork: true}}}, status: {desiredNumberScheduled: 2,
    currentNumberScheduled: 2, numberReady: 2, numberAvailable: 2, updatedNumberScheduled: 2, numberMisscheduled: 0}}
--- {apiVersion: v1, kind: Pod, metadata: {name: aws-node-a, namespace: kube-system, uid: aws-node-a, resourceVersion: '7', creationTimestamp: '2026-01-01T09:00:00Z',
    labels: {app: aws-node}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: aws-node, uid: aws-node, controller: true}]},
  spec: {containers: [{name: main, image: 'amazon-k8s-cni:1', resources: {requests: {cpu: 100m}}}], hostNetwork: true, nodeName: n1},
  status: {phase: Running, conditions: [{type: PodScheduled, status: 'True'}, {type: Ready, status: 'True'}]}}
--- {apiVersion: v1, kind: Pod, metadata: {name: aws-node-b, namespace: kube-system, uid: aws-node-b, resourceVersion: '7', creationTimestamp: '2026-01-01T09:00:00Z',
    labels: {app: aws-node}, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: aws-node, uid: aws-node, controller: true}]},
  spec: {containers: [{name: main, image: 'amazon-k8s-cni:1', resources: {requests: {cpu: 100m}}}], hostNetwork: true, nodeName: n2},
  status: {phase: Running, conditions: [{type: PodScheduled, status: 'True'}, {type: Ready, status: 'True'}]}}
--- {apiVersion: apps/v1, kind: Deployment, metadata: {name: shop, namespace: default, uid: shop, resourceVersion: '7'}, spec: {
    replicas: 2, selector: {matchLabels: {app: shop}}, template: {metadata: {labels: {app: shop}}, spec: {containers: [{name: main,
            image: 'app:1', resources: {requests: {cpu: 100m}}}]}}}, status: {replicas: 2, readyReplicas: 1, availableReplicas: 1,
    updatedReplicas: 2}}
--- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: shop-6d5f, namespace: default, uid: shop-6d5f, resourceVersion: '7',
    ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: shop, uid: shop, controller: true}], annotations: {deployment.kubernetes.io/revision: '1'}},
  spec: {replicas: 2, selector: {matchLabels: {app: shop, pod-template-hash: 6d5f}}, template: {metadata: {labels: {app: shop,
          pod-template-hash: 6d5f}}, spec: {containers: [{name: main, image: 'app:1', resources: {requests: {cpu: 100m}}}]}}},
  status: {replicas: 2, readyReplicas: 1, availableReplicas: 1}}
--- {apiVersion: v1, kind: Pod, metadata: {name: shop-6d5f-a, namespace: default, uid: shop-6d5f-a, resourceVersion: '7', creationTimestamp: '2026-01-01T09:00:00Z',
    labels: {app: shop, pod-template-hash: 6d5f}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: shop-6d5f,
        uid: shop-6d5f, controller: true}]}, spec: {containers: [{name: main, image: 'app:1', resources: {requests: {cpu: 100m}}}],
    nodeName: n1}, status: {phase: Running, conditions: [{type: PodScheduled, status: 'True'}, {type: Ready, status: 'True'}]}}
--- {apiVersion: v1, kind: Pod, metadata: {name: shop-6d5f-b, namespace: default, uid: shop-6d5f-b, resourceVersion: '7', creationTimestamp: '2026-01-01T09:00:00Z',
    labels: {app: shop, pod-template-hash: 6d5f}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: shop-6d5f,
        uid: shop-6d5f, controller: true}]}, spec: {containers: [{name: main, image: 'app:1', resources: {requests: {cpu: 100m}}}],
    nodeName: n2}, status: {phase: Pending, conditions: [{type: PodScheduled, status: 'True', lastTransitionTime: '2026-01-01T09:00:00Z'},
      {type: Ready, status: 'False', reason: ContainersNotReady}], containerStatuses: [{name: main, ready: false, restartCount: 0,
        state: {waiting: {reason: ContainerCreating}}}]}}
--- {apiVersion: v1, kind: Event, metadata: {name: shop-6d5f-b.failedcreatepodsandbox, namespace: default, uid: shop-6d5f-b.failedcreatepodsandbox,
    resourceVersion: '7'}, involvedObject: {apiVersion: v1, kind: Pod, name: shop-6d5f-b, namespace: default, uid: shop-6d5f-b},
  reason: FailedCreatePodSandBox, message: 'Failed to create pod sandbox: rpc error: code = Unknown desc = failed to setup
    network for sandbox "4be1c09a": plugin type="aws-cni" name="aws-cni" failed (add): add cmd: failed to assign an IP address
    to container', type: Warning, source: {component: kubelet}, count: 8, firstTimestamp: '2026-01-01T09:00:00Z', lastTimestamp: '2026-01-01T09:12:00Z'}
