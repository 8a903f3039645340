source:
  type: mysql
  hostname: 127.0.0.1
  port: 3306
  username: cdc
  password: not-a-real-password
  tables: shop.\.*
  server-id: 6300

sink:
  type: paimon
  catalog.properties.metastore: hive
  catalog.properties.uri: thrift://127.0.0.1:9083
  catalog.properties.warehouse: hdfs://127.0.0.1:8020/lake/paimon
  partition.key: shop.orders:region
  table.properties.changelog-producer: input
  table.properties.file.format: parquet

pipeline:
  name: shop to hive
