# The nodes of e2e/kind/cluster.yaml, fitted to the node image built here and to an emulated processor.
apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
nodes:
  - role: control-plane
  - role: worker
  - role: worker
networking:
  # prepare.sh does the little that the tests need of these two.
  disableDefaultCNI: true
  kubeProxyMode: none
kubeadmConfigPatches:
  - |
    kind: InitConfiguration
    skipPhases: [preflight, addon]
    patches: {directory: /kind/patches}
  - |
    kind: JoinConfiguration
    discovery: {timeout: 15m}
  - |
    kind: ClusterConfiguration
    imageRepository: localhost
    # The version makes kubeadm choose flags that this etcd knows.
    etcd: {local: {imageTag: 3.4.16}}
    apiServer: {timeoutForControlPlane: 15m}
    controllerManager: {extraArgs: {leader-elect: "false", node-monitor-grace-period: 5m}}
    scheduler: {extraArgs: {leader-elect: "false"}}
  - |
    kind: KubeletConfiguration
    runtimeRequestTimeout: 15m
    localStorageCapacityIsolation: false
