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
    - gochecksumtype
    - misspell
    - nolintlint
    - unconvert
  exclusions:
    presets:
      - std-error-handling
  settings:
    gochecksumtype:
      default-signifies-exhaustive: false
    depguard:
      rules:
        oracle:
          files: ["**/pkg/oracle/**", "**/internal/{judge,rule,scenario}/**"]
          deny:
            - pkg: github.com/evictcheck/evictcheck/reference
              desc: one bug must not hide in both the oracle and the reference
            - pkg: github.com/evictcheck/evictcheck/internal/reference
              desc: one bug must not hide in both the oracle and the reference
            - pkg: k8s.io/client-go
              desc: the oracle touches nothing
        reference:
          files: ["**/reference/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/evictcheck/evictcheck/internal/reference
            - github.com/evictcheck/evictcheck/internal/infra/kubeconfig
            - github.com/evictcheck/evictcheck/internal/infra/sleep
            - github.com/evictcheck/evictcheck/internal/text
          deny:
            - pkg: github.com/evictcheck/evictcheck/pkg
              desc: one bug must not hide in both the oracle and the reference
            - pkg: github.com/evictcheck/evictcheck/internal
              desc: the reference stands apart from the harness
        subject:
          files: ["**/internal/{audit,report,runner,history,target,catalog,infra,text}/**", "!$test"]
          deny:
            - pkg: github.com/evictcheck/evictcheck/reference
              desc: a target is handed its subject
            - pkg: github.com/evictcheck/evictcheck/internal/reference
              desc: a target is handed its subject
        pure-history:
          files: ["**/internal/history/**", "!$test"]
          deny: [{pkg: k8s.io/client-go, desc: the history builder touches nothing}]
        targets-apart:
          files: ["**/internal/target/**", "!$test"]
          list-mode: lax
          allow: [github.com/evictcheck/evictcheck/internal/target/sim/]
          deny: [{pkg: github.com/evictcheck/evictcheck/internal/target/, desc: no target imports another}]
        binary:
          files: ["**/cmd/**", "**/internal/**", "!$test"]
          deny:
            - pkg: github.com/evictcheck/evictcheck/suites
              desc: the binary does not carry the test facades
            - pkg: github.com/evictcheck/evictcheck/fuzz
              desc: the binary does not carry the test facades
        # Imports point down this list. Each rule names the folders below the one that it guards.
        cli:
          files: ["**/internal/{selftest,export,fuzzing,conformance,audit,report,runner,history,target,catalog,infra,text}/**", "!$test"]
          deny: [{pkg: github.com/evictcheck/evictcheck/internal/cli, desc: imports point down}]
        selftest:
          files: ["**/internal/{fuzzing,observe,conformance,audit,report,runner,history,target,catalog,infra,text}/**", "!$test"]
          deny: [{pkg: github.com/evictcheck/evictcheck/internal/selftest, desc: imports point down}]
        fuzzing:
          files: ["**/internal/{conformance,audit,report,runner,history,target,catalog,infra,text}/**", "!$test"]
          deny: [{pkg: github.com/evictcheck/evictcheck/internal/fuzzing, desc: imports point down}]
        observe:
          files: ["**/internal/{conformance,audit,report,runner,history,target,catalog,infra,text}/**", "!$test"]
          deny: [{pkg: github.com/evictcheck/evictcheck/internal/observe, desc: imports point down}]
        audit:
          files: ["**/internal/{conformance,report,runner,history,target,catalog,infra,text}/**", "!$test"]
          deny: [{pkg: github.com/evictcheck/evictcheck/internal/audit, desc: imports point down}]
        conformance:
          files: ["**/internal/{report,runner,history,target,catalog,infra,text}/**", "!$test"]
          deny: [{pkg: github.com/evictcheck/evictcheck/internal/conformance, desc: imports point down}]
        report:
          files: ["**/internal/{runner,history,target,catalog,infra,text}/**", "!$test"]
          deny: [{pkg: github.com/evictcheck/evictcheck/internal/report, desc: imports point down}]
        runner:
          files: ["**/internal/{history,target,catalog,infra,text}/**", "!$test"]
          deny: [{pkg: github.com/evictcheck/evictcheck/internal/runner, desc: imports point down}]
        history:
          files: ["**/internal/{target,catalog,infra,text}/**", "!$test"]
          deny: [{pkg: github.com/evictcheck/evictcheck/internal/history, desc: imports point down}]
        target:
          files: ["**/internal/{catalog,infra,text}/**", "!$test"]
          deny: [{pkg: github.com/evictcheck/evictcheck/internal/target, desc: imports point down}]
        catalog:
          files: ["**/internal/{infra,text}/**", "!$test"]
          deny: [{pkg: github.com/evictcheck/evictcheck/internal/catalog, desc: imports point down}]
        infra:
          files: ["**/internal/text/**", "!$test"]
          deny: [{pkg: github.com/evictcheck/evictcheck/internal/infra, desc: imports point down}]
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
