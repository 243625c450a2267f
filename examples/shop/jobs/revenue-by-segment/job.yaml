apiVersion: headrace.dev/v1alpha1
kind: Job
metadata:
  name: revenue-by-segment
spec:
  description: What each segment has spent, and is expected to
  owner: finance
  tags: [finance]
  destination: finance.revenue_by_segment
  dependsOn:
    - product: users-ltv
  task:
    uses: sql
    config:
      LOAD_METHOD: overwrite
  assets:
    configMaps: [{name: revenue-by-segment-assets}]
