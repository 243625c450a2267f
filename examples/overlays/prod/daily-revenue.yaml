apiVersion: headrace.dev/v1alpha1
kind: Job
metadata:
  name: daily-revenue
spec:
  hooks:
    - {name: audit, when: Post, uses: audit}
