$patch: delete
apiVersion: v1
kind: Secret
metadata:
  name: warehouse
---
$patch: delete
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: warehouse
