# shellcheck shell=bash
# Debian's PostgreSQL: bin/server, bin/client, bin/pgbench, and data/, an initialised data folder to clone.

servers=(/usr/lib/postgresql/*/bin/postgres)
if [[ ! -x ${servers[-1]} ]]; then
  unpack_debian postgresql
  servers=("$PWD"/debian/usr/lib/postgresql/*/bin/postgres)
fi
postgres_programs "$(dirname "${servers[-1]}")"
