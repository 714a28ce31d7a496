# K8S_VERSION=1.34.3 picks the Kubernetes release, and ARGS passes more flags on.
K8S_VERSION ?=
ARGS ?=
export K8S_VERSION
# One setting everywhere, so that tests share the build cache with Kubernetes built from source.
export CGO_ENABLED ?= 0

EVICTCHECK := bin/evictcheck
RELEASE := $(if $(K8S_VERSION),--kubernetes-version $(K8S_VERSION))
LINT_VERSION := 2.12.2
LINT := bin/golangci-lint-$(LINT_VERSION)

.DEFAULT_GOAL := help
.PHONY: help build assets conformance test test-short lint

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build bin/evictcheck
	go build -o $(EVICTCHECK) ./cmd/evictcheck

assets: build ## Install the control plane's programs into the user's cache
	$(EVICTCHECK) assets $(RELEASE)

conformance: build ## Judge Kubernetes and the reference controller side by side
	$(EVICTCHECK) matrix $(K8S_VERSION) $(ARGS)

# One package at a time: several control planes at once would starve each other.
test: assets ## Run the tests, those on a real control plane included
	go test -p 1 -timeout 20m ./... $(ARGS)

test-short: ## Run the tests that need no control plane
	go test -short ./... $(ARGS)

lint: $(LINT) ## Run go vet and golangci-lint
	go vet ./...
	$(LINT) run ./...
	cd hack/upstream && go vet ./... && ../../$(LINT) run ./...

$(LINT):
	hack/install-golangci-lint.sh $(LINT_VERSION) $@
