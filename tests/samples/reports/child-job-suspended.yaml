# Modelled on https://github.com/kubernetes-sigs/kueue/issues/7649
# Kueue suspends the Job of a JobSet that names no queue and has no Workload.
--- {apiVersion: v1, kind: Node, metadata: {name: n1, uid: 5b35000f-86af-556b-abb1-aa1a12568b04, resourceVersion: '4646', creationTimestamp: '2026-01-01T08:00:00Z',
    labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux}}, spec: {}, status: {allocatable: {cpu: '4', memory: 8Gi,
      pods: '110'}, conditions: [{type: Ready, status: 'True', reason: KubeletReady, lastTransitionTime: '2026-01-01T08:00:00Z'}],
    nodeInfo: {kubeletVersion: v1.34.1, containerRuntimeVersion: 'containerd://1.7.27'}}}
--- {apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: {name: train, namespace: lab, uid: e0fb9762-52c1-57fd-97d9-fb7cbe44ce48,
    resourceVersion: '4632', creationTimestamp: '2026-01-01T09:00:00Z'}, spec: {suspend: false, replicatedJobs: [{name: workers,
        replicas: 1, template: {spec: {template: {spec: {containers: [{name: main, image: 'app:1', resources: {requests: {
                        cpu: 100m, memory: 256Mi}}}], restartPolicy: Never}}}}}]}}
--- {apiVersion: batch/v1, kind: Job, metadata: {name: train-workers-0, namespace: lab, uid: e5022d3e-b71e-5533-b995-60684b2e5915,
    resourceVersion: '4639', creationTimestamp: '2026-01-01T09:00:00Z', labels: {jobset.sigs.k8s.io/jobset-name: train}, ownerReferences: [
      {apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, name: train, uid: e0fb9762-52c1-57fd-97d9-fb7cbe44ce48, controller: true}]},
  spec: {suspend: true, parallelism: 1, completions: 1, template: {metadata: {labels: {job-name: train-workers-0}}, spec: {
        containers: [{name: main, image: 'app:1', resources: {requests: {cpu: 100m, memory: 256Mi}}}], restartPolicy: Never}}},
  status: {conditions: [{type: Suspended, status: 'True', reason: JobSuspended, message: Job suspended, lastTransitionTime: '2026-01-01T09:00:00Z'}]}}
--- {apiVersion: v1, kind: Event, metadata: {name: train-workers-0.122d, namespace: lab, uid: 1f95ee26-34e3-5a71-904e-061feebf40a5,
    resourceVersion: '4660', creationTimestamp: '2026-01-01T09:00:00Z'}, involvedObject: {apiVersion: batch/v1, kind: Job,
    name: train-workers-0, namespace: lab, uid: e5022d3e-b71e-5533-b995-60684b2e5915}, reason: Suspended, message: Job suspended,
  type: Normal, source: {component: job-controller}, count: 9, firstTimestamp: '2026-01-01T09:00:00Z', lastTimestamp: '2026-01-01T09:20:00Z'}
--- {apiVersion: v1, kind: Event, metadata: {name: train-workers-0.123b, namespace: lab, uid: cf1de3a0-a0fd-5170-832c-a61c744ab1e1,
    resourceVersion: '4674', creationTimestamp: '2026-01-01T09:00:00Z'}, involvedObject: {apiVersion: batch/v1, kind: Job,
    name: train-workers-0, namespace: lab, uid: e5022d3e-b71e-5533-b995-60684b2e5915}, reason: Suspended, message: Kueue managed
    child job suspended, type: Normal, source: {component: batch/job-kueue-controller}, count: 9, firstTimestamp: '2026-01-01T09:00:00Z',
  lastTimestamp: '2026-01-01T09:20:00Z'}
