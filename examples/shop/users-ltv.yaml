# Both Dags need it. Whichever asks first pays for the refresh, and for 12 hours everyone else gets that result.
apiVersion: headrace.dev/v1alpha1
kind: GlobalDataProduct
metadata:
  name: users-ltv
spec:
  description: What each user is expected to spend
  dag: ltv-pipeline
  outdatedAfter: {hours: 12}
  outdatedOnChange: true
  outputs:
    - {job: ltv-score}
  keepPartitions: 14
---
# It has no schedule: only the product runs it.
apiVersion: headrace.dev/v1alpha1
kind: Dag
metadata:
  name: ltv-pipeline
spec:
  description: Builds the product users-ltv
  owner: data-science
  tags: [ltv]
  select: ["tag:ltv"]
