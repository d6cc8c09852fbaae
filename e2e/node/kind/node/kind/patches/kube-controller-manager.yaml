# While the emulated processor is busy, the kubelet would kill a server that is only slow.
spec:
  containers:
    - {name: kube-controller-manager, startupProbe: null, livenessProbe: null, readinessProbe: null}
