source:
  type: mysql
  hostname: 127.0.0.1
  username: cdc
  password: not-a-real-password
  tables: shop.\.*, crm_(eu|us).\.*, hr.staff

sink:
  type: paimon
  catalog.properties.metastore: filesystem
  catalog.properties.warehouse: ./warehouse

route:
  - source-table: shop.\.*
    sink-table: ods.shop_<>
    replace-symbol: <>
    description: prefix every shop table
  - source-table: shop.orders
    sink-table: finance.orders
  - source-table: crm_(eu|us).(\.*)
    sink-table: ods_$1.$2

pipeline:
  name: routes
