apiVersion: headrace.dev/v1alpha1
kind: Job
metadata:
  name: raw-users
spec:
  description: The shop's users, as exported
  owner: data-eng
  type: Integration
  destination: raw.users
  task:
    uses: load
    config:
      SOURCE: users.csv
      LOAD_METHOD: overwrite
  assets:
    configMaps: [{name: raw-users-assets}]
  tests:
    - {name: id-unique, unique: [user_id]}
    - {name: filled, notNull: [user_id, country]}
