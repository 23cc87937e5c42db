version: "2"
run:
  tests: true
  timeout: 30m
  build-tags: [integration]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gochecknoinits, gocritic, misspell, nilerr, nolintlint, unconvert, unparam, wastedassign]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
