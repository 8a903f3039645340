source:
  type: mysql
  hostname: 127.0.0.1
  username: cdc
  password: not-a-real-password
  tables: shop.\.*
  debezium.skipped.operations: d

sink:
  type: paimon
  catalog.properties.metastore: filesystem
  catalog.properties.warehouse: ./warehouse
