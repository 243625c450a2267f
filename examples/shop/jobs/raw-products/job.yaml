apiVersion: headrace.dev/v1alpha1
kind: Job
metadata:
  name: raw-products
spec:
  description: The price list, as saved from a spreadsheet with a title, semicolons and decimal commas
  owner: data-eng
  type: Integration
  destination: raw.products
  task:
    uses: load
    config:
      SOURCE: products.csv
      LOAD_METHOD: overwrite
      COLUMNS: "price: decimal(10, 2)"
  assets:
    configMaps: [{name: raw-products-assets}]
  tests:
    - {name: id-unique, unique: [product_id]}
