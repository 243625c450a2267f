# Dynamic: the two reports and all that they read, worked out from their SQL. It stops at the product users-ltv.
apiVersion: headrace.dev/v1alpha1
kind: Dag
metadata:
  name: finance
spec:
  description: Loads yesterday's orders and updates the revenue reports
  owner: finance
  tags: [finance]
  schedule: {cron: "30 3 * * *"}
  window: {size: 1d}
  select: ["+daily-revenue", "+revenue-by-segment"]
  sla: 2h
---
# Static: exactly these nodes.
apiVersion: headrace.dev/v1alpha1
kind: Dag
metadata:
  name: marketing
spec:
  description: Exports the most valuable users for the weekly campaign
  owner: marketing
  tags: [marketing]
  schedule: {cron: "0 8 * * 1"}
  nodes:
    - {product: users-ltv}
    - {job: vip-export, after: [users-ltv]}
