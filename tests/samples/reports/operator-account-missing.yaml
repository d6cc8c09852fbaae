# Modelled on https://github.com/zalando/postgres-operator/issues/661
# The operator did not create the pods' ServiceAccount in this namespace.
--- {apiVersion: v1, kind: Node, metadata: {name: n1, uid: 5b35000f-86af-556b-abb1-aa1a12568b04, resourceVersion: '4436', creationTimestamp: '2026-01-01T08:00:00Z',
    labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux}}, spec: {}, status: {allocatable: {cpu: '4', memory: 8Gi,
      pods: '110'}, conditions: [{type: Ready, status: 'True', reason: KubeletReady, lastTransitionTime: '2026-01-01T08:00:00Z'}],
    nodeInfo: {kubeletVersion: v1.34.1, containerRuntimeVersion: 'containerd://1.7.27'}}}
--- {apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: shop, uid: 730271ee-3386-5404-ab67-d63e3a08451d,
    resourceVersion: '4443', creationTimestamp: '2026-01-01T08:00:00Z'}}
--- {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: orders-db, namespace: shop, uid: a634433d-f154-5342-b2bd-c1612af19389,
    resourceVersion: '4429', creationTimestamp: '2026-01-01T08:00:00Z', generation: 1, labels: {app: orders-db}}, spec: {
    replicas: 1, selector: {matchLabels: {app: orders-db}}, template: {metadata: {labels: {app: orders-db}}, spec: {containers: [
          {name: main, image: 'app:1', resources: {requests: {cpu: 100m, memory: 256Mi}}}], serviceAccountName: db-pod}}},
  status: {observedGeneration: 1, replicas: 0, updatedReplicas: 0, readyReplicas: 0, availableReplicas: 0}}
--- {apiVersion: v1, kind: Event, metadata: {name: orders-db.1162, namespace: shop, uid: 083cb27e-9815-538f-8a3f-a530da5f2397,
    resourceVersion: '4457', creationTimestamp: '2026-01-01T09:00:00Z'}, involvedObject: {apiVersion: apps/v1, kind: StatefulSet,
    name: orders-db, namespace: shop, uid: a634433d-f154-5342-b2bd-c1612af19389}, reason: FailedCreate, message: 'create Pod
    orders-db-0 in StatefulSet orders-db failed error: pods "orders-db-0" is forbidden: error looking up service account shop/db-pod:
    serviceaccount "db-pod" not found', type: Warning, source: {component: statefulset-controller}, count: 9, firstTimestamp: '2026-01-01T09:00:00Z',
  lastTimestamp: '2026-01-01T09:20:00Z'}
