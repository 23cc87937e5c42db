#!/usr/bin/env bash
# Grants a deployed janitor its roles on its management groups, and subscribes the events of each subscription below them.
set -euo pipefail

usage() {
  cat <<'TEXT'
usage: scripts/deploy-management-groups.sh --location REGION [--subscription ID]

  --location, --subscription   as given to scripts/deploy-azure.sh, which also runs this

It takes the groups from the deployment's parameter managementGroups. Run it again to give
new subscriptions their events; it changes nothing else. See docs/organizations.md.
TEXT
}

root=$(CDPATH='' cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=scripts/azure-common.sh
source "$root/scripts/azure-common.sh"

setting() { jq -r "$1" <<<"$settings"; }

# as_parameters FILTER [JQ ARGUMENTS] makes a parameter file's text of the object that the filter makes of the settings.
as_parameters() { jq -c --arg marker "$marker" "${@:2}" "$1"' | . + {marker: $marker} | {parameters: map_values({value: .})}' <<<"$settings"; }

# attempt runs the deployment in command, and sets grants to the role assignments that it wants.
attempt() {
  if grants=$("${command[@]}" --location "$location" --query properties.outputs.grants.value --output json 2>"$said"); then return 0; fi
  only_roles_lag "$said" || fail_after_error "the deployment failed"
  return 1
}

# deploy COMMAND... deploys, waiting out a role that has yet to take effect.
deploy() {
  command=("$@")
  patiently attempt "a new role has not taken effect yet" || fail_after_error "a role has not taken effect after ten minutes"
}

# revoke_spare ARGUMENTS... deletes the assignments of this script's that the list shows and the last deployment did not name.
revoke_spare() {
  local spare assignment
  spare=$(az role assignment list "$@" --output json | jq -r --arg marker "$marker" --argjson wanted "$grants" \
    '.[] | select(.description == $marker and (.name | ascii_downcase | IN($wanted[] | ascii_downcase) | not)) | .id')
  for assignment in $spare; do
    step "revoking $assignment"
    az role assignment delete --ids "$assignment"
  done
}

# With enforceIn, a group gets only the roles that read.
grant_roles() {
  step "granting the roles on the management group $1"
  # shellcheck disable=SC2016 # the variables are jq's
  deploy az deployment mg create --management-group-id "$1" --name "$app_name-$location" --template-file "$root/infra/management-group.bicep" \
    --parameters "$(as_parameters '(.enforceIn // []) as $only | {appName, principalId, roleNames: (.roleNames | map(select($only == [] or startswith("read"))))}')"
  [[ $(jq length <<<"$grants") -gt 0 ]] || fail "the deployment names no role assignment, not even the one that reads; nothing was revoked"
  revoke_spare --scope "/providers/Microsoft.Management/managementGroups/$1"
}

subscriptions_below() {
  local page url="/providers/Microsoft.Management/managementGroups/$1/descendants?api-version=2021-04-01"
  while [[ -n $url ]]; do
    page=$(az rest --method get --subscription "$subscription" --url "$url" --output json) || return 1
    jq -r '.value[].id | ascii_downcase | select(startswith("/subscriptions/")) | split("/")[2]' <<<"$page"
    url=$(jq -r '.nextLink // ""' <<<"$page")
  done
}

# Events do not follow a role. Of the roles, a subscription gets only the one for its own DNS zones or, if enforceIn names it, all that write.
subscribe() {
  local topics
  topics=$(topics_of "$1")
  # shellcheck disable=SC2016 # the variables are jq's
  deploy az deployment sub create --subscription "$1" --name "$app_name-$location" --template-file "$root/infra/modules/subscription.bicep" --parameters "$(
    as_parameters '(.zones | map(select(ascii_downcase | startswith("/subscriptions/\($id)/")))) as $zones | (.enforceIn // []) as $only |
      {appName, location, principalId, home, resourceNotifications, zones: $zones, systemTopics: $topics, resourceGroups: [], networkGroups: [],
       writes: ($only == [] or ($id | IN($only[]))),
       roleNames: (.roleNames | map(select(if . == "stale-dns-records" then $zones != [] else ($id | IN($only[])) and (startswith("read") | not) end)))}' --arg id "$1" --argjson topics "$topics"
  )"
  revoke_spare --all --subscription "$1"
}

location='' subscription=''
while [[ $# -gt 0 ]]; do
  case $1 in
  -h | --help) usage && exit ;;
  --location | --subscription)
    [[ -n ${2:-} && $2 != --* ]] || fail "$1 needs a value"
    printf -v "${1#--}" %s "$2"
    shift 2
    ;;
  *) usage >&2 && fail "unknown argument $1" ;;
  esac
done
[[ -n $location ]] || { usage >&2 && fail "--location is missing"; }
said=$(mktemp)
trap 'rm -f "$said"' EXIT

subscription=$(az account show ${subscription:+--subscription "$subscription"} --query id --output tsv) || fail "cannot use the subscription; run az login"
settings=$(az deployment sub show --subscription "$subscription" --name "cloud-janitor-$location" --query properties.outputs.forGroups.value --output json) ||
  fail "no janitor is deployed in $location of subscription $subscription; run scripts/deploy-azure.sh first"
groups=$(setting '.managementGroups[]?')
[[ -n $groups ]] || fail "the deployment has no managementGroups: set that parameter, and run scripts/deploy-azure.sh"
app_name=$(setting .appName)
# Not the main deployment's marker, or each script would revoke the other's assignments.
marker="Granted through a management group to $app_name"

below=''
for group in $groups; do
  grant_roles "$group"
  below+=$(subscriptions_below "$group")$'\n' || fail "cannot list the subscriptions of $group"
done
# The main deployment has the events of the subscriptions that it names.
skipped=$(az account list --all --refresh --output json | jq -r '.[] | select(.state | IN("Disabled", "Deleted")) | .id | ascii_downcase' && setting '.subscriptions[]')

# One group may lie below another.
below=$(sort -u <<<"$below")
failed=''
for id in $below; do
  [[ $skipped != *"$id"* ]] || continue
  step "subscribing the events of $id"
  # A job of its own, since set -e does not reach into a command whose failure is tested.
  subscribe "$id" &
  wait $! || failed+=" $id"
done
[[ -z $failed ]] || fail "all else is deployed, but these subscriptions have no events, so only sweeps cover them:$failed"
echo "Every subscription below ${groups//$'\n'/, } is covered."
