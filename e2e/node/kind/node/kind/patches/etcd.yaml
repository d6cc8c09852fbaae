# etcd 3.4 does not serve the paths that kubeadm probes.
spec:
  containers:
    - {name: etcd, startupProbe: null, livenessProbe: null, readinessProbe: null}
