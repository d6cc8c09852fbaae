# Generated from charts/debug-scheduler by `make manifests`. Do not edit.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: debug-scheduler
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: debug-scheduler
    app.kubernetes.io/instance: "debug-scheduler"
    app.kubernetes.io/version: "0.2.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: debug-scheduler
      app.kubernetes.io/instance: "debug-scheduler"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "debug-scheduler"
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: debug-scheduler
    app.kubernetes.io/instance: "debug-scheduler"
    app.kubernetes.io/version: "0.2.0"
automountServiceAccountToken: false
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: debug-scheduler
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: debug-scheduler
    app.kubernetes.io/instance: "debug-scheduler"
    app.kubernetes.io/version: "0.2.0"
data:
  config.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    leaderElection:
      leaderElect: true
      leaseDuration: 15s
      renewDeadline: 10s
      resourceName: debug-scheduler
      resourceNamespace: kube-system
      retryPeriod: 2s
    profiles:
    - schedulerName: debug-scheduler
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: debug-scheduler:kube-system
  labels:
    app.kubernetes.io/name: debug-scheduler
    app.kubernetes.io/instance: "debug-scheduler"
    app.kubernetes.io/version: "0.2.0"
rules:
  - apiGroups: [""]
    resources:
      - namespaces
      - nodes
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - replicationcontrollers
      - services
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, devicetaintrules, resourceclaims, resourceslices]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io, scheduling.x-k8s.io]
    resources: [podgroups]
    verbs: [list, watch]
  # Annotations, conditions and nominations.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods/binding]
    verbs: [create]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  # DefaultPreemption.
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete]
  # VolumeBinding.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [patch]
  # DynamicResources.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [create, delete, get, patch, update]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/binding, resourceclaims/status]
    verbs: [patch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: debug-scheduler:kube-system
  labels:
    app.kubernetes.io/name: debug-scheduler
    app.kubernetes.io/instance: "debug-scheduler"
    app.kubernetes.io/version: "0.2.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: debug-scheduler:kube-system
subjects:
  - kind: ServiceAccount
    name: "debug-scheduler"
    namespace: "kube-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: debug-scheduler
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: debug-scheduler
    app.kubernetes.io/instance: "debug-scheduler"
    app.kubernetes.io/version: "0.2.0"
rules:
  # RBAC cannot limit a create by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [debug-scheduler]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [debug-scheduler-policy]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: debug-scheduler
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: debug-scheduler
    app.kubernetes.io/instance: "debug-scheduler"
    app.kubernetes.io/version: "0.2.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: debug-scheduler
subjects:
  - kind: ServiceAccount
    name: "debug-scheduler"
    namespace: "kube-system"
---
apiVersion: v1
kind: Service
metadata:
  name: debug-scheduler
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: debug-scheduler
    app.kubernetes.io/instance: "debug-scheduler"
    app.kubernetes.io/version: "0.2.0"
spec:
  selector:
    app.kubernetes.io/name: debug-scheduler
    app.kubernetes.io/instance: "debug-scheduler"
  ports:
    - name: metrics
      port: 10251
      targetPort: metrics
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: debug-scheduler
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: debug-scheduler
    app.kubernetes.io/instance: "debug-scheduler"
    app.kubernetes.io/version: "0.2.0"
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: debug-scheduler
      app.kubernetes.io/instance: "debug-scheduler"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: debug-scheduler
        app.kubernetes.io/name: debug-scheduler
        app.kubernetes.io/version: 0.2.0
      annotations:
        checksum/config: "a637a3d5024cf1c118343e001da28356046e4ae439b41f80de5af0e02cf82625"
    spec:
      schedulerName: default-scheduler
      serviceAccountName: "debug-scheduler"
      automountServiceAccountToken: true
      enableServiceLinks: false
      priorityClassName: "system-cluster-critical"
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: scheduler
          image: "debug-scheduler:0.2.0"
          imagePullPolicy: IfNotPresent
          args:
            - run
            - --config=/etc/debug-scheduler/config/config.yaml
            - --listen=:10251
            - --annotations=auto
            - --full-kib=64
            - --compact-kib=12
            - --history-kib=64
            - --log-format=json
            - --log-level=info
            - --ui-listen=127.0.0.1:10252
            - --policy-configmap=kube-system/debug-scheduler-policy
          ports:
            - name: metrics
              containerPort: 10251
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            limits:
              memory: 2Gi
            requests:
              cpu: 250m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: config, mountPath: /etc/debug-scheduler/config, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap:
            name: debug-scheduler
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: debug-scheduler
              app.kubernetes.io/instance: "debug-scheduler"
      nodeSelector:
        kubernetes.io/os: linux
