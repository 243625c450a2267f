apiVersion: headrace.dev/v1alpha1
kind: Job
metadata:
  name: orders
spec:
  description: One row for each order that was not cancelled, with its amount
  owner: data-eng
  tags: [finance]
  destination: sales.orders
  task:
    uses: sql
    config:
      TIME_COLUMN: ordered_at
  assets:
    configMaps: [{name: orders-assets}]
  tests:
    - {name: id-unique, unique: [order_id]}
    - {name: priced, notNull: [amount]}
    - name: known-status
      acceptedValues: {column: status, values: [paid, refunded]}
    - name: known-user
      relationship: {column: user_id, to: raw.users, field: user_id}
    - name: plausible-amount
      severity: Warn
      sql: select order_id, amount from this where amount not between 1 and 1000
