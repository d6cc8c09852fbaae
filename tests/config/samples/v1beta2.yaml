apiVersion: kubescheduler.config.k8s.io/v1beta2
kind: KubeSchedulerConfiguration
healthzBindAddress: ""
profiles:
- schedulerName: batch
  plugins:
    filter:
      enabled:
      - name: InterPodAffinity
    score:
      enabled:
      - name: NodeAffinity
        weight: 4
      disabled:
      - name: ImageLocality
