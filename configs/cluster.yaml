# One file for three nodes. Start each with NODE set to its name, and all with the same
# CLUSTER_SECRET. docs/cluster.md is the guide; mysql.yaml and postgres.yaml have the other keys.
source:
  type: mysql
  hostname: db.example.com
  username: cdc
  password: ${env:MYSQL_PASSWORD}
  tables: shop.\.*

sink:
  type: paimon
  catalog.properties.warehouse: /mnt/lake/warehouse   # the same folder on every node

pipeline:
  name: shop
  schema.change.behavior: evolve

daemon:
  state.dir: .cdc-sinkd/shop-${env:NODE}   # each node's own
  cluster:
    node: ${env:NODE}                      # required; one of the peers
    listen: 0.0.0.0:9471                   # default: this node's address in peers
    peers:                                 # required; every node, this one too
      a: node-a.example.com:9471
      b: node-b.example.com:9471
      c: node-c.example.com:9471
    secret: ${env:CLUSTER_SECRET}          # at least 16 characters, as from: openssl rand -hex 32
    # tls.certificate: node.pem            # these three in place of the secret; PEM files
    # tls.key: node-key.pem
    # tls.ca: ca.pem
