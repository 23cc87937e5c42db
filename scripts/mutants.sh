#!/usr/bin/env bash
# Breaks each guard of mutants.tsv in turn, in a build overlay, and checks that the hostile simulation notices.
# Usage: scripts/mutants.sh [WORD]    WORD picks mutants by name. HISTORIES (default 20000) bounds the search for each.
# SAMPLE=N takes every Nth mutant, from a start that moves on with each commit, so that N commits in a row cover them all.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

go build -o "$work/unchanged" ./shared/sim/hostile/simulate
every=${SAMPLE:-1}
# Without a history, as in a shallow clone, the day moves it on.
row=$(git rev-list --count HEAD 2>/dev/null || echo 0)
[[ $row -gt 1 ]] || row=$(($(date +%s) / 86400))
caught=0
total=0
while IFS=$'\t' read -r name file old new likely; do
  [[ $name == \#* || $name != *"${1:-}"* ]] && continue
  row=$((row + 1))
  [[ $((row % every)) -eq 0 ]] || continue
  total=$((total + 1))
  source=$(<"shared/$file")
  if [[ $source != *"$old"* ]]; then
    echo "STALE    $name: shared/$file no longer holds its text"
    continue
  fi
  printf '%s\n' "${source%%"$old"*}$new${source#*"$old"}" >"$work/mutant.go"
  printf '{"Replace": {"shared/%s": "%s"}}\n' "$file" "$work/mutant.go" >"$work/overlay.json"
  if ! go build -overlay "$work/overlay.json" -ldflags '-s -w' -o "$work/simulate" ./shared/sim/hostile/simulate; then
    echo "BROKEN   $name: it does not compile"
    continue
  fi
  # Only a violation counts. A crash is not the oracle's doing.
  "$work/simulate" -first 1 "${likely:-1}" >"$work/out" 2>&1 </dev/null || true
  grep -q '^seed ' "$work/out" || "$work/simulate" -first "${HISTORIES:-20000}" >"$work/out" 2>&1 </dev/null || true
  if ! verdict=$(grep -m1 '^seed ' "$work/out"); then
    echo "SURVIVED $name: $(tail -n 1 "$work/out")"
    continue
  fi
  seed=${verdict%%:*}
  if "$work/unchanged" -first 1 "${seed#seed }" >/dev/null </dev/null; then
    caught=$((caught + 1))
    echo "caught   $name: $verdict"
  else
    echo "UNPROVEN $name: the unchanged code fails too at $verdict"
  fi
done <scripts/mutants.tsv

echo "$caught of $total mutants caught"
[[ $caught -eq $total && $total -gt 0 ]]
