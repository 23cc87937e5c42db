#!/usr/bin/env bash
# Measures the figures in docs/performance.md. It needs Linux, and a Python with boto3 to compare cold starts with.
# Usage: [PYTHON=python3] scripts/bench.sh [PATTERN]    PATTERN picks benchmarks, as for go test -bench.
set -euo pipefail
cd "$(dirname "$0")/.."
pattern=${1:-.}

BENCH_PYTHON=$(command -v "${PYTHON:-python3}" || true)
if [[ BenchmarkColdStart =~ $pattern ]]; then
  # The interpreter itself, not a version manager's wrapper around it.
  if ! BENCH_PYTHON=$("${BENCH_PYTHON:-false}" -c 'import boto3, sys; print(sys.executable)' 2>/dev/null); then
    echo "bench.sh: the cold start needs a Python with boto3; set PYTHON to one (.ci/tools installs one)" >&2
    exit 1
  fi
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
BENCH_LAMBDA=$work/bootstrap BENCH_COMMAND=$work/janitor
# As scripts/package.sh builds them, but for this machine's architecture.
CGO_ENABLED=0 go build -trimpath -tags lambda.norpc -ldflags '-s -w' -o "$BENCH_LAMBDA" ./functions/aws
CGO_ENABLED=0 go build -trimpath -ldflags '-s -w' -o "$BENCH_COMMAND" ./cmd/janitor
export BENCH_LAMBDA BENCH_COMMAND BENCH_PYTHON
# One package at a time, so that none slows another.
go test -p 1 ./shared/sim/bench ./shared/kube -run '^$' -bench "$pattern" -benchtime 1x -timeout 60m
