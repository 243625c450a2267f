# What every Job in the namespace shares.
apiVersion: headrace.dev/v1alpha1
kind: ProjectConfig
metadata:
  name: default
spec:
  timeZone: Europe/Berlin
  config:
    LTV_HORIZON_DAYS: "90"
  env:
    - name: WAREHOUSE_URL
      valueFrom:
        secretKeyRef: {name: warehouse, key: url}
  volumeMounts:
    - {name: warehouse, mountPath: /warehouse}
  pod:
    securityContext: {fsGroup: 65532} # the task image's user
    volumes:
      - name: warehouse
        persistentVolumeClaim: {claimName: warehouse}
  storage: {claimName: lake}
