# Modelled on https://github.com/NVIDIA/k8s-device-plugin/issues/1934
# The device plugin needs a node label, and the DaemonSet that sets the label tolerates another value of the GPU node's taint.
--- {apiVersion: v1, kind: Node, metadata: {name: sys1, uid: sys1, resourceVersion: '7', labels: {kubernetes.io/hostname: sys1,
      kubernetes.io/os: linux, kubernetes.io/arch: amd64, feature.node.kubernetes.io/kernel-version.major: '6', node.kubernetes.io/instance-type: m5.xlarge}},
  status: {allocatable: {cpu: '4', memory: 16Gi, pods: '58'}, conditions: [{type: Ready, status: 'True'}]}}
--- {apiVersion: v1, kind: Node, metadata: {name: gpu1, uid: gpu1, resourceVersion: '7', labels: {kubernetes.io/hostname: gpu1,
      kubernetes.io/os: linux, kubernetes.io/arch: amd64, node.kubernetes.io/instance-type: g5.xlarge}}, spec: {taints: [
      {key: nvidia.com/gpu, value: 'true', effect: NoSchedule}]}, status: {allocatable: {cpu: '4', memory: 16Gi, pods: '58'},
    conditions: [{type: Ready, status: 'True'}]}}
--- {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: nvidia-device-plugin, namespace: kube-system, uid: nvidia-device-plugin,
    resourceVersion: '7'}, spec: {selector: {matchLabels: {app: nvidia-device-plugin}}, template: {metadata: {labels: {app: nvidia-device-plugin}},
      spec: {containers: [{name: main, image: 'k8s-device-plugin:1', resources: {requests: {cpu: 100m}}}], tolerations: [
          {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}], affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {
              nodeSelectorTerms: [{matchExpressions: [{key: feature.node.kubernetes.io/pci-10de.present, operator: In, values: [
                        'true']}]}, {matchExpressions: [{key: nvidia.com/gpu.present, operator: In, values: ['true']}]}]}}},
        volumes: [{name: sockets, hostPath: {path: /var/lib/kubelet/device-plugins}}]}}}, status: {desiredNumberScheduled: 0,
    currentNumberScheduled: 0, numberReady: 0, numberAvailable: 0, updatedNumberScheduled: 0, numberMisscheduled: 0}}
--- {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: node-feature-discovery-worker, namespace: kube-system, uid: node-feature-discovery-worker,
    resourceVersion: '7'}, spec: {selector: {matchLabels: {app: node-feature-discovery-worker}}, template: {metadata: {labels: {
          app: node-feature-discovery-worker}}, spec: {containers: [{name: main, image: 'node-feature-discovery:1', resources: {
              requests: {cpu: 100m}}}], tolerations: [{key: nvidia.com/gpu, operator: Equal, value: present, effect: NoSchedule}]}}},
  status: {desiredNumberScheduled: 1, currentNumberScheduled: 1, numberReady: 1, numberAvailable: 1, updatedNumberScheduled: 1,
    numberMisscheduled: 0}}
--- {apiVersion: v1, kind: Pod, metadata: {name: node-feature-discovery-worker-a, namespace: kube-system, uid: node-feature-discovery-worker-a,
    resourceVersion: '7', creationTimestamp: '2026-01-01T09:00:00Z', labels: {app: node-feature-discovery-worker}, ownerReferences: [
      {apiVersion: apps/v1, kind: DaemonSet, name: node-feature-discovery-worker, uid: node-feature-discovery-worker, controller: true}]},
  spec: {containers: [{name: main, image: 'node-feature-discovery:1', resources: {requests: {cpu: 100m}}}], tolerations: [
      {key: nvidia.com/gpu, operator: Equal, value: present, effect: NoSchedule}], nodeName: sys1}, status: {phase: Running,
    conditions: [{type: PodScheduled, status: 'True'}, {type: Ready, status: 'True'}]}}
--- {apiVersion: apps/v1, kind: Deployment, metadata: {name: infer, namespace: default, uid: infer, resourceVersion: '7'}, spec: {
    replicas: 1, selector: {matchLabels: {app: infer}}, template: {metadata: {labels: {app: infer}}, spec: {containers: [
          {name: main, image: 'app:1', resources: {requests: {nvidia.com/gpu: '1'}, limits: {nvidia.com/gpu: '1'}}}], tolerations: [
          {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]}}}, status: {replicas: 1, readyReplicas: 0, availableReplicas: 0,
    updatedReplicas: 1}}
--- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: infer-6d5f, namespace: default, uid: infer-6d5f, resourceVersion: '7',
    ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: infer, uid: infer, controller: true}], annotations: {
      deployment.kubernetes.io/revision: '1'}}, spec: {replicas: 1, selector: {matchLabels: {app: infer, pod-template-hash: 6d5f}},
    template: {metadata: {labels: {app: infer, pod-template-hash: 6d5f}}, spec: {containers: [{name: main, image: 'app:1',
            resources: {requests: {nvidia.com/gpu: '1'}, limits: {nvidia.com/gpu: '1'}}}], tolerations: [{key: nvidia.com/gpu,
            operator: Exists, effect: NoSchedule}]}}}, status: {replicas: 1, readyReplicas: 0, availableReplicas: 0}}
--- {apiVersion: v1, kind: Pod, metadata: {name: infer-6d5f-a, namespace: default, uid: infer-6d5f-a, resourceVersion: '7', creationTimestamp: '2026-01-01T09:00:00Z',
    labels: {app: infer, pod-template-hash: 6d5f}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: infer-6d5f,
        uid: infer-6d5f, controller: true}]}, spec: {containers: [{name: main, image: 'app:1', resources: {requests: {nvidia.com/gpu: '1'},
          limits: {nvidia.com/gpu: '1'}}}], tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]}, status: {
    phase: Pending, conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: '0/2 nodes are available:
          2 Insufficient nvidia.com/gpu. preemption: 0/2 nodes are available: 2 Preemption is not helpful for scheduling.',
        lastTransitionTime: '2026-01-01T09:00:00Z'}]}}
