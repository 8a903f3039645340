source:
  type: mysql
  hostname: 127.0.0.1
  username: cdc
  password: not-a-real-password
  tables: shop.\.*
  scan.startup.mode: specific-offset
  scan.startup.specific-offset.file: binlog.000042
  scan.startup.specific-offset.pos: 157

sink:
  type: paimon
  catalog.properties.metastore: filesystem
  catalog.properties.warehouse: ./warehouse

pipeline:
  name: resume shop
