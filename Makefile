# K8S_VERSION=1.34.3 picks the Kubernetes release, and ARGS passes more flags on.
K8S_VERSION ?=
ARGS ?=
export K8S_VERSION
# One setting everywhere, so that tests share the build cache with Kubernetes built from source.
export CGO_ENABLED ?= 0

EVICTCHECK := bin/evictcheck
CONTROLLER := bin/evictcheck-controller
RELEASE := $(if $(K8S_VERSION),--kubernetes-version $(K8S_VERSION))
LINT_VERSION := 2.12.2
LINT := bin/golangci-lint-$(LINT_VERSION)

.DEFAULT_GOAL := help
.PHONY: help build dist assets conformance lint test test-short test-plane test-race test-kind test-cluster \
	images kind-image test-images test-export test-pauses test-deployed test-failover test-soak fuzz compare fuzz-upstream catalog-upstream bench bench-flat bench-scale \
	test-observed bench-observe test-outages bench-outage

# These are the targets that help lists, in its order.
EVERYDAY := build conformance test test-short lint fuzz assets dist images fuzz-upstream catalog-upstream test-kind
help:
	@for target in $(EVERYDAY); do sed -n "s/^$$target:.*## //p" Makefile | xargs -0 printf '  %-17s %s' $$target; done

build: ## Build bin/evictcheck, and the controller alone for its image
	go build -o bin/ ./cmd/...

dist: ## Build release archives into dist/; PLATFORMS picks which
	hack/dist.sh $(PLATFORMS)

images: ## Build the controller's and the plugin's images, with no registry; TAG names them
	hack/images.sh $(TAG)

# Build evictcheck-node:dbus, a kind node that shuts down gracefully; needs Docker.
kind-image:
	hack/kind/image.sh

assets: build ## Install the control plane's programs into the user's cache
	$(EVICTCHECK) assets $(RELEASE)

conformance: build ## Judge Kubernetes and the reference controller side by side
	$(EVICTCHECK) matrix $(K8S_VERSION) $(ARGS)

# The two halves do not overlap: virtual time takes every core, and would make a real control plane late.
test: assets test-short ## Run the tests, and play the catalog and a property on a real control plane
	go test -p 2 -timeout 20m -run '^(TestCatalog|TestReferenceOnEnvtest)$$' ./suites ./fuzz $(ARGS)

# A test binary that holds Kubernetes takes seconds to link, so those that other targets run whole are left out.
test-short: ## Run the tests that need no control plane
	GOGC=400 go test -short $$(go list ./... | grep -Ev '/(suites|selftest/(upstream|yardsticks|observed|kubelet|pauses|images|manual/suite))') $(ARGS)

# These mostly wait, so three control planes run side by side. The longest go first.
LONGEST := ./internal/target/cluster ./internal/selftest/upstream/plane
PLANE_TESTS = $(LONGEST) $(filter-out ./suites $(LONGEST), \
	$(sort $(patsubst %/,%,$(dir $(shell grep -rl --include='*_test.go' 'testing.Short()' .)))))
# Run the other tests that need a control plane; needs dbus-daemon.
test-plane: assets
	go test -p 3 -timeout 20m $(PLANE_TESTS) $(ARGS)

# One core for each package: a bubble's timers share one race context, and Go's runtime crashes if two fire side by side.
# Run the concurrent packages' short tests under the race detector; needs gcc.
test-race:
	CGO_ENABLED=1 go test -race -short -cpu 1 ./reference/... ./internal/reference/... ./internal/runner/... ./internal/conformance/... \
		./internal/target/sim/... ./internal/infra/kubelet ./internal/infra/link ./internal/infra/subject ./internal/infra/process \
		./internal/conformance/bubble ./internal/fuzzing/hunt $(ARGS)

test-kind: assets kind-image ## Judge both subjects, the deployed controller and the plugin on kind, in a guest if Docker cannot run it
	exec hack/kind/test.sh $(ARGS)

# Have the plugin's image judge the controller's, on envtest; needs Docker.
test-images: assets
	EVICTCHECK_TEST_IMAGES=1 go test -count 1 ./internal/selftest/images $(ARGS)

# Run the cluster target's long tests, on a control plane of their own.
test-cluster: assets
	EVICTCHECK_TEST_CLUSTER=1 go test -count 1 -v -timeout 30m ./internal/target/cluster $(ARGS)

# Run every script that evictcheck export can write, on envtest; needs kubectl.
test-export: assets
	EVICTCHECK_TEST_EXPORT=1 go test -count 1 -v -timeout 30m ./internal/export $(ARGS)

