# The operator. Put in your own repository and registry.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: headrace
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/headrace.git
    targetRevision: main
    path: charts/headrace
    helm:
      valuesObject:
        image: {repository: registry.example.com/headrace-operator}
        taskImage: {repository: registry.example.com/headrace-task}
  destination:
    server: https://kubernetes.default.svc
    namespace: headrace-system
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true, ServerSideApply=true]
