source:
  type: mysql
  name: Shop primary
  hostname: 127.0.0.1
  port: 3306
  username: cdc
  password: "not-a-real-password"
  tables: shop.\.*
  tables.exclude: shop.tmp_\.*, shop.\.*_bak
  server-id: 6100-6108
  server-time-zone: Asia/Shanghai
  scan.incremental.snapshot.chunk.size: 50000
  scan.snapshot.fetch.size: 4096
  scan.incremental.close-idle-reader.enabled: true
  scan.newly-added-table.enabled: true
  chunk-meta.group.size: 2000
  connect.timeout: 60s
  jdbc.properties.useSSL: false
  jdbc.properties.allowPublicKeyRetrieval: true
  debezium.snapshot.locking.mode: none
  debezium.max.queue.size: 32768

sink:
  type: paimon
  name: Lake
  commit.user: etl
  catalog.properties.metastore: filesystem
  catalog.properties.warehouse: ./warehouse
  table.properties.bucket: 4

pipeline:
  name: Shop to ODS (nightly tuned)
  parallelism: 8
  operator.uid.prefix: shop-ods
  schema-operator.rpc-timeout: 10 min
