# shellcheck shell=bash
# MySQL 8.4: bin/server, bin/client, and data/, an initialised data folder to clone.

if PATH=$PATH:/usr/sbin command -v mysqld >/dev/null &&
  [[ $(PATH=$PATH:/usr/sbin mysqld --version) =~ Ver\ 8\.4\. ]]; then
  need mysql "install MySQL's client"
  server=$(PATH=$PATH:/usr/sbin command -v mysqld)
  client=$(command -v mysql)
else
  need micromamba "install it, or MySQL 8.4"
  micromamba create --yes --quiet --prefix "$PWD/conda" --override-channels --channel conda-forge \
    mysql-server=8.4 mysql-client=8.4
  server=$PWD/conda/bin/mysqld
  client=$PWD/conda/bin/mysql
fi

launcher server "$server" --no-defaults
launcher client "$client" --no-defaults
bin/server --initialize-insecure --user="$(id -un)" --datadir="$PWD/data" --innodb-redo-log-capacity=8M \
  --innodb-doublewrite=OFF
rm data/auto.cnf # so that every clone gets a server_uuid of its own
