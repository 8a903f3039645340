.PHONY: build test soak lint demo bench clean

SHELL_SCRIPTS := .ci/run scripts/fetch $(wildcard scripts/*.sh scripts/recipes/*.sh)

build:
	CGO_ENABLED=0 go build -o bin/cdc-sinkd ./cmd/cdc-sinkd

# -count=1: Go's test cache cannot see that e2e/ depends on the binary that it builds.
test:
	go test -count=1 -timeout 30m ./...

# The tests whose names end in Soak, at their full length. For example: make soak ONLY=Generated
soak:
	CDC_SINKD_SOAK=1 go test -count=1 -timeout 6h -run '$(ONLY).*Soak$$' ./...

lint:
	"$$(scripts/fetch golangci-lint)/bin/golangci-lint" run ./...
	go vet ./...
	"$$(scripts/fetch script-linters)/bin/ruff" check .
	"$$(scripts/fetch script-linters)/bin/ruff" format --check .
	"$$(scripts/fetch script-linters)/bin/mypy" .
	"$$(scripts/fetch script-linters)/bin/shellcheck" $(SHELL_SCRIPTS)

# For example: make demo SOURCE=postgres
demo: build
	@go run ./e2e/demo -source '$(SOURCE)'

# For example: make bench BENCH_FLAGS='-flavor mariadb -rows 100000'
bench: build
	@go run ./e2e/bench $(BENCH_FLAGS)

clean:
	rm -rf bin
