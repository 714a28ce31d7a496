#!/bin/sh
# Builds the controller's and the plugin's images with no registry: this machine's Go
# stands in for each Dockerfile's first stage. Usage: images.sh [TAG]; ENGINE picks the client.
set -eu
cd "$(dirname "$0")/.."
tag=${1:-dev}
context=$(mktemp -d)
trap 'rm -rf "$context"' EXIT

build() {
	CGO_ENABLED=0 GOOS=linux go build -o "$context/evictcheck" "$3"
	chmod 755 "$context/evictcheck"
	sed -n '/^FROM scratch/,$p' "$1" | sed 's|--from=build /||' >"$context/Dockerfile"
	"${ENGINE:-docker}" build --quiet --tag "$2:$tag" "$context" >/dev/null
	echo "built $2:$tag"
}
build reference/deploy/Dockerfile evictcheck-controller ./cmd/evictcheck-controller
build sonobuoy/Dockerfile evictcheck-sonobuoy ./cmd/evictcheck
