apiVersion: headrace.dev/v1alpha1
kind: ProjectConfig
metadata:
  name: default
spec:
  suspend: true
  history: {runs: 5, maxAge: 7d}
