version: "2"
run:
  timeout: 20m
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gochecknoinits
    - misspell
    - nolintlint
    - unconvert
  exclusions:
    presets:
      - std-error-handling
  settings:
    depguard:
      rules:
        oracle:
          files: ["**/pkg/oracle/**", "**/pkg/scenario/**"]
          deny:
            - pkg: github.com/evictcheck/evictcheck/reference
              desc: one bug must not hide in both the oracle and the reference
            - pkg: github.com/evictcheck/evictcheck/internal/reference
              desc: one bug must not hide in both the oracle and the reference
            - pkg: k8s.io/client-go
              desc: the oracle touches nothing
        reference:
          files: ["**/reference/**", "!$test"]
          deny:
            - pkg: github.com/evictcheck/evictcheck/pkg
              desc: one bug must not hide in both the oracle and the reference
        targets:
          files: ["**/internal/target/**", "**/internal/runner/**", "!$test"]
          deny:
            - pkg: github.com/evictcheck/evictcheck/reference
              desc: a target is handed its subject
            - pkg: github.com/evictcheck/evictcheck/internal/reference
              desc: a target is handed its subject
        binary:
          files: ["**/cmd/**", "**/internal/**", "!$test"]
          deny:
            - pkg: github.com/evictcheck/evictcheck/suites
              desc: the binary does not carry the test facades
            - pkg: github.com/evictcheck/evictcheck/fuzz
              desc: the binary does not carry the test facades
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
