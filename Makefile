.PHONY: build test soak race fuzz record fixtures lint demo bench dist image clean

# As in a release, so that the tests, the linters and the binary share one compilation.
export CGO_ENABLED = 0
export GOFLAGS += -trimpath

SHELL_SCRIPTS := .ci/run scripts/fetch $(wildcard scripts/*.sh scripts/recipes/*.sh)

VERSION = $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
DIST = dist
PLATFORMS = linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
ARCH = $(shell go env GOARCH)
FUZZTIME = 30s
CA_BUNDLE = /etc/ssl/certs/ca-certificates.crt

# Unlike abspath, this keeps a path with spaces whole.
absolute = $(if $(filter /%,$(firstword $1)),,$(CURDIR)/)$1

build:
	go build -o bin/cdc-sinkd ./cmd/cdc-sinkd

# -count=1: Go's test cache cannot see that e2e/ depends on the binary that it builds.
test:
	go test -count=1 -timeout 30m ./...

# Every test at its full length, and on every server. For example: make soak ONLY=Generated
soak:
	CDC_SINKD_SOAK=1 go test -count=1 -timeout 6h -run '$(ONLY)' ./...

# The tests, and the binary that they run, under the race detector, which needs a C compiler.
race:
	scripts/race.sh -run '$(ONLY)' ./...

# Each fuzz target for FUZZTIME. For example: make fuzz ONLY=Position FUZZTIME=5m
fuzz:
	scripts/fuzz.sh '$(FUZZTIME)' '$(ONLY)'

# Adds to the lists in compat/ what the code newly offers or stores.
record:
	CDC_SINKD_RECORD=1 go test -count=1 -run '^TestCompatible' ./...

# Stores pipelines that every later build must resume. For example: make fixtures VERSION=v1.2.3
fixtures:
	go test -count=1 ./e2e -run NewFixtures -fixtures '$(VERSION)'

lint:
	"$$(scripts/fetch golangci-lint)/bin/golangci-lint" run ./...
	go vet ./...
	go -C deploy/image vet .
	go -C deploy/sbom vet .
	"$$(scripts/fetch script-linters)/bin/ruff" check .
	"$$(scripts/fetch script-linters)/bin/ruff" format --check .
	"$$(scripts/fetch script-linters)/bin/mypy" .
	"$$(scripts/fetch script-linters)/bin/shellcheck" $(SHELL_SCRIPTS)

# For example: make demo SOURCE=postgres
demo: build
	@go run ./e2e/demo -source '$(SOURCE)'

# For example: make bench BENCH_FLAGS='-flavor mariadb -suite modes'
bench: build
	@go run ./e2e/bench $(BENCH_FLAGS)

# For example: make dist VERSION=v1.2.3 PLATFORMS=linux/arm64
dist:
	scripts/dist.sh '$(DIST)' '$(VERSION)' $(PLATFORMS)

# The Dockerfile's image, as an archive, without a container engine. For example: make image ARCH=arm64
image:
	scripts/release-binary.sh '$(VERSION)' 'linux/$(ARCH)' '$(DIST)/linux-$(ARCH)/cdc-sinkd'
	go -C deploy/image run . -version '$(VERSION)' -arch '$(ARCH)' -certificates '$(call absolute,$(CA_BUNDLE))' \
		-binary '$(call absolute,$(DIST))/linux-$(ARCH)/cdc-sinkd' -o '$(call absolute,$(DIST))/cdc-sinkd-$(VERSION)-image-$(ARCH).tar'

clean:
	rm -rf bin dist
