source:
  type: mysql
  hostname: 127.0.0.1
  port: 3306
  username: cdc
  password: 'not-a-real-password'
  tables: shop.orders,shop.customers

sink:
  type: paimon
  catalog.properties.metastore: filesystem
  catalog.properties.warehouse: 's3://lake/ods/'
  catalog.properties.s3.endpoint: 'http://127.0.0.1:9000'
  catalog.properties.s3.access-key: 'fake-access-key'
  catalog.properties.s3.secret-key: 'fake-secret-key'
  catalog.properties.s3.path.style.access: 'true'
  table.properties.bucket: 1
  table.properties.snapshot.time-retained: 24 h

pipeline:
  name: shop to s3
  parallelism: 2
