# While the emulated processor is busy, the kubelet would kill a server that is only slow.
spec:
  containers:
    - {name: kube-apiserver, startupProbe: null, livenessProbe: null, readinessProbe: null}
