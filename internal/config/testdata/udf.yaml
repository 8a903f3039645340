source:
  type: mysql
  hostname: 127.0.0.1
  username: cdc
  password: not-a-real-password
  tables: shop.customers

sink:
  type: paimon
  catalog.properties.metastore: filesystem
  catalog.properties.warehouse: ./warehouse

transform:
  - source-table: shop.customers
    projection: id, scramble(email) AS email

pipeline:
  name: masked customers
  user-defined-function:
    - name: scramble
      classpath: com.example.lake.Scramble
