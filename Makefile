PREFIX ?= /usr/local
GO ?= go
export CGO_ENABLED = 0

LINT_VERSION := v2.15.0
LINT := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/mpishim/golangci-lint-$(LINT_VERSION)/golangci-lint

# Only the test cluster needs root: Go compiles as you, and sudo runs the programs that start it.
AS_ROOT := $(if $(filter 0,$(shell id -u)),,-exec $(CURDIR)/test/tools/as-root)

.PHONY: build install demo test test-fast setup lint bench clean

# The tag drops a Markdown library that we do not use, and whose start-up every launch would pay for.
build:
	$(GO) build -trimpath -tags urfave_cli_no_docs -o bin/mpishim .
	ln -sf mpishim bin/mpirun
	ln -sf mpishim bin/mpiexec

install: build
	install -D -m 755 bin/mpishim "$(DESTDIR)$(PREFIX)/bin/mpishim"
	ln -sf mpishim "$(DESTDIR)$(PREFIX)/bin/mpirun"
	ln -sf mpishim "$(DESTDIR)$(PREFIX)/bin/mpiexec"

demo: build
	bin/mpirun --oversubscribe -n 4 bin/mpishim hello

setup:
	@test/tools/mpis install

test: setup
	CI=true $(GO) test $$($(GO) list ./... | grep -v '^mpishim/test')
	CI=true $(GO) test $(AS_ROOT) -count=1 -p 1 -timeout 30m ./test/...

test-fast:
	$(GO) test -short ./...

lint: $(LINT)
	@untidy=$$(gofmt -l .); test -z "$$untidy" || { echo "gofmt would change: $$untidy"; exit 1; }
	$(GO) vet ./...
	$(LINT) run ./...

$(LINT):
	GOBIN=$(@D) $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

# ROWS picks rows by a regular expression, as in `make bench ROWS='true.*1 host'`; REPEAT multiplies the runs.
bench: setup
	@cd test/bench && $(GO) test $(AS_ROOT) -count=1 -timeout 30m -run TestLaunchTimes -rows '$(or $(ROWS),.)' -repeat $(or $(REPEAT),1)

clean:
	rm -rf bin
