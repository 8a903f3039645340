#!/usr/bin/env bash
# Runs go test under the race detector, with the given arguments. Reports go to files, since a test
# that kills its daemon, or expects it to fail, would not notice one.
set -euo pipefail

reports=$(mktemp -d)
trap 'rm -rf "$reports"' EXIT
failed=0
CGO_ENABLED=1 GORACE="log_path=$reports/race atexit_sleep_ms=0" go test -race -count=1 -timeout 2h "$@" || failed=1
for report in "$reports"/race.*; do
  if [[ -e $report ]]; then
    cat "$report"
    failed=1
  fi
done
exit $failed