# Play twelve outages on a real control plane, and hold audit's rehearsals against them.
test-outages: assets
	EVICTCHECK_TEST_OUTAGES=1 go test -count 1 -v -run OutagesAgree ./internal/audit $(ARGS)

# Pause each part of the control plane in mid-run, and check that no verdict turns false.
test-pauses: assets
	EVICTCHECK_TEST_PAUSES=1 go test -count 1 -v -timeout 30m ./internal/selftest/pauses $(ARGS)

# Hold why and watch to what run finds in the catalog, and to a busy hour in virtual time.
test-observed: assets
	EVICTCHECK_TEST_OBSERVED=1 go test -count 1 -v -timeout 30m ./internal/selftest/observed $(ARGS)

# Judge the controller as a process, with only its shipped RBAC.
test-deployed: build
	go build -o bin/scale ./hack/scale
	$(EVICTCHECK) run $(RELEASE) --profile strict --extender-url http://127.0.0.1:10290 --replaces taint-eviction,device-taint-eviction \
		--controller-cmd 'bin/scale deployed $(CONTROLLER) controller --devices --leader-elect --leader-elect-lease-duration 4s' $(ARGS)

# Kill the controller's leader again and again under 1,000 countdowns.
test-failover: build
	go run ./hack/scale failover -evictcheck $(CONTROLLER) $(RELEASE) $(ARGS)

# Run two replicas of the controller for ten minutes on a rough link.
test-soak: build
	go run ./hack/scale soak -evictcheck $(CONTROLLER) $(RELEASE) $(ARGS)

fuzz: ## Fuzz the reference in virtual time; SEED and SCENARIOS adjust it
	EVICTCHECK_SEED=$${SEED:-$$(date +%s)} EVICTCHECK_SCENARIOS=$${SCENARIOS:-20000} \
		go test ./fuzz -run 'TestReference$$' -v -count 1 -timeout 0 $(ARGS)

# Compare the reference with Kubernetes in virtual time; SEED and SCENARIOS adjust it.
compare:
	EVICTCHECK_SEED=$${SEED:-1} EVICTCHECK_SCENARIOS=$${SCENARIOS:-100000} \
		go test ./internal/selftest/comparison -run TestEveryDifferenceHasAName -v -count 1 -timeout 0 $(ARGS)

fuzz-upstream: ## Fuzz Kubernetes' own controller; K8S_SRC=DIR takes it from a checkout
	hack/with-kubernetes.sh test -v -count 1 -timeout 0 ./internal/selftest/upstream $(ARGS)

catalog-upstream: ## Play the catalog on sim, built from the Kubernetes checkout in K8S_SRC
	hack/with-kubernetes.sh build -o bin/evictcheck-upstream ./cmd/evictcheck
	bin/evictcheck-upstream run --target sim $(ARGS)

# Measure how many scenarios a second virtual time judges, beside the commit BASE.
bench:
	hack/bench.sh $(BASE)

# Measure audit's rehearsal of an outage, up to 5,000 nodes.
bench-outage:
	go test ./internal/audit -run '^$$' -bench Outage -benchtime 1x -timeout 0 $(ARGS)

# Measure the controller's cost per event, up to 150,000 pods.
bench-flat:
	EVICTCHECK_BENCH=1 go test ./internal/reference/evictor -run TestCostPerEvent -count 1 -v

# Measure why on a log of MB megabytes beside jq, and watch on 150,000 pods for a virtual week.
bench-observe:
	EVICTCHECK_BENCH_MB=$(or $(MB),10000) go test ./internal/observe/auditlog -run '^$$' -bench AgainstJQ -benchtime 1x -timeout 0
	EVICTCHECK_TEST_OBSERVED=1 go test ./internal/observe/live -run AWeek -count 1 -v -timeout 0

# Measure the controller beside Kubernetes' own.
bench-scale: build
	go run ./hack/scale bench -evictcheck $(CONTROLLER) $(RELEASE) $(ARGS)

lint: $(LINT) ## Run go vet and golangci-lint
	go vet ./...
	go test ./internal/scenario -run TestNoSwitchForgetsAStep
	$(LINT) run ./...

$(LINT):
	hack/install-golangci-lint.sh $(LINT_VERSION) $@

.PHONY: yardstick-coverage yardstick-mutants

# Measure how much of Kubernetes' evictors and node lifecycle the generated scenarios run.
yardstick-coverage:
	GOGC=400 go run ./hack/yardsticks coverage $(ARGS)

# Play generated scenarios against mechanical mutants of Kubernetes' taint evictor; ARGS='-only REGEXP' picks some.
yardstick-mutants:
	GOGC=400 go run ./hack/yardsticks mutants $(ARGS)
