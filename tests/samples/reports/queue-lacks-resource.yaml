# Modelled on https://github.com/kubernetes-sigs/kueue/issues/4848
# A LimitRange adds a request for ephemeral-storage, which the ClusterQueue does not cover.
--- {apiVersion: v1, kind: Node, metadata: {name: n1, uid: 5b35000f-86af-556b-abb1-aa1a12568b04, resourceVersion: '1203', creationTimestamp: '2026-01-01T08:00:00Z',
    labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {}, status: {allocatable: {cpu: '4',
      memory: 16Gi, pods: '110', ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: 'True', reason: KubeletReady, lastHeartbeatTime: '2026-01-01T09:20:00Z',
        lastTransitionTime: '2026-01-01T08:00:00Z'}], nodeInfo: {operatingSystem: linux, architecture: amd64}}}
--- {apiVersion: v1, kind: LimitRange, metadata: {name: defaults, namespace: default, uid: d5ac2707-b853-50d6-a9cc-58e8ed82d1be, resourceVersion: '1210',
    creationTimestamp: '2026-01-01T09:00:00Z'}, spec: {limits: [{type: Container, default: {ephemeral-storage: 200Mi}, defaultRequest: {
          ephemeral-storage: 200Mi}}]}}
--- {apiVersion: kueue.x-k8s.io/v1beta1, kind: ResourceFlavor, metadata: {name: plain, uid: 5eba890e-ded5-548e-ad50-23ca66c9b2ab, resourceVersion: '1217',
    creationTimestamp: '2026-01-01T09:00:00Z'}, spec: {}}
--- {apiVersion: kueue.x-k8s.io/v1beta1, kind: ClusterQueue, metadata: {name: shared, uid: f683e4f7-740c-5455-a055-9dbb01eeee7d, resourceVersion: '1224',
    creationTimestamp: '2026-01-01T09:00:00Z'}, spec: {namespaceSelector: {}, resourceGroups: [{coveredResources: [cpu, memory], flavors: [
          {name: plain, resources: [{name: cpu, nominalQuota: '4'}, {name: memory, nominalQuota: 16Gi}]}]}]}, status: {conditions: [
      {type: Active, status: 'True', reason: Ready}], pendingWorkloads: 1, admittedWorkloads: 0}}
--- {apiVersion: kueue.x-k8s.io/v1beta1, kind: LocalQueue, metadata: {name: team, namespace: default, uid: bb241a96-5742-5bb7-bde7-fc1861011fff,
    resourceVersion: '1231', creationTimestamp: '2026-01-01T09:00:00Z'}, spec: {clusterQueue: shared}, status: {conditions: [{type: Active,
        status: 'True', reason: Ready}], pendingWorkloads: 1, admittedWorkloads: 0}}
--- {apiVersion: batch/v1, kind: Job, metadata: {name: report, namespace: default, uid: 0551aecb-3153-5826-877a-fa0b8da13bfa, resourceVersion: '1189',
    creationTimestamp: '2026-01-01T09:00:00Z', labels: {kueue.x-k8s.io/queue-name: team}}, spec: {suspend: true, parallelism: 1, completions: 1,
    template: {spec: {containers: [{name: main, image: 'example.org/app:1', resources: {requests: {cpu: '1', memory: 1Gi}}}], restartPolicy: Never}}},
  status: {conditions: [{type: Suspended, status: 'True', reason: JobSuspended, message: Job suspended}]}}
--- {apiVersion: kueue.x-k8s.io/v1beta1, kind: Workload, metadata: {name: job-report-1a2b3, namespace: default, uid: c2fa5450-0f53-5820-9507-8270f5378864,
    resourceVersion: '1196', creationTimestamp: '2026-01-01T09:00:00Z', ownerReferences: [{apiVersion: batch/v1, kind: Job, name: report,
        uid: 0551aecb-3153-5826-877a-fa0b8da13bfa, controller: true}]}, spec: {active: true, queueName: team, podSets: [{name: main,
        count: 1, template: {spec: {containers: [{name: main, image: 'example.org/app:1', resources: {requests: {cpu: '1', memory: 1Gi}}}],
            restartPolicy: Never}}}]}, status: {conditions: [{type: QuotaReserved, status: 'False', reason: Pending, message: 'couldn''t
          assign flavors to pod set main: resource ephemeral-storage unavailable in ClusterQueue', lastTransitionTime: '2026-01-01T09:00:00Z'}]}}
--- {apiVersion: v1, kind: Event, metadata: {name: report.4cf, namespace: default, uid: 4aa95765-3400-5e7a-ab03-1864a26e4bc3, resourceVersion: '1238',
    creationTimestamp: '2026-01-01T09:00:00Z'}, involvedObject: {apiVersion: batch/v1, kind: Job, name: report, namespace: default,
    uid: 0551aecb-3153-5826-877a-fa0b8da13bfa}, reason: Suspended, message: Job suspended, type: Normal, source: {component: job-controller},
  count: 5, firstTimestamp: '2026-01-01T09:00:00Z', lastTimestamp: '2026-01-01T09:20:00Z'}
--- {apiVersion: v1, kind: Event, metadata: {name: job-report-1a2b3.4d6, namespace: default, uid: 1340bb10-5c7e-5f46-be8a-4eac1deb8f67,
    resourceVersion: '1245', creationTimestamp: '2026-01-01T09:00:00Z'}, involvedObject: {apiVersion: kueue.x-k8s.io/v1beta1, kind: Workload,
    name: job-report-1a2b3, namespace: default, uid: c2fa5450-0f53-5820-9507-8270f5378864}, reason: Pending, message: 'couldn''t assign
    flavors to pod set main: resource ephemeral-storage unavailable in ClusterQueue', type: Warning, source: {component: kueue-admission},
  count: 5, firstTimestamp: '2026-01-01T09:00:00Z', lastTimestamp: '2026-01-01T09:20:00Z'}
