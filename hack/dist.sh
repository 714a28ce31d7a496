#!/bin/sh
# Builds an archive in dist/ for each OS/ARCH named, by default all four, and their checksums.
set -eu
cd "$(dirname "$0")/.."
[ $# -gt 0 ] || set -- linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
version=${VERSION:-$(git describe --tags --always --dirty)}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p dist
for platform; do
	os=${platform%/*}
	arch=${platform#*/}
	name=evictcheck-$version-$os-$arch
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -o "$work/$name/evictcheck" \
		-ldflags "-s -w -X github.com/evictcheck/evictcheck/internal/infra/version.release=$version" ./cmd/evictcheck
	cp LICENSE README.md "$work/$name"
	tar -C "$work" -czf "$work/$name.tar.gz" "$name"
	mv "$work/$name.tar.gz" dist
	echo "dist/$name.tar.gz"
done
cd dist
if command -v sha256sum >/dev/null; then sha256sum ./*.tar.gz; else shasum -a 256 ./*.tar.gz; fi >SHA256SUMS
