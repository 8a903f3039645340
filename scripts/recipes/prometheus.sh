# shellcheck shell=bash
# Prometheus: bin/prometheus and bin/promtool.

if command -v prometheus >/dev/null && command -v promtool >/dev/null; then
  launcher prometheus "$(command -v prometheus)"
  launcher promtool "$(command -v promtool)"
else
  # From Debian 13 on, promtool is a package of its own that this one depends on.
  unpack_debian prometheus
  launcher prometheus "$PWD/debian/usr/bin/prometheus"
  launcher promtool "$PWD/debian/usr/bin/promtool"
fi
bin/promtool --version >/dev/null
