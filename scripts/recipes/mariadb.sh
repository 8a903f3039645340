# shellcheck shell=bash
# MariaDB: bin/server, bin/client, and data/, an initialised data folder to clone.

if server=$(PATH=$PATH:/usr/sbin command -v mariadbd) && installer=$(command -v mariadb-install-db); then
  base=$(dirname "$(dirname "$(realpath "$installer")")")
else
  unpack_debian mariadb-server mariadb-client
  base=$PWD/debian/usr
  server=$base/sbin/mariadbd
fi

launcher server "$server" --no-defaults --basedir="$base"
launcher client "$base/bin/mariadb" --no-defaults
launcher install-db "$base/bin/mariadb-install-db" --no-defaults --basedir="$base"
bin/install-db --datadir="$PWD/data" --auth-root-authentication-method=normal --skip-test-db \
  --skip-name-resolve --innodb-log-file-size=8M >/dev/null
