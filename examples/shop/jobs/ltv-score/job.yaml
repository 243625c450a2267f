apiVersion: headrace.dev/v1alpha1
kind: Job
metadata:
  name: ltv-score
spec:
  description: Predicts each user's spending, and sorts the users into segments
  owner: data-science
  tags: [ltv]
  destination: ltv.users
  mode: Full
  dependsOn:
    - job: ltv-features
  task:
    uses: python
    config:
      HORIZON_DAYS: "{{ .GLOBAL__LTV_HORIZON_DAYS }}"
  assets:
    configMaps: [{name: ltv-score-assets}]
  tests:
    - {name: id-unique, unique: [user_id]}
    - {name: scored, notNull: [ltv, segment]}
