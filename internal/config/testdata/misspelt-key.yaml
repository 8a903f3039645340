source:
  type: mysql
  hostname: 127.0.0.1
  username: cdc
  password: not-a-real-password
  tables: shop.\.*
  tables.exlude: shop.cards

sink:
  type: paimon
  catalog.properties.metastore: filesystem
  catalog.properties.warehouse: ./warehouse
