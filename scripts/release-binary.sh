#!/usr/bin/env bash
# Builds the binary that archives and images hold. One source and one Go version give the same bytes.
set -euo pipefail

if [[ $# -ne 3 || $2 != ?*/?* || ! $1 =~ ^[A-Za-z0-9_][A-Za-z0-9._-]*$ ]]; then
  echo "usage: scripts/release-binary.sh VERSION OS/ARCH OUTPUT, where VERSION has only letters, digits, _, - and dots" >&2
  exit 2
fi
CGO_ENABLED=0 GOOS=${2%/*} GOARCH=${2#*/} \
  go build -trimpath -buildvcs=false -ldflags "-s -w -X main.version=$1" -o "$3" ./cmd/cdc-sinkd
