apiVersion: headrace.dev/v1alpha1
kind: Job
metadata:
  name: daily-revenue
spec:
  description: Orders, revenue and refunds for each day and category
  owner: finance
  tags: [finance]
  destination: finance.daily_revenue
  task:
    uses: sql
    config:
      TIME_COLUMN: day
  assets:
    configMaps: [{name: daily-revenue-assets}]
  tests:
    - {name: one-row-each, unique: [day, category]}
