# shellcheck shell=bash
# sysbench: bin/sysbench, which finds the stock workloads by name.

if command -v sysbench >/dev/null; then
  launcher sysbench "$(command -v sysbench)"
else
  unpack_debian sysbench
  # The workloads' folder is compiled in, but sysbench also looks in the current one.
  launcher sysbench env --chdir="$PWD/debian/usr/share/sysbench" "$PWD/debian/usr/bin/sysbench"
fi
bin/sysbench oltp_write_only help >/dev/null
