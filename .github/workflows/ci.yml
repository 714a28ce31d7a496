name: ci

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      EVICTCHECK_ASSET_SOURCES: release,source
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache-dependency-path: "**/go.sum"
      - uses: actions/cache@v5
        with:
          path: ~/.cache/evictcheck
          key: control-plane-${{ runner.os }}-${{ hashFiles('internal/infra/assets/*.go') }}
      - run: .ci/run

  cluster:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: make test-cluster

  kind:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: make test-kind
      - if: failure()
        uses: actions/upload-artifact@v6
        with:
          name: kind-logs
          path: reports
