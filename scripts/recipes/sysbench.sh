# shellcheck shell=bash
# sysbench: bin/sysbench, which finds the stock workloads by name.

if command -v sysbench >/dev/null; then
  launcher sysbench "$(command -v sysbench)"
else
  unpack_debian sysbench
  # The workloads' folder is compiled in, but sysbench also looks in the current one.
  launch=(env --chdir="$PWD/debian/usr/share/sysbench")
  # So is the folder of the client library's login plugins, which MySQL needs.
  for plugins in "$PWD"/debian/usr/lib/*/libmariadb3/plugin; do
    if [[ -d $plugins ]]; then launch+=("MARIADB_PLUGIN_DIR=$plugins"); fi
  done
  launcher sysbench "${launch[@]}" "$PWD/debian/usr/bin/sysbench"
fi
bin/sysbench oltp_write_only help >/dev/null
