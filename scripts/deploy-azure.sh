#!/usr/bin/env bash
# Installs or updates the janitor on Azure: Bicep for the resources, then Core Tools for the code.
set -euo pipefail

usage() {
  cat <<'TEXT'
usage: scripts/deploy-azure.sh --location REGION [--subscription ID] [--parameters FILE] [--package ZIP]

  --location      a region that offers the Flex Consumption plan, such as westeurope
  --subscription  where the janitor lives and what it watches (default: az's current one)
  --parameters    the deployment's parameters (default: infra/main.parameters.json)
  --package       a release's azure.zip, which az publishes; then neither Go nor Core Tools is needed

The file is the whole truth: a parameter that it leaves out goes back to its default,
and the roles that it no longer asks for are revoked. See docs/deploy-azure.md.
TEXT
}

root=$(CDPATH='' cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=scripts/azure-common.sh
source "$root/scripts/azure-common.sh"

# parameter NAME FILTER applies a jq filter to a parameter's value, which is null when the file leaves it out.
parameter() { jq -r --arg name "$1" ".parameters[\$name].value | $2" "$parameters"; }

output() { jq -er --arg name "$1" '.[$name].value' <<<"$outputs"; }

check_parameters() {
  [[ -f $parameters ]] || fail "$parameters does not exist"
  jq -e '.parameters | type == "object"' "$parameters" >/dev/null 2>&1 ||
    fail "$parameters is not a JSON parameter file like infra/main.parameters.json"
  local overridden both
  overridden=$(parameter config '[(. // {} | keys[] | select(IN("enforce", "enforceIn", "include", "exclude"))), (.azure // {} | keys[] |
    select(IN("subscriptions", "managementGroups", "endpoint", "refresh")) | "azure." + .)] | join(", ")')
  [[ -z $overridden ]] || fail "take $overridden out of config: the deployment sets that from its other parameters"
  # The handler would refuse to start.
  both=$(jq -r '.parameters as $all | [$all.exclude.value[]? |
    select($all["enforce" + (split("-") | map((.[:1] | ascii_upcase) + .[1:]) | add)].value == true)] | join(", ")' "$parameters")
  [[ -z $both ]] || fail "$both is both enforced and excluded: turn its parameter off, or take it out of exclude"
  [[ $(parameter managementGroups length) == 0 || $(parameter config '.azure.resourceGroups | length') == 0 ]] ||
    fail "a role on a management group cannot be limited to azure.resourceGroups: give furtherSubscriptions in place of managementGroups"
}

find_topics() {
  local id found
  topics='[]'
  for id in $watched; do
    found=$(topics_of "$id")
    topics=$(jq -c --argjson before "$topics" '$before + .' <<<"$found")
  done
}

# The deployment succeeds whether or not an address is confirmed, so nothing else would tell the user.
passcode_notice() {
  cat <<TEXT
Alerts go to $emails.
Azure mails a one-time passcode to each address that this tenant has not confirmed yet.
Enter it within 30 minutes of its arrival: an unconfirmed address may get no alerts.
TEXT
}

deploy() {
  if outputs=$(az deployment sub create --subscription "$subscription" --location "$location" --name "cloud-janitor-$location" \
    --template-file "$root/infra/main.bicep" --parameters "@$parameters" --parameters "systemTopics=$topics" \
    --query properties.outputs --output json 2>"$said"); then
    cat "$said" >&2
    return 0
  fi
  only_roles_lag "$said" || fail_after_error "the deployment failed"
  return 1
}

# An incremental deployment never deletes, so a rule that is turned off would keep its role.
revoke_spare_roles() {
  local marker wanted retired others id spare assignment
  marker=$(output marker)
  wanted=$(jq -c '[to_entries[] | select(.key | startswith("grants")) | .value.value | .. | strings | ascii_downcase]' <<<"$outputs")
  [[ $wanted != '[]' ]] || fail "the deployment names no role assignment, not even the one that reads; nothing was revoked"
  retired=$(jq -c '[.retiredGrants.value[] | ascii_downcase]' <<<"$outputs")
  others=$(parameter kubeconfigSecrets '.[]? | split("/")[2]' && parameter notifySecrets '.[]? | split("/")[2]' &&
    parameter eventHub 'select(length > 0) | split("/")[2]')
  for id in $(printf '%s\n' "$watched" "$others" | sort -fu); do
    spare=$(az role assignment list --all --subscription "$id" --output json |
      jq -r --arg marker "$marker" --argjson wanted "$wanted" --argjson retired "$retired" '.[] | (.name | ascii_downcase) as $name |
        select((.description == $marker and ($name | IN($wanted[]) | not)) or ($name | IN($retired[]))) | .id')
    for assignment in $spare; do
      step "revoking $assignment"
      az role assignment delete --subscription "$id" --ids "$assignment"
    done
  done
}

build() {
  step "building the handler"
  ACTIVITY_LOG=$activity_log LOCAL=false "$root/scripts/package.sh" azure >/dev/null
  app=${DIST:-$root/dist}/azure
  # The host indexes a function even when it is off. One that is not there can fail nothing.
  [[ $activity_log == true ]] || rm -rf "$app/ActivityLog"
  functions=("$app"/*/function.json)
  functions=("${functions[@]#"$app"/}")
}

publish_package() {
  az functionapp deployment source config-zip --ids "$app_id" --src "$package" --output none ||
    fail "publishing failed. If storage refused the upload, the app's role may still be taking effect: run this again in five minutes"
}

# Left alone, Core Tools takes a token of az's current tenant. The pipe keeps ours out of arguments and traces.
publish() {
  if az account get-access-token --subscription "$subscription" --query accessToken --output tsv |
    (cd "$app" && func azure functionapp publish "$app_name" --custom --subscription "$subscription" --access-token-stdin) 2>&1 |
    tee "$said"; then
    return 0
  fi
  # Core Tools gives the host about two minutes after the upload. A new role on the host's storage can take longer.
  [[ $(<"$said") == *"Can't find app with name"* || $(<"$said") == *"Checking the app health"* ]] ||
    fail "publishing failed. If storage refused the upload, the app's role may still be taking effect: run this again in five minutes"
  return 1
}

# Core Tools can succeed when the host has loaded nothing. Asking a host that is still starting fails, so every error is retried.
functions_listed() {
  local reply listed
  unlisted=''
  reply=$(az rest --method get --subscription "$subscription" --url "$app_id/functions?api-version=2023-12-01" --output json 2>"$said") || return 1
  listed=$(jq -nc 'input | [.value[].name | split("/")[-1]]' <<<"$reply" 2>"$said") || return 1
  unlisted=$(printf '%s\n' "${functions[@]}" | jq -nRr --argjson listed "$listed" '[inputs | split("/")[0]] - $listed | join(", ")') ||
    fail "cannot compare the app's functions with those that were published"
  [[ -z $unlisted ]]
}

location='' subscription='' package='' parameters=$root/infra/main.parameters.json
while [[ $# -gt 0 ]]; do
  case $1 in
  -h | --help) usage && exit ;;
  --location | --subscription | --parameters | --package)
    [[ -n ${2:-} && $2 != --* ]] || fail "$1 needs a value"
    printf -v "${1#--}" %s "$2"
    shift 2
    ;;
  *) usage >&2 && fail "unknown argument $1" ;;
  esac
done
[[ -n $location ]] || { usage >&2 && fail "--location is missing"; }
[[ $location =~ ^[a-z0-9]+$ ]] || fail "--location: $location is not a region's name, such as westeurope"

missing=''
tools=(az func go jq zip)
[[ -z $package ]] || tools=(az jq)
[[ -z $package || -f $package ]] || fail "--package: $package does not exist"
for tool in "${tools[@]}"; do
  command -v "$tool" >/dev/null || missing+=" $tool"
done
[[ -z $missing ]] || fail "not installed:$missing (az is the Azure CLI, and func is Azure Functions Core Tools)"
check_parameters

# What the latest attempt said, to tell an error that passes from one that stays.
said=$(mktemp)
trap 'rm -f "$said"' EXIT

subscription=$(az account show ${subscription:+--subscription "$subscription"} --query id --output tsv) ||
  fail "cannot use the subscription; run az login"
watched=$(echo "$subscription" && parameter furtherSubscriptions '.[]?')
watched=$(sort -fu <<<"$watched")
find_topics

activity_log=$(parameter eventHub 'length > 0')
functions=(Backfill Events Sweep Webhook)
[[ $activity_log == false ]] || functions=(ActivityLog "${functions[@]}")
# Built before anything is deployed, so that code that does not compile changes nothing.
[[ -n $package ]] || build

# Said first, since the passcode is sent early in the deployment and can expire before the script ends.
emails=$(parameter alertEmails '[.[]? | tojson] | join(", ")')
[[ -z $emails ]] || passcode_notice >&2

step "deploying the resources to subscription $subscription"
patiently deploy "a new role has not taken effect yet" ||
  fail_after_error "a role has not taken effect after ten minutes. Run this again later;" \
    "if the error stays, check that nothing removes the role or denies access to the janitor's storage accounts"
app_name=$(output appName)
app_id=$(output appId)
account=$(output storageAccount)
dead_letters=$(output deadLetterAccount)
revoke_spare_roles

step "publishing the code to $app_name"
if [[ -n $package ]]; then
  publish_package
elif ! patiently publish "Core Tools cannot find the new app yet, or its host is waiting for a new role"; then
  [[ $(<"$said") != *"Checking the app health"* ]] ||
    fail "the code was uploaded, but the host of $app_id still fails its health check." \
      "Look for its errors in AppTraces and AppExceptions of the workspace $app_name, then run this again"
  fail "$app_id exists, but Core Tools still cannot find it in Resource Graph, so the code is not published." \
    "Run this again later, or publish the zip as docs/deploy-azure.md shows"
fi

step "checking that $app_name lists its functions"
if ! patiently functions_listed "they are not all listed yet"; then
  [[ -n $unlisted ]] || fail_after_error "the code was uploaded, but the list of the functions of $app_id cannot be read"
  fail "the code was uploaded, but $app_id does not list these functions: $unlisted." \
    "Look for the host's errors in AppTraces and AppExceptions of the workspace $app_name, then run this again"
fi

if [[ $(parameter managementGroups length) != 0 ]]; then
  "$root/scripts/deploy-management-groups.sh" --location "$location" --subscription "$subscription"
fi

cat <<TEXT

The janitor is deployed. Check it with:

  APP=$app_id
  ACCOUNT=$account
  DEAD_LETTERS=$dead_letters
  janitor doctor --app "\$APP"
TEXT
if [[ -n $emails ]]; then
  echo
  passcode_notice
  echo "If it has expired, resend it in the portal, from the action group $app_name."
fi
