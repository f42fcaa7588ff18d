version: "2"

run:
  build-tags: [compare, bench, chaos, containers, monitoring, apps]
  allow-parallel-runners: true

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bidichk
    - copyloopvar
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - intrange
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: blank-imports
        - name: context-as-argument
        - name: dot-imports
        - name: error-return
        - name: error-strings
        - name: errorf
        - name: exported
          arguments: [disableStutteringCheck]
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: redefines-builtin-id
        - name: superfluous-else
        - name: unreachable-code
        - name: var-declaration
        - name: var-naming
  exclusions:
    rules:
      # Printing to a terminal or a buffer has no failure to act on.
      - linters: [errcheck]
        text: 'fmt\.Fprint(f|ln)?. is not checked'
      # Elsewhere a Close can lose data, so dropping its error must be explicit.
      - linters: [errcheck]
        path: _test\.go$
        text: 'Close. is not checked'

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/paddock-zk/paddock]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
