apiVersion: v2
name: headrace
description: Data pipelines on Kubernetes, from YAML in Git
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.32.0-0"
