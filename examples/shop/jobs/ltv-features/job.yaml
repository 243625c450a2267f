apiVersion: headrace.dev/v1alpha1
kind: Job
metadata:
  name: ltv-features
spec:
  description: Each user's purchases over all of history
  owner: data-science
  tags: [ltv]
  destination: ltv.features
  mode: Full
  task:
    uses: sql
    config:
      OUTPUT_FORMAT: parquet # also as a file, for ltv-score
  assets:
    configMaps: [{name: ltv-features-assets}]
