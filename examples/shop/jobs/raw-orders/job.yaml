apiVersion: headrace.dev/v1alpha1
kind: Job
metadata:
  name: raw-orders
spec:
  description: The orders placed in the run's window
  owner: data-eng
  type: Integration
  destination: raw.orders
  task:
    uses: load
    config:
      SOURCE: orders.csv
      TIME_COLUMN: ordered_at
  assets:
    configMaps: [{name: raw-orders-assets}]
  retry: {limit: 2, delay: 30s}
