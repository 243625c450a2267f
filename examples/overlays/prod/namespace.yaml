apiVersion: v1
kind: Namespace
metadata:
  name: shop-prod
  annotations: # deleting it would delete the claims, and the record of what is built
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
