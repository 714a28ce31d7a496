#!/bin/sh
# Fuzzes Kubernetes' own evictors, for nodes and for devices, in virtual time.
# K8S_SRC=DIR takes it from a checkout. Arguments go to go test.
set -eu

module=$(cd "$(dirname "$0")/upstream" && pwd)
export GOWORK=off

if [ -n "${K8S_SRC:-}" ]; then
	if [ ! -d "$K8S_SRC/pkg/controller/tainteviction" ]; then
		echo "K8S_SRC: $K8S_SRC is not a Kubernetes checkout: it has no pkg/controller/tainteviction" >&2
		exit 2
	fi
	checkout=$(cd "$K8S_SRC" && pwd)

	# The replacements go into a copy, so that go.mod stays as it is.
	scratch=$(mktemp -d)
	trap 'rm -rf "$scratch"' EXIT
	trap 'exit 130' INT TERM
	cp "$module/go.mod" "$module/go.sum" "$scratch"
	go mod edit -replace "k8s.io/kubernetes=$checkout" "$scratch/go.mod"
	for staged in "$checkout"/staging/src/k8s.io/*; do
		if [ -f "$staged/go.mod" ]; then
			go mod edit -replace "k8s.io/${staged##*/}=$staged" "$scratch/go.mod"
		fi
	done
	set -- -mod=mod -modfile "$scratch/go.mod" "$@"
fi

cd "$module"
go test -v -count 1 -timeout 0 -run '^(TestKubernetes|TestKubernetesWithDevices|TestFindsTheDeviceFaults|TestFindsTheDeviations|TestFindsTheWrongDeletions)$' "$@"
