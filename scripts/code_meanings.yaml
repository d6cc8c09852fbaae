# What each code means, for docs/reference/reason-codes.md. The generator finds the codes in the source, and
# fails unless this file has exactly those.
Causes:
  AdmissionCheck: Kueue has reserved quota for the workload, and one of its admission checks has not passed.
  AlreadyExists: A Helm hook of an earlier release is still there, and its delete policy does not remove it.
  AutoscalerRefuses: The autoscaler said in an Event that it will add no node for the pod.
  BadSchedule: The CronJob's schedule or time zone is not valid.
  BehindInQueue: The workload has quota in Kueue, but waits behind another in a StrictFIFO queue.
  BudgetBlocks: A PodDisruptionBudget does not allow the pod to be evicted.
  BudgetsOverlap: Two PodDisruptionBudgets select the pod, so Kubernetes never evicts it.
  ClaimNeedsScheduler: The pod's claim waits for a scheduler to choose a node, but `nodeName` bypasses the scheduler.
  ContainerConfig: The kubelet cannot create a container, or the container's postStart hook fails.
  CrashLoop: A container keeps exiting, or keeps running out of memory.
  DevicesNotPrepared: The device driver on the node cannot prepare the pod's devices.
  DriverMissing: A node has an accelerator, but does not report the extended resource that the pod requests.
  DriverNotOnNode: The CSI driver of the pod's volume is not registered on the node.
  EarlierPodNotReady: The StatefulSet creates no more pods until an earlier one has a node.
  EmptyNodeGroup: A node group has no nodes, so cluster-autoscaler has to guess what a new one would be like.
  Error: The pod's attempts end in an error, and no more specific cause was found.
  Evicted: The kubelet evicted the pod, for example because the node ran short of memory or disk.
  EvictedByAPI: The pod was evicted through the eviction API, as by a drain, an autoscaler or a descheduler.
  EvictedByDeviceTaint: The pod was evicted because one of its devices has a NoExecute taint.
  EvictedByTaint: The pod was evicted because its node has a NoExecute taint.
  ExceedsQuota: The workload asks for more than its Kueue queue could ever give it.
  Failed: The pod ran and failed. Scheduling was not the problem.
  FailedAttachVolume: The pod's volume cannot be attached to the node.
  FailedCreate: The API server refuses the pod, for a reason that has no code of its own.
  FailedMount: The node cannot mount one of the pod's volumes.
  FieldConflict: Server-side apply refuses the manifest, because another manager owns some of its fields.
  Finished: The pod ran to completion.
  GroupIncomplete: The pod's group has fewer pods that can be scheduled than its minimum.
  GroupWaits: The pod's group cannot be placed whole, and no more specific cause was found.
  ImagePull: The node cannot get a container's image.
  Immutable: The change touches a field that cannot be changed in an existing object.
  Incomplete: The workload's controller stops before it finishes, and the input does not show why.
  Invalid: The API server refuses the manifest as invalid.
  InvalidPod: The API server refuses the pod, because its template is invalid.
  JobFails: The Job fails for good if it loses a running pod.
  KubeletSilent: The pod has a node, but that node's kubelet has not reported on it.
  LimitRange: A LimitRange of the namespace refuses the pod or its claim.
  MissingConfig: A ConfigMap, a Secret or a key that the pod uses does not exist.
  MultiAttach: The pod's volume is still attached to another node.
  NamespaceTerminating: The namespace is being deleted.
  NetworkSetup: The network plugin cannot set up the pod's network.
  NoFlavor: No ResourceFlavor of the Kueue queue suits the pods' node selector and tolerations.
  NoNamespace: The namespace does not exist.
  NoNodeSelected: The DaemonSet runs nowhere, because it selects no node.
  NoNodeTolerated: The DaemonSet runs nowhere, because every node that it selects has a taint that it does not tolerate.
  NoNodeTypeFits: The autoscaler adds no node, because no type of node in its pools is large enough.
  NoNodes: The cluster has no nodes.
  NoPodAddress: The network plugin has no IP address left for the pod.
  NoPodGroup: The pod names a group that does not exist, and the scheduler waits for it.
  NoPods: The workload's controller has created no pod, and the input does not show why.
  NoPoolMatches: The autoscaler adds no node, because none of its pools has a label that the pod selects.
  NoPriorityClass: The pod's PriorityClass does not exist.
  NoQueue: The workload names a Kueue or Volcano queue that does not exist.
  NoRuntimeClass: The pod's RuntimeClass does not exist.
  NoRuntimeHandler: The node's container runtime lacks the handler that the pod's RuntimeClass names.
  NoScheduler: Nothing shows that the scheduler which the pod names is running.
  NoSchedulerInvolved: The pod has a node that no scheduler chose, for example because its author set `nodeName`.
  NoServiceAccount: The pod's ServiceAccount does not exist, or does not exist yet.
  NodeComing: The pod fits no node that exists, and an autoscaler can add one.
  NodeGone: The pod's node no longer exists, or is marked as out of service.
  NodeInDoubt: The input does not show whether an autoscaler will add a node for the pod.
  NodeLate: Karpenter launched a machine some time ago, and it has not joined the cluster yet.
  NodeLaunchFailed: The cloud could not launch the machine that Karpenter asked for.
  NodeNotInitialized: A node that Karpenter added joined the cluster, but never finished starting.
  NodeNotReady: The pod's node is not Ready.
  NodeNotRegistered: Karpenter launched a machine, and it never joined the cluster.
  NodeOverdue: An autoscaler could add a node for the pod, but has not done so in the usual time.
  NodeUnreachable: The workload waits for a pod on an unreachable node.
  NotCreated: The controller has not created a pod that it should have, and the input does not show why.
  NotEvicted: A pod on a lost node is replaced late, or not at all.
  NotInRelease: The object already exists, and does not belong to this Helm release.
  NotReady: The workload waits for one of its pods, which is not ready.
  NotServed: The cluster does not serve this kind in this API version.
  NotStarted: The pod has had a node for longer than a start usually takes, and has not started.
  Pending: The pod has no node, and no more specific cause was found.
  PodSecurity: The pod does not meet the Pod Security level that its namespace enforces.
  PolicyDenied: An admission policy or webhook denies the pod.
  PoolClosed: The autoscaler adds no node, because the pool that suits the pod is not ready or has a fixed size.
  PoolLimit: The autoscaler adds no node, because the pool that suits the pod has reached its limit.
  PoolRequirement: The autoscaler adds no node, because a new node would not meet one of the pod's rules.
  PoolTaint: The autoscaler adds no node, because the pod does not tolerate a taint of the pool.
  Preempted: A scheduler removed the pod to make room for one of higher priority.
  ProvisioningFailed: The provisioner reported an error for the pod's volume claim.
  QueueClosed: The ClusterQueue's `namespaceSelector` does not select the workload's namespace.
  QueueInactive: The workload's queue is not active.
  QueueStopped: The workload's LocalQueue has a `stopPolicy` that stops it.
  Queued: Kueue or Volcano holds the workload, for a reason that has no code of its own.
  QuotaExceeded: A ResourceQuota has no room for the pod or its claim.
  QuotaNeedsResources: A ResourceQuota requires a request or a limit that a container does not set.
  QuotaScope: The pod needs a ResourceQuota with a matching scope, and its namespace has none.
  QuotaUnknown: The API server refuses the pod, because the usage of a ResourceQuota has not been calculated.
  Rejected: The node's kubelet rejected the pod after it was placed there.
  RemovedApi: The manifest uses an API version that Kubernetes has removed.
  RolloutDeadlock: The new pods cannot be placed until an old one leaves, and the old ones stay until a new one is ready.
  RolloutStalled: The rollout's new pods do not become ready.
  SandboxFailed: The node cannot create the pod's sandbox or its cgroup.
  ScaledDown: The pod is gone, and its StatefulSet no longer has a replica of that number.
  SchedulerDown: The scheduler that the pod names seems to be down.
  SchedulerError: The scheduler met an error while it tried the pod.
  SchedulerSilent: The scheduler runs, but has not answered for this pod.
  SecurityContextConstraints: No OpenShift SecurityContextConstraint of the pod's ServiceAccount allows the pod.
  SelectedNodeGone: The pod's claim is to be provisioned for a node that no longer exists.
  SelectorMismatch: The DaemonSet misses nodes, because its selector and their label differ in upper and lower case.
  StallsEarlier: A pod of the given files already finds no node before the drain or the outage.
  Starting: The pod has a node, and is starting.
  StuckTerminating: The pod should be gone, but its node or a finalizer holds it.
  Terminating: The pod is being deleted.
  TolerationMismatch: The DaemonSet misses nodes, because its toleration is almost, but not exactly, their taint.
  TurnedDown: The pod fits a node, and a plugin then rejects it, as at Reserve or Permit.
  UncoveredResource: The workload requests a resource for which its ClusterQueue has no quota.
  Unschedulable: No node accepts the pod, and no one filter explains that.
  UnservedApi: The manifest uses an API version that the cluster's Kubernetes does not serve yet.
  VictimStuck: The pod preempted another, which is stuck terminating.
  WaitingForDevice: The pod's devices are allocated, and their driver has not made them ready.
  WaitingForProvisioner: The pod waits for a provisioner to create its volume.
  WaitsForQuota: The workload waits in Kueue or Volcano until others free their quota.
  WebhookDown: The API server refuses the pod, because it cannot reach an admission webhook.
  WorkloadInactive: Kueue will not admit the workload, because its Workload is deactivated.
  WrongPlatform: A container's image is not built for the node's architecture or operating system.
