#!/bin/sh
# Runs a go command, such as `test ./...`, with the Kubernetes checkout in K8S_SRC in place of the release in go.mod.
# Without K8S_SRC it only runs the command.
set -eu
cd "$(dirname "$0")/.."
export GOWORK=off
verb=$1
shift

if [ -n "${K8S_SRC:-}" ]; then
	# A shell that is given K8S_SRC=~/dir as an argument may leave the tilde as it is.
	case $K8S_SRC in \~/*) K8S_SRC=$HOME/${K8S_SRC#\~/} ;; esac
	if [ ! -d "$K8S_SRC/pkg/controller/tainteviction" ]; then
		echo "K8S_SRC: $K8S_SRC is not a Kubernetes checkout: it has no pkg/controller/tainteviction" >&2
		exit 2
	fi
	K8S_SRC=$(cd "$K8S_SRC" && pwd)
	export K8S_SRC EVICTCHECK_GO="$PWD/hack/with-kubernetes.sh"

	# The replacements go into a copy, so that go.mod stays as it is.
	scratch=$(mktemp -d)
	trap 'rm -rf "$scratch"' EXIT
	trap 'exit 130' INT TERM
	cp go.mod go.sum "$scratch"
	go mod edit -replace "k8s.io/kubernetes=$K8S_SRC" "$scratch/go.mod"
	for staged in "$K8S_SRC"/staging/src/k8s.io/*; do
		if [ -f "$staged/go.mod" ]; then
			go mod edit -replace "k8s.io/${staged##*/}=$staged" "$scratch/go.mod"
		fi
	done
	set -- -mod=mod -modfile "$scratch/go.mod" "$@"
fi
go "$verb" "$@"
