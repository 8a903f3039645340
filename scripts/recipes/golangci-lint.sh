# shellcheck shell=bash
# The Go linter: bin/golangci-lint.

GOBIN=$PWD/bin CGO_ENABLED=0 go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
