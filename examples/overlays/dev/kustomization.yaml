# The shop on DuckDB, where nothing runs until someone asks.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: shop-dev
resources:
  - namespace.yaml
  - ../../shop
patches:
  - path: project.yaml
