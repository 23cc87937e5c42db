#!/usr/bin/env bash
# Lints the Go code with its tests, every shell script and the workflows. .ci/tools installs the linters.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

tools=${JANITOR_TOOLS:-$HOME/.cache/cloud-janitor-tools}
PATH=$tools/bin:$PATH:$tools/conda/bin
for program in golangci-lint shellcheck actionlint; do
  if ! command -v "$program" >/dev/null; then
    echo "lint.sh: $program is not installed; run .ci/tools" >&2
    exit 1
  fi
done

# Scripts are found by their first line, since not all of them end in .sh.
scripts=()
while IFS= read -r -d '' file; do
  if [[ -f $file ]] && { [[ $file == *.sh ]] || head -n 1 "$file" | grep -qE '^#!.*[/ ](ba)?sh\b'; }; then
    scripts+=("$file")
  fi
done < <(git ls-files -z --cached --others --exclude-standard)

set -x
golangci-lint run --allow-parallel-runners --build-tags integration ./...
go vet -tags integration ./...
shellcheck --external-sources "${scripts[@]}"
actionlint
