# The pipelines.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: shop
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: headrace}
  path: ./examples/overlays/prod
  interval: 10m
  retryInterval: 30s # the first try can come before the CRDs
  prune: true
  # Not `wait: true`: a claim that binds on first use stays Pending until a run mounts it.
  healthChecks:
    - {apiVersion: headrace.dev/v1alpha1, kind: Dag, name: finance, namespace: shop-prod}
    - {apiVersion: headrace.dev/v1alpha1, kind: Dag, name: marketing, namespace: shop-prod}
    - {apiVersion: headrace.dev/v1alpha1, kind: GlobalDataProduct, name: users-ltv, namespace: shop-prod}
  timeout: 3m
