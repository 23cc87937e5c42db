#!/usr/bin/env bash
# Shows a deployed janitor at work in a sandbox. Each cloud's own steps are in drill-aws.sh and drill-azure.sh.
set -euo pipefail

usage() {
  cat <<'TEXT'
usage: scripts/drill.sh aws (--stack NAME | --function NAME) --region REGION [--minutes N] [--yes]
       scripts/drill.sh azure --app RESOURCE_ID --location REGION [--size SIZE] [--minutes N] [--yes]

Makes two small machines behind an IP-based target group or pool, kills one, waits for the deployed
janitor to remove its entry, checks that the other stayed, undoes the removal, and deletes all that
it made. It works in the janitor's own account and region, or subscription, which should be a sandbox.

  --minutes  how long to wait for the janitor (default: 15)
  --size     the machines' size on Azure (default: Standard_B1ls)
  --yes      do not ask first

It needs janitor, jq, and aws or az. See docs/drill.md.
TEXT
}

fail() {
  echo "drill.sh: $*" >&2
  exit 1
}

step() { echo "==> $*" >&2; }

ask_janitor() { janitor "$@" "${deployment[@]}"; }

# The exit status of janitor status only sums up its findings.
check_janitor() {
  local status
  status=$(ask_janitor status -o json) || true
  jq -e .enforced <<<"$status" >/dev/null || fail "cannot read the janitor's status"
  jq -e --arg rule "$rule" '.enforced | index($rule)' <<<"$status" >/dev/null || fail "the janitor does not enforce $rule, so it would remove nothing"
  jq -e --arg here "$account" '.paused or any(.pausedAccounts[]?; .account == $here) | not' <<<"$status" >/dev/null || fail "the janitor is paused"
}

has() { [[ $'\n'$1$'\n' == *$'\n'$2$'\n'* ]]; }

# A read that fails ends the drill: it must not pass for an empty group.
await_removal() {
  local members tries
  for ((tries = minutes * 6; ; tries--)); do
    members=$(members) || fail "cannot read $container"
    has "$members" "$live" || fail "THE LIVE MACHINE'S ENTRY, $live, IS GONE. Pause the janitor, and keep what this says: janitor explain $live ${deployment[*]}"
    has "$members" "$doomed" || return 0
    ((tries > 0)) || break
    sleep 10
  done
  ask_janitor explain "$doomed" >&2 || true
  fail "$doomed is still there after $minutes minutes. What janitor explain says is above; janitor doctor checks that events reach the function"
}

# The janitor records a write's result a moment after the cloud shows it.
find_removal() {
  local tries
  for ((tries = 6; tries > 0; tries--)); do
    removal=$(ask_janitor log --since 2h -o json | jq -r --arg container "$container" \
      '[.entries[] | select((.resource | ascii_downcase) == ($container | ascii_downcase) and .result == "done")][0].id // ""')
    [[ -z $removal ]] || return 0
    sleep 10
  done
  fail "$doomed is gone, but the janitor's journal has no removal of it, so something else took it"
}

clean_up() {
  local status=$?
  # A second Ctrl-C, or a terminal that has closed, must not leave machines running.
  trap '' INT TERM HUP PIPE
  set +e
  step "deleting $name"
  destroy || fail "$name could not be deleted, and may go on costing money. Run: $(destroy_command)"
  [[ $status -ne 0 ]] || echo "The drill passed, and all that it made is deleted."
  exit "$status"
}

root=$(CDPATH='' cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
case ${1:-} in
aws | azure) cloud=$1 && shift ;;
-h | --help) usage && exit ;;
*) usage >&2 && fail "name the cloud first: aws or azure" ;;
esac
stack='' function='' region='' app='' location='' size=Standard_B1ls minutes=15 yes=false
while [[ $# -gt 0 ]]; do
  case $1 in
  -h | --help) usage && exit ;;
  --yes) yes=true && shift ;;
  --stack | --function | --region | --app | --location | --size | --minutes)
    [[ -n ${2:-} && $2 != --* ]] || fail "$1 needs a value"
    printf -v "${1#--}" %s "$2"
    shift 2
    ;;
  *) usage >&2 && fail "unknown argument $1" ;;
  esac
done
[[ $minutes =~ ^[1-9][0-9]?$ ]] || fail "--minutes takes a number from 1 to 99"

# All that it deletes goes by this name, so nothing else may have it.
name=janitor-drill-$(date +%s)-$RANDOM
if [[ $cloud == aws ]]; then
  # shellcheck source=scripts/drill-aws.sh
  source "$root/scripts/drill-aws.sh"
else
  # shellcheck source=scripts/drill-azure.sh
  source "$root/scripts/drill-azure.sh"
fi
for tool in janitor jq "$cli"; do
  command -v "$tool" >/dev/null || fail "not installed: $tool"
done
prepare
check_janitor
describe >&2
if [[ $yes == false ]]; then
  read -r -p "Go ahead? [y/N] " answer || true
  [[ ${answer:-} == [yY] || ${answer:-} == [yY]es ]] || fail "nothing was made"
fi

trap clean_up EXIT
trap 'exit 130' INT TERM HUP
step "making $name"
create
members=$(members)
{ has "$members" "$doomed" && has "$members" "$live"; } || fail "$container does not list both $doomed and $live"
step "leaving the janitor a minute to hear of the machines"
sleep 60

step "killing the machine at $doomed"
kill_one
step "waiting for the janitor"
await_removal
find_removal
step "the janitor removed $doomed and left $live; undoing that"
ask_janitor undo "$removal" >&2
members=$(members)
{ has "$members" "$doomed" && has "$members" "$live"; } || fail "after the undo, $container does not list both $doomed and $live"
further_checks
