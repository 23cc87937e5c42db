#!/usr/bin/env bash
# Plays N hostile histories against the janitor, with the seeds SEED (default 1) and up.
# Usage: scripts/simulate.sh N [SEED]
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# Built and then run: go run would add a line of its own after a failure.
go build -o "$work/simulate" ./shared/sim/hostile/simulate
"$work/simulate" "$@"
