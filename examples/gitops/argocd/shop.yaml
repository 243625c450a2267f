# The pipelines. Argo CD knows their health once it has charts/argocd/argocd-cm.yaml.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/headrace.git
    targetRevision: main
    path: examples/overlays/prod
  destination:
    server: https://kubernetes.default.svc
    namespace: shop-prod
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    # A Job keeps its old assets until it names the new ones.
    syncOptions: [PruneLast=true, ServerSideApply=true]
    # The first sync can come before the CRDs.
    retry:
      limit: 10
      backoff: {duration: 10s, factor: 2, maxDuration: 3m}
