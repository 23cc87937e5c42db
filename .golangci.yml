version: "2"
run:
  tests: true
  timeout: 30m
  build-tags: [integration]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gochecknoinits, gocritic, lll, misspell, nilerr, nolintlint, unconvert, unparam, wastedassign]
  settings:
    lll: {line-length: 140, tab-width: 4}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
