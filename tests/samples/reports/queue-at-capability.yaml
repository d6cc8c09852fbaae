# Modelled on https://github.com/volcano-sh/volcano/issues/3198
# A Volcano Job gets no pods, because another Job uses most of its Queue's capability.
--- {apiVersion: v1, kind: Node, metadata: {name: n1, uid: 5b35000f-86af-556b-abb1-aa1a12568b04, resourceVersion: '1539', creationTimestamp: '2026-01-01T08:00:00Z',
    labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {}, status: {allocatable: {cpu: '16',
      memory: 16Gi, pods: '110', ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: 'True', reason: KubeletReady, lastHeartbeatTime: '2026-01-01T09:20:00Z',
        lastTransitionTime: '2026-01-01T08:00:00Z'}], nodeInfo: {operatingSystem: linux, architecture: amd64}}}
--- {apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: lab, uid: a586a9c4-8b6b-56f6-aee3-c65a8c328129, resourceVersion: '1546',
    creationTimestamp: '2026-01-01T08:00:00Z'}, spec: {weight: 1, capability: {cpu: '4'}}, status: {state: Open, running: 1, pending: 1,
    allocated: {cpu: '3', pods: '1'}}}
--- {apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: first, namespace: default, uid: 6530cd69-f3ec-58ea-b461-83968110aba2,
    resourceVersion: '1518', creationTimestamp: '2026-01-01T09:00:00Z'}, spec: {schedulerName: volcano, queue: lab, minAvailable: 1,
    tasks: [{name: worker, replicas: 1, template: {spec: {containers: [{name: main, image: 'example.org/app:1', resources: {requests: {
                    cpu: '3'}}}], restartPolicy: Never}}}]}, status: {minAvailable: 1, state: {phase: Running}}}
--- {apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: first-1f, namespace: default, uid: a23e14e2-5d59-5a55-8ed6-cae45685f1f5,
    resourceVersion: '1553', creationTimestamp: '2026-01-01T09:00:00Z', ownerReferences: [{apiVersion: batch.volcano.sh/v1alpha1, kind: Job,
        name: first, uid: 6530cd69-f3ec-58ea-b461-83968110aba2, controller: true}]}, spec: {minMember: 1, queue: lab, minResources: {
      cpu: '3', pods: '1'}}, status: {phase: Running, running: 1}}
--- {apiVersion: v1, kind: Pod, metadata: {name: first-worker-0, namespace: default, uid: 7ddef9ee-0600-5ca2-861b-a8f02c4ce04c, resourceVersion: '1560',
    creationTimestamp: '2026-01-01T09:00:00Z', annotations: {scheduling.k8s.io/group-name: first-1f}, ownerReferences: [{apiVersion: batch.volcano.sh/v1alpha1,
        kind: Job, name: first, uid: 6530cd69-f3ec-58ea-b461-83968110aba2, controller: true}]}, spec: {containers: [{name: main, image: 'example.org/app:1',
        resources: {requests: {cpu: '3'}}}], restartPolicy: Never, schedulerName: volcano, nodeName: n1}, status: {phase: Running, conditions: [
      {type: PodScheduled, status: 'True'}, {type: Ready, status: 'True'}]}}
--- {apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: second, namespace: default, uid: f2f40bf8-c956-5404-894b-d6dd269fcb04,
    resourceVersion: '1525', creationTimestamp: '2026-01-01T09:00:00Z'}, spec: {schedulerName: volcano, queue: lab, minAvailable: 1,
    tasks: [{name: worker, replicas: 1, template: {spec: {containers: [{name: main, image: 'example.org/app:1', resources: {requests: {
                    cpu: '3'}}}], restartPolicy: Never}}}]}, status: {minAvailable: 1, state: {phase: Pending}}}
--- {apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: second-1f, namespace: default, uid: dfb4d103-c63a-5fc1-92d5-61b192a51e38,
    resourceVersion: '1532', creationTimestamp: '2026-01-01T09:00:00Z', ownerReferences: [{apiVersion: batch.volcano.sh/v1alpha1, kind: Job,
        name: second, uid: f2f40bf8-c956-5404-894b-d6dd269fcb04, controller: true}]}, spec: {minMember: 1, queue: lab, minResources: {
      cpu: '3', pods: '1'}}, status: {phase: Pending, conditions: [{type: Unschedulable, status: 'True', reason: NotEnoughResources,
        message: '1/0 tasks in gang unschedulable: pod group is not ready, 1 minAvailable', lastTransitionTime: '2026-01-01T09:20:00Z'}]}}
--- {apiVersion: v1, kind: Event, metadata: {name: second-1f.618, namespace: default, uid: 1bed71e4-b830-5f76-a5d0-3ad8aa649a8b, resourceVersion: '1567',
    creationTimestamp: '2026-01-01T09:00:00Z'}, involvedObject: {apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, name: second-1f,
    namespace: default, uid: dfb4d103-c63a-5fc1-92d5-61b192a51e38}, reason: Unschedulable, message: queue resource quota insufficient,
  type: Normal, source: {component: volcano}, count: 5, firstTimestamp: '2026-01-01T09:00:00Z', lastTimestamp: '2026-01-01T09:20:00Z'}
--- {apiVersion: v1, kind: Event, metadata: {name: second-1f.61f, namespace: default, uid: 7ad2bf82-d3d6-5d5a-a585-fd9c364fa89a, resourceVersion: '1574',
    creationTimestamp: '2026-01-01T09:00:00Z'}, involvedObject: {apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, name: second-1f,
    namespace: default, uid: dfb4d103-c63a-5fc1-92d5-61b192a51e38}, reason: Unschedulable, message: '1/0 tasks in gang unschedulable:
    pod group is not ready, 1 minAvailable', type: Warning, source: {component: volcano}, count: 5, firstTimestamp: '2026-01-01T09:00:00Z',
  lastTimestamp: '2026-01-01T09:20:00Z'}
--- {apiVersion: v1, kind: Event, metadata: {name: second.626, namespace: default, uid: f97ba86a-5e92-5378-85db-c4a2635fc235, resourceVersion: '1581',
    creationTimestamp: '2026-01-01T09:00:00Z'}, involvedObject: {apiVersion: batch.volcano.sh/v1alpha1, kind: Job, name: second, namespace: default,
    uid: f2f40bf8-c956-5404-894b-d6dd269fcb04}, reason: PodGroupPending, message: 'PodGroup default:second unschedule,reason: 1/0 tasks
    in gang unschedulable: pod group is not ready, 1 minAvailable', type: Warning, source: {component: vc-controller-manager}, count: 5,
  firstTimestamp: '2026-01-01T09:00:00Z', lastTimestamp: '2026-01-01T09:20:00Z'}
