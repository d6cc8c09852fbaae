# Modelled on https://github.com/kubernetes-sigs/kueue/issues/3158
# A Job does not tolerate the taint of the only ResourceFlavor that has quota for it.
--- {apiVersion: v1, kind: Node, metadata: {name: n1, uid: n1, resourceVersion: '7', labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux,
      kubernetes.io/arch: amd64, size: large}}, spec: {taints: [{key: reserved, value: audio, effect: NoSchedule}]}, status: {
    allocatable: {cpu: '4', memory: 16Gi, pods: '58'}, conditions: [{type: Ready, status: 'True'}]}}
--- {apiVersion: v1, kind: Node, metadata: {name: n2, uid: n2, resourceVersion: '7', labels: {kubernetes.io/hostname: n2, kubernetes.io/os: linux,
      kubernetes.io/arch: amd64, size: small}}, status: {allocatable: {cpu: '4', memory: 16Gi, pods: '58'}, conditions: [
      {type: Ready, status: 'True'}]}}
--- {apiVersion: kueue.x-k8s.io/v1beta1, kind: ResourceFlavor, metadata: {name: large, uid: large, resourceVersion: '7'}, spec: {
    nodeLabels: {size: large}, nodeTaints: [{key: reserved, value: audio, effect: NoSchedule}]}}
--- {apiVersion: kueue.x-k8s.io/v1beta1, kind: ResourceFlavor, metadata: {name: small, uid: small, resourceVersion: '7'}, spec: {
    nodeLabels: {size: small}}}
--- {apiVersion: kueue.x-k8s.io/v1beta1, kind: ClusterQueue, metadata: {name: lab, uid: lab, resourceVersion: '7'}, spec: {namespaceSelector: {},
    resourceGroups: [{coveredResources: [cpu], flavors: [{name: large, resources: [{name: cpu, nominalQuota: '4'}]}, {name: small,
            resources: [{name: cpu, nominalQuota: '0'}]}]}]}, status: {pendingWorkloads: 1, admittedWorkloads: 0, conditions: [
      {type: Active, status: 'True', reason: Ready, message: Can admit new workloads, lastTransitionTime: '2026-01-01T09:00:00Z'}]}}
--- {apiVersion: kueue.x-k8s.io/v1beta1, kind: LocalQueue, metadata: {name: lab, namespace: default, uid: lab, resourceVersion: '7'},
  spec: {clusterQueue: lab}}
--- {apiVersion: batch/v1, kind: Job, metadata: {name: encode, namespace: default, uid: encode, resourceVersion: '7', creationTimestamp: '2026-01-01T09:00:00Z',
    labels: {kueue.x-k8s.io/queue-name: lab}}, spec: {suspend: true, parallelism: 1, completions: 1, template: {spec: {containers: [
          {name: main, image: 'app:1', resources: {requests: {cpu: '1'}}}], restartPolicy: Never}}}, status: {conditions: [
      {type: Suspended, status: 'True', reason: JobSuspended, message: Job suspended, lastTransitionTime: '2026-01-01T09:00:00Z'}]}}
--- {apiVersion: kueue.x-k8s.io/v1beta1, kind: Workload, metadata: {name: job-encode-3fa1c, namespace: default, uid: job-encode-3fa1c,
    resourceVersion: '7', ownerReferences: [{apiVersion: batch/v1, kind: Job, name: encode, uid: encode, controller: true}],
    creationTimestamp: '2026-01-01T09:00:00Z'}, spec: {active: true, queueName: lab, podSets: [{name: main, count: 1, template: {
          spec: {containers: [{name: main, image: 'app:1', resources: {requests: {cpu: '1'}}}], restartPolicy: Never}}}]},
  status: {conditions: [{type: QuotaReserved, status: 'False', reason: Pending, message: 'couldn''t assign flavors to pod
          set main: insufficient quota for cpu in flavor small, request > maximum capacity (1 > 0), untolerated taint {reserved
          audio NoSchedule <nil>} in flavor large', lastTransitionTime: '2026-01-01T09:00:00Z'}]}}
