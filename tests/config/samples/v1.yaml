apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection:
  leaseDuration: 1m30s
percentageOfNodesToScore: 50
profiles:
- schedulerName: spread
- schedulerName: pack
  percentageOfNodesToScore: 0
  plugins:
    score:
      enabled:
      - name: NodeResourcesFit
        weight: 5
      disabled:
      - name: ImageLocality
  pluginConfig:
  - name: NodeResourcesFit
    args:
      ignoredResources: [example.com/dongle]
      scoringStrategy:
        type: MostAllocated
extenders:
- urlPrefix: http://extender.example/scheduler
  filterVerb: filter
  httpTimeout: 250ms
  managedResources:
  - name: example.com/gpu
    ignoredByScheduler: true