History:
  Deleted: The pod was deleted before it finished.
  Failed: The pod ran and failed.
  Finished: The pod ran to completion.
  Nominated: The pod was nominated for a node that could not take it yet.
  NotRecorded: The pod waited, and the history does not hold the cause.
  Queued: Kueue had not admitted the workload.
  SchedulerError: The pod's scheduler met an error.
  SchedulingGated: The pod had a scheduling gate.
  Untried: The pod's scheduler had not answered yet.
Where counting stops:
  Gated: The next pod is held before it is tried, as by a scheduling gate.
  NoLimit: The autoscaler's pool has no limit, so only the cloud's quota and capacity would stop it.
  NodeInDoubt: The input does not show whether an autoscaler will add a node for the next pod.
  Unschedulable: No node accepts the next pod.
Why a node must stay:
  Annotation: The node or one of its pods has an annotation that tells the autoscaler to leave it alone.
  BarePod: The node runs a pod that no controller would create again.
  Budget: A PodDisruptionBudget does not allow one of the node's pods to be evicted.
  ControlPlane: The node belongs to the control plane.
  LocalData: One of the node's pods keeps data in an emptyDir.
  MinimumSize: The node's group is at its minimum size.
  Needed: The node's pods had no room once the other nodes in the plan were drained too.
  NoOtherNode: One of the node's pods fits on no other node that stays.
  PoolBudget: The disruption budgets of the node's NodePool allow no node to go now.
  PoolPolicy: The node's NodePool has a fixed size, never consolidates, or removes only empty nodes.
  SystemPod: The node runs a kube-system pod with no PodDisruptionBudget, which cluster-autoscaler does not evict by default.
  Unreachable: The node is unreachable, so a drain would not end.
  Utilization: The node's requests are above the level at which cluster-autoscaler considers removing it.
Warnings about rules that have no effect:
  NodeTermsAreAlternatives: A required node affinity term does nothing, because a node needs to match only one of the terms.
  PreferenceMatchesNoNode: No node matches a preferred node affinity.
  PreferenceOutweighed: A node meets the pod's preference, but other scores outweigh it.
  PreferenceRuledOut: The pod's own required rules, or a taint that it does not tolerate, exclude the nodes that it prefers.
  SelectorMatchesNoPod: The selector of a pod affinity or a spread constraint is missing, or matches no pod.
  SelectorMissesOwnPods: The selector of a spread constraint does not match the workload's own pods.
  TolerationMisses: A toleration is almost, but not exactly, a taint that the nodes have.
  TolerationOnlyPermits: A toleration allows the pod on some nodes, but no rule sends it there.
  TopologyKeyOnNoNode: No node has the label that a rule uses as its topology key.
