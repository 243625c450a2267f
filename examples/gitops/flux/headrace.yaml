# The operator. Put in your own repository and registry.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: headrace
  namespace: flux-system
spec:
  url: https://git.example.com/platform/headrace.git
  ref: {branch: main}
  interval: 1m
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: headrace
  namespace: flux-system
spec:
  interval: 10m
  releaseName: headrace
  targetNamespace: headrace-system
  storageNamespace: headrace-system
  install: {createNamespace: true}
  chart:
    spec:
      chart: ./charts/headrace
      sourceRef: {kind: GitRepository, name: headrace}
  values:
    image: {repository: registry.example.com/headrace-operator}
    taskImage: {repository: registry.example.com/headrace-task}
