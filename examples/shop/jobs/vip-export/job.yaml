apiVersion: headrace.dev/v1alpha1
kind: Job
metadata:
  name: vip-export
spec:
  description: A CSV file of the most valuable users who can be reached by email
  owner: marketing
  tags: [marketing]
  type: Export
  dependsOn:
    - product: users-ltv
  params:
    - {name: SEGMENT, default: vip, pattern: "vip|regular|occasional"}
  task:
    uses: python
  assets:
    configMaps: [{name: vip-export-assets}]
