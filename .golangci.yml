version: "2"
run:
  build-tags: [e2e]
  timeout: 30m
linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - forbidigo
    - gocyclo
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
  settings:
    gocyclo:
      min-complexity: 18
    nolintlint:
      require-explanation: true
      require-specific: true
    forbidigo:
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|NewTimer|NewTicker)$
          msg: use the clock.Clock, so that the sandbox controls time
        - pattern: ^context\.With(Timeout|Deadline)$
          msg: use clock.Clock.WithTimeout, so that the sandbox controls time
    depguard:
      rules:
        shared-is-a-leaf:
          files: ["${base-path}/shared/**", "${base-path}/events/**"]
          deny:
            - pkg: github.com/nodedrover/drover/functions
              desc: imports run from infra to functions to shared and events
            - pkg: github.com/nodedrover/drover/infra
              desc: imports run from infra to functions to shared and events
        functions-do-not-know-their-host:
          files: ["${base-path}/functions/**"]
          deny:
            - pkg: github.com/nodedrover/drover/infra
              desc: imports run from infra to functions to shared and events
        cdk-stays-in-the-stack:
          files: ["$all", "!${base-path}/infra/stack/**", "!${base-path}/infra/app/**"]
          deny:
            - pkg: github.com/aws/aws-cdk-go
              desc: CDK takes minutes to compile and needs Node to run
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path: ^(shared/platform/clock/|infra/e2e/|infra/drover/|infra/mutate/)
      # CDK still returns a deprecated type, whose successor has no Go module. Whether
      # staticcheck sees that depends on its cache, so a directive would be unused at times.
      - linters: [staticcheck]
        path: ^infra/stack/helpers_test\.go$
        text: SA1019
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/nodedrover/drover]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
