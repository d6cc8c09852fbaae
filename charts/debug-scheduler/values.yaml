# False leaves out the scheduler, and so installs nothing unless history.enabled is set.
enabled: true

# Pods ask for this scheduler with spec.schedulerName. Give each release a different one.
schedulerName: debug-scheduler

# Give this scheduler the new pods of namespaces labelled debug-scheduler/adopt=<schedulerName>.
# The API server must serve MutatingAdmissionPolicy. While the scheduler is down, those pods stay Pending.
adoption:
  enabled: false

# No image is published: build the Dockerfile and put the result where your nodes can pull it.
image:
  repository: debug-scheduler
  tag: ""  # The chart's appVersion when empty.
  digest: ""  # sha256:..., used instead of the tag.
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Replaces the name of the release's objects, its Lease and its policy ConfigMap.
fullnameOverride: ""

# One replica leads and the others stand by. More than one needs leader election.
replicaCount: 2
leaderElection:
  enabled: true
  leaseDuration: 15s
  renewDeadline: 10s
  retryPeriod: 2s

# Whose rules decide, in quotes, such as "1.36". Empty follows the cluster's own version.
kubernetesVersion: ""
# The feature gates that the cluster's kube-scheduler is given, such as {DRADeviceTaints: true}.
featureGates: {}

# Weights of scoring plugins, from 0 (off) to 100, such as {ImageLocality: 3}.
weights: {}
# Pack pods onto few nodes: MostAllocated, with weight 5 unless weights.MostAllocated is set.
compact: false
# Any fields of a v1 KubeSchedulerConfiguration but leaderElection: profiles, extenders and so on.
# A profile with no schedulerName gets the one above.
config: {}

# Follow the ConfigMap <name>-policy, which `debug-scheduler config apply` writes and Helm does not manage.
livePolicy:
  enabled: true

# Your own plugins, in Python. They run with the scheduler's permissions.
plugins:
  # File name to source, as in --set-file 'plugins.files.mine\.py=mine.py'.
  files: {}
  # Files in a ConfigMap of yours, in the release's namespace. Restart the pods after changing it.
  existingConfigMap:
    name: ""
    files: []
  # Modules installed in an image derived from ours.
  modules: []

# Explain another scheduler's pods instead of scheduling: one replica, no Lease, read-only RBAC.
shadow:
  schedulerName: ""  # Such as default-scheduler. Empty turns shadow mode off.
  # never, labelled (pods with debug-scheduler/explain=true) or always. The last two may patch pods/status.
  annotate: never
  # Also ask the extenders in config. Real ones may write during filter: some assign GPUs to the pod there.
  callExtenders: false

# What is written on each pod. Every byte is stored in etcd and sent to everything that watches pods.
annotations:
  mode: auto  # auto (full if it fits fullKiB, else compact), full, compact or off.
  fullKiB: 64
  compactKiB: 12
  historyKiB: 64
  # The most that they may add to one node's pods together. Past 16 MiB in all, a kubelet cannot list its pods.
  nodeKiB: 6144
  # The most that they may hold in etcd at once, and may add to it in any ten minutes. etcd's default quota is 2 GiB.
  etcdMiB: 256
  # Where they name only the pod's own node: podSecurity (in namespaces that enforce the baseline or restricted
  # level), always or never. The namespace label debug-scheduler/show-all-nodes=true lifts it.
  hideOtherNodes: podSecurity

log:
  format: json
  level: info

# The web page, on the pod's loopback only: reach it with kubectl port-forward.
ui:
  enabled: true
  port: 10252

# Keep a history of the cluster, for the pods of any scheduler. It has its own Deployment, which only reads.
# Its page is on the pod's loopback, at ui.port: reach it with kubectl port-forward.
history:
  enabled: false
  keep: 7d
  maxSize: 1Gi
  persistence:
    size: 2Gi  # Leave room beyond maxSize. It must be a disk, since SQLite cannot share a file over NFS.
    storageClass: ""  # The cluster's default when empty.
    existingClaim: ""
  # For each of its two containers, the recorder and the page. Memory grows with the pods in the cluster.
  resources:
    requests:
      cpu: 50m
      memory: 128Mi
    limits:
      memory: 2Gi

metrics:
  port: 10251  # Also serves the probes.
  # These two need the Prometheus Operator. Its selectors may need labels, such as {release: prometheus}.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  prometheusRule:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"

networkPolicy:
  enabled: false
  # Peers that may reach the metrics port. When empty, the pods of the release's namespace.
  from: []
  # Egress rules. When empty, egress is not limited. They must allow the API server and any extenders.
  egress: []

rbac:
  create: true
serviceAccount:
  create: true
  name: ""  # The release's name when empty.
  annotations: {}

# Memory grows with the pods in the cluster. A CPU limit would slow scheduling and Lease renewal.
resources:
  requests:
    cpu: 250m
    memory: 256Mi
  limits:
    memory: 2Gi

# Lets one replica be evicted at a time. Made only when there are several.
podDisruptionBudget:
  enabled: true
# Not applied in shadow mode, which should displace nothing.
priorityClassName: system-cluster-critical

# These meet the restricted Pod Security level. Where the platform assigns IDs, set the two IDs to null.
podSecurityContext:
  runAsUser: 65532
  runAsGroup: 65532
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

podLabels: {}
podAnnotations: {}
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
# When empty, replicas prefer different nodes.
topologySpreadConstraints: []

# Further flags of `debug-scheduler run`, variables, and volumes, such as an extender's certificates.
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
