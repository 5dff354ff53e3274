PREFIX ?= /usr/local
GO ?= go
export GO VERSION
export CGO_ENABLED = 0

# For `make install`: SIBLINGS="arm64 ppc64le" adds agents for other architectures. Siblings that are
# already installed are renewed.
SIBLINGS ?=
# For `make dist`.
ARCHS ?= amd64 arm64 ppc64le
DIST ?= dist

# Tools are built outside go.mod, so that mpishim does not depend on all that they do.
TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/mpishim
LINT_VERSION := v2.15.0
LINT := $(TOOLS)/golangci-lint-$(LINT_VERSION)/golangci-lint
NFPM_VERSION := v2.48.0
NFPM ?= $(TOOLS)/nfpm-$(NFPM_VERSION)/nfpm
export NFPM

# Only some shells expand the ~ of PREFIX=~/opt.
prefix := $(shell realpath -ms -- "$(patsubst ~/%,$(HOME)/%,$(or $(PREFIX),/))")
target := $(DESTDIR)$(prefix)
installed_siblings = $(shell for m in x86_64 aarch64 ppc64le riscv64 s390x; do [ ! -e "$(target)/bin/mpishim.$$m" ] || echo $$m; done)

# Only the test cluster needs root: Go compiles as you, and sudo runs the programs that start it.
AS_ROOT := $(if $(filter 0,$(shell id -u)),,-exec '$(CURDIR)/test/tools/as-root env NFPM=$(NFPM)')

.PHONY: build install uninstall dist tools demo setup test test-fast test-apps test-dist test-schedulers lint bench fuzz soak clean

build:
	@rm -f bin/mpishim.*
	packaging/build bin/mpishim $(sort $(SIBLINGS) $(if $(filter install,$(MAKECMDGOALS)),$(installed_siblings)))
	@ln -sfn mpishim bin/mpirun && ln -sfn mpishim bin/mpiexec
	@packaging/notices >bin/NOTICES.new && mv -f bin/NOTICES.new bin/NOTICES

# sudo's PATH seldom has Go. Then what `make` has built is installed.
install: $(if $(shell command -v "$(GO)"),build)
	@test -f bin/NOTICES || { echo "$(GO) is not on PATH: run make first, as a user who has Go 1.26"; exit 1; }
	packaging/install bin/mpishim "$(target)" "$(prefix)"
	@echo "Installed $$(bin/mpishim --version). To make it your mpirun, do one of:"
	@echo '  module use "$(prefix)/share/modulefiles"; module load mpishim'
	@echo '  export PATH="$(prefix)/libexec/mpishim:$$PATH"'

uninstall:
	packaging/uninstall "$(target)"

dist: $(NFPM)
	packaging/dist "$(DIST)" $(ARCHS)

tools: $(NFPM) $(LINT)

$(NFPM):
	GOBIN=$(@D) $(GO) install github.com/goreleaser/nfpm/v2/cmd/nfpm@$(NFPM_VERSION)

demo: build
	bin/mpirun --oversubscribe -n 4 bin/mpishim hello

setup:
	@test/tools/mpis install
	@test/tools/mpis fetch environment-modules lmod rpm bash-completion lammps

# The race detector needs cgo; the product is still built without.
test: setup $(NFPM)
	CI=true CGO_ENABLED=1 $(GO) test -race -trimpath $$($(GO) list ./... | grep -v '^mpishim/test')
	CI=true $(GO) test $(AS_ROOT) -count=1 -p 1 -parallel 8 -timeout 30m ./test/...

test-fast:
	$(GO) test -short ./...

# `make test` runs one of the applications, and builds the packages of two architectures. These do it all.
test-apps: setup $(NFPM)
	@test/tools/mpis fetch gromacs scalapack-mpi-test
	cd test/install && CI=true $(GO) test $(AS_ROOT) -count=1 -timeout 30m -run /apps -full

test-dist: setup $(NFPM)
	cd test/install && CI=true $(GO) test $(AS_ROOT) -count=1 -timeout 30m -run /packages -full

# Jobs under the real Grid Engine and OAR, and under Flux if FLUX names the prefix of an installed flux-core.
test-schedulers: setup
	@test/tools/mpis fetch gridengine-master gridengine-exec oar-server oar-user oar-node postgresql
	cd test/real && CI=true $(GO) test $(AS_ROOT) -count=1 -timeout 30m -parallel 2 -v -real -flux '$(FLUX)'

lint: $(LINT)
	@untidy=$$(gofmt -l .); test -z "$$untidy" || { echo "gofmt would change: $$untidy"; exit 1; }
	$(GO) vet ./...
	$(LINT) run ./...

$(LINT):
	GOBIN=$(@D) $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

# ROWS picks rows by a regular expression, as in `make bench ROWS=ring`; REPEAT multiplies the rounds;
# BASE names another build to compare with; PUBLISH=1 writes docs/performance.md.
bench: build setup
ifeq ($(filter scale%,$(ROWS)),)
	@cd test/bench && $(GO) test $(AS_ROOT) -count=1 -timeout 2h -run TestLaunchTimes -rows '$(or $(ROWS),.)' -repeat $(or $(REPEAT),1) $(if $(PUBLISH),-publish) $(if $(BASE),-base '$(abspath $(BASE))')
endif
	@cd test/scale && $(GO) test $(AS_ROOT) -count=1 -timeout 30m -run TestReport -rows '$(or $(ROWS),.)'

# TARGETS picks fuzz targets by a regular expression; FUZZTIME is the time for each (default 5m).
fuzz:
	@test/tools/fuzz '$(or $(TARGETS),.)'

# A failure prints the SEED that replays it.
soak: setup
	cd test/soak && CI=true $(GO) test $(AS_ROOT) -count=1 -timeout 3h -v -parallel 5 -run TestSoak -launches $(or $(LAUNCHES),1000) -seed $(or $(SEED),0) $(if $(RACES),-races)

clean:
	rm -rf bin dist
