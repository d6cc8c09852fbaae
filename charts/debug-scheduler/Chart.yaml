apiVersion: v2
name: debug-scheduler
description: A Kubernetes scheduler that shows its work
type: application
# `make manifests` copies these two from pyproject.toml.
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.29.0-0"
keywords: [scheduler, debugging]
