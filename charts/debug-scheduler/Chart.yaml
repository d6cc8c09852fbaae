apiVersion: v2
name: debug-scheduler
description: A Kubernetes scheduler that shows its work
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
keywords: [scheduler, debugging]
