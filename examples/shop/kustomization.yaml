apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - project.yaml
  - warehouse.yaml
  - dags.yaml
  - users-ltv.yaml
  - jobs/raw-users/job.yaml
  - jobs/raw-products/job.yaml
  - jobs/raw-orders/job.yaml
  - jobs/orders/job.yaml
  - jobs/daily-revenue/job.yaml
  - jobs/ltv-features/job.yaml
  - jobs/ltv-score/job.yaml
  - jobs/revenue-by-segment/job.yaml
  - jobs/vip-export/job.yaml
components:
  - ../../charts/kustomize
generatorOptions:
  labels: {headrace.dev/assets: "true"}
configMapGenerator:
  - {name: raw-users-assets, files: [jobs/raw-users/assets/users.csv]}
  - {name: raw-products-assets, files: [jobs/raw-products/assets/products.csv]}
  - {name: raw-orders-assets, files: [jobs/raw-orders/assets/orders.csv]}
  - {name: orders-assets, files: [jobs/orders/assets/query.sql]}
  - {name: daily-revenue-assets, files: [jobs/daily-revenue/assets/query.sql]}
  - {name: ltv-features-assets, files: [jobs/ltv-features/assets/query.sql]}
  - {name: ltv-score-assets, files: [jobs/ltv-score/assets/main.py]}
  - {name: revenue-by-segment-assets, files: [jobs/revenue-by-segment/assets/query.sql]}
  - {name: vip-export-assets, files: [jobs/vip-export/assets/main.py]}
