apiVersion: headrace.dev/v1alpha1
kind: ProjectConfig
metadata:
  name: default
spec:
  config:
    LTV_HORIZON_DAYS: "365"
  env: # merged by name, so WAREHOUSE_URL stays
    - {name: PGSSLMODE, value: require}
  volumeMounts:
    - {mountPath: /warehouse, $patch: delete}
  pod:
    volumes:
      - {name: warehouse, $patch: delete}
  retry: {limit: 2, delay: 1m, backoff: 2}
  alerts:
    - events: [Failure, SlaMiss, Recovery]
      channels: [data-oncall]
