# Modelled on https://github.com/loft-sh/devpod-provider-kubernetes/issues/63
# A GPU pod must run beside a helper pod, which landed on a node without a GPU.
--- {apiVersion: v1, kind: Node, metadata: {name: n1, uid: 5b35000f-86af-556b-abb1-aa1a12568b04, resourceVersion: '1098', creationTimestamp: '2026-01-01T08:00:00Z',
    labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {}, status: {allocatable: {cpu: '4',
      memory: 16Gi, pods: '110', ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: 'True', reason: KubeletReady, lastHeartbeatTime: '2026-01-01T09:20:00Z',
        lastTransitionTime: '2026-01-01T08:00:00Z'}], nodeInfo: {operatingSystem: linux, architecture: amd64}}}
--- {apiVersion: v1, kind: Node, metadata: {name: n2, uid: 938eda51-0893-51ad-8e71-93ad4327703b, resourceVersion: '1105', creationTimestamp: '2026-01-01T08:00:00Z',
    labels: {kubernetes.io/hostname: n2, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {}, status: {allocatable: {cpu: '4',
      memory: 16Gi, pods: '110', ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: 'True', reason: KubeletReady, lastHeartbeatTime: '2026-01-01T09:20:00Z',
        lastTransitionTime: '2026-01-01T08:00:00Z'}], nodeInfo: {operatingSystem: linux, architecture: amd64}}}
--- {apiVersion: v1, kind: Node, metadata: {name: gpu1, uid: 12f8aece-c144-5db2-97f1-27675ca41fb9, resourceVersion: '1112', creationTimestamp: '2026-01-01T08:00:00Z',
    labels: {kubernetes.io/hostname: gpu1, kubernetes.io/os: linux, kubernetes.io/arch: amd64, nvidia.com/gpu.present: 'true'}}, spec: {},
  status: {allocatable: {cpu: '4', memory: 16Gi, pods: '110', ephemeral-storage: 80Gi, nvidia.com/gpu: '1'}, conditions: [{type: Ready,
        status: 'True', reason: KubeletReady, lastHeartbeatTime: '2026-01-01T09:20:00Z', lastTransitionTime: '2026-01-01T08:00:00Z'}],
    nodeInfo: {operatingSystem: linux, architecture: amd64}}}
--- {apiVersion: v1, kind: Pod, metadata: {name: helper, namespace: default, uid: b42dd28d-a4b3-5d06-81ba-88a99ed84013, resourceVersion: '1119',
    creationTimestamp: '2026-01-01T09:00:00Z', labels: {workspace: base}}, spec: {containers: [{name: main, image: 'example.org/app:1',
        resources: {}}], nodeName: n1}, status: {phase: Running, conditions: [{type: PodScheduled, status: 'True'}, {type: Ready, status: 'True'}]}}
--- {apiVersion: v1, kind: Pod, metadata: {name: studio, namespace: default, uid: 246dac26-6572-5c56-8b2b-b5c2cd345bb5, resourceVersion: '1126',
    creationTimestamp: '2026-01-01T09:00:00Z'}, spec: {containers: [{name: main, image: 'example.org/app:1', resources: {requests: {
            nvidia.com/gpu: '1'}, limits: {nvidia.com/gpu: '1'}}}], affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
          {labelSelector: {matchLabels: {workspace: base}}, topologyKey: kubernetes.io/hostname}]}}}, status: {phase: Pending, conditions: [
      {type: PodScheduled, status: 'False', reason: Unschedulable, message: '0/3 nodes are available: 1 node(s) didn''t match pod affinity
          rules, 2 Insufficient nvidia.com/gpu. preemption: 0/3 nodes are available: 3 Preemption is not helpful for scheduling.', lastTransitionTime: '2026-01-01T09:00:00Z'}]}}
--- {apiVersion: v1, kind: Event, metadata: {name: studio.466, namespace: default, uid: 78cdf999-b859-591a-be87-750d951cc18d, resourceVersion: '1133',
    creationTimestamp: '2026-01-01T09:00:00Z'}, involvedObject: {apiVersion: v1, kind: Pod, name: studio, namespace: default, uid: 246dac26-6572-5c56-8b2b-b5c2cd345bb5},
  reason: FailedScheduling, message: '0/3 nodes are available: 1 node(s) didn''t match pod affinity rules, 2 Insufficient nvidia.com/gpu.
    preemption: 0/3 nodes are available: 3 Preemption is not helpful for scheduling.', type: Warning, source: {component: default-scheduler},
  count: 5, firstTimestamp: '2026-01-01T09:00:00Z', lastTimestamp: '2026-01-01T09:20:00Z'}
