# Installs into kube-system. The configuration names that namespace too, so use the chart for another.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - debug-scheduler.yaml
images:
  - name: debug-scheduler
    newName: debug-scheduler  # Where you pushed the image.
