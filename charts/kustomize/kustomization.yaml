# Teaches kustomize about Headrace's kinds. List it under `components:` in a base, and its overlays inherit it.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configurations: [references.yaml]
openapi: {path: merge-keys.yaml}
