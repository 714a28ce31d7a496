#!/bin/sh
# Installs golangci-lint VERSION as FILE: conda-forge's build if micromamba has it, else from source.
set -eu
version=$1
file=$2

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

if ! { command -v micromamba >/dev/null &&
	micromamba create --quiet --yes --prefix "$work/env" --override-channels --channel conda-forge "golangci-lint=$version"; }; then
	GOBIN="$work/env/bin" go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
fi
mkdir -p "$(dirname "$file")"
cp "$work/env/bin/golangci-lint" "$file.part"
mv "$file.part" "$file"
