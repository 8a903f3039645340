source:
  type: postgres
  hostname: 127.0.0.1
  port: 5432
  username: cdc
  password: not-a-real-password
  tables: shop.public.\.*
  slot.name: shop_lake

sink:
  type: paimon
  catalog.properties.metastore: filesystem
  catalog.properties.warehouse: ./warehouse

pipeline:
  name: shop from postgres
