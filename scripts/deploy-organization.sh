#!/usr/bin/env bash
# Gives the accounts of an AWS organization the janitor's role and the forwarding of their events, as two StackSets that follow new accounts.
set -euo pipefail

usage() {
  cat <<'TEXT'
usage: scripts/deploy-organization.sh --stack NAME [--region REGION] [--regions LIST] [--operator ARN] [--boundary NAME]

  --stack     the janitor's stack, deployed with the parameter Organization
  --region    where that stack is (default: the AWS CLI's)
  --regions   regions whose events are forwarded, with commas (default: the stack's Regions)
  --operator  a role or user that may also assume the member role, to use the command line
  --boundary  the name of a policy that each account has, to bound the two roles there

--operator and --boundary stay as they were when you leave them out. Give none to take one away.

Run it in the janitor's account, which is the management account or a delegated administrator,
and again after each change to the stack's parameters. See docs/organizations.md.
TEXT
}

fail() {
  echo "deploy-organization.sh: $*" >&2
  exit 1
}

step() { echo "==> $*" >&2; }

cloudformation() { aws cloudformation "$@" ${region:+--region "$region"} --output json; }

stack_sets() { cloudformation "$@" --call-as "$call_as"; }

parameter() { jq -r --arg name "$1" '.Parameters[] | select(.ParameterKey == $name) | .ParameterValue' <<<"$described"; }

output() { jq -r --arg name "$1" '.Outputs[]? | select(.OutputKey == $name) | .OutputValue' <<<"$described"; }

# await SET OPERATION waits for it, notes each account and region in which it failed, and leaves all of its results in results.
await() {
  local status failures
  while :; do
    status=$(stack_sets describe-stack-set-operation --stack-set-name "$1" --operation-id "$2" | jq -er .StackSetOperation.Status)
    [[ $status == RUNNING || $status == QUEUED || $status == STOPPING ]] || break
    sleep 15
  done
  # A region that a service control policy denies is outside "all". The role's one region never is.
  results=$(stack_sets list-stack-set-operation-results --stack-set-name "$1" --operation-id "$2" |
    jq -c --argjson all "$all_regions" --arg set "$1" '[.Summaries[] |
      .Denied = ($all and ($set | endswith("-events")) and .Status != "SUCCEEDED" and (.StatusReason // "" | test("service control polic"; "i")))]')
  failures=$(jq -r --arg set "$1" '.[] | select(.Status != "SUCCEEDED" and (.Denied | not)) |
    "\($set) in \(.Account), \(.Region): \(.StatusReason // .Status | tojson)"' <<<"$results")
  [[ $status == SUCCEEDED || -n $failures || $(jq 'any(.Denied)' <<<"$results") == true ]] || failures="$1: the operation ended $status"
  [[ -z $failures ]] || troubles+=$failures$'\n'
}

set_exists() { jq -e --arg name "$1" 'any(.Summaries[]; .StackSetName == $name)' <<<"$sets" >/dev/null; }

# kept GIVEN PARAMETER is what was given or else, if nothing was, what the role's StackSet has already.
kept() {
  [[ $1 != none ]] || return 0
  jq -r --arg given "$1" --arg name "$2" \
    'if $given != "" then $given else .StackSet.Parameters[]? | select(.ParameterKey == $name) | .ParameterValue end' <<<"$role_set"
}

# deploy_set SET TEMPLATE PARAMETERS REGIONS makes or updates a StackSet, and gives it the units and regions that it lacks.
deploy_set() {
  local name=$1 regions=$4 definition operation
  # One account that refuses must not stop the others.
  local preferences=(--operation-preferences 'FailureTolerancePercentage=100,MaxConcurrentPercentage=25,RegionConcurrencyType=PARALLEL')
  definition=(--stack-set-name "$name" --template-body "file://$root/infra/$2" --parameters "$3" --capabilities CAPABILITY_NAMED_IAM
    --permission-model SERVICE_MANAGED --auto-deployment 'Enabled=true,RetainStacksOnAccountRemoval=false')
  if set_exists "$name"; then
    step "updating the StackSet $name"
    operation=$(stack_sets update-stack-set "${definition[@]}" "${preferences[@]}" | jq -er .OperationId)
    await "$name" "$operation"
  else
    step "making the StackSet $name"
    stack_sets create-stack-set "${definition[@]}" >/dev/null
  fi
  step "deploying it to $units in $regions"
  operation=$(stack_sets create-stack-instances --stack-set-name "$name" --deployment-targets "OrganizationalUnitIds=$units" \
    --regions "$(jq -Rc 'split(",")' <<<"$regions")" "${preferences[@]}" | jq -er .OperationId)
  await "$name" "$operation"
}

# leave_out_denied SET follows the operation that deployed it. New accounts are not to try a region that every account denies.
leave_out_denied() {
  local shut_out everywhere operation
  jq -r 'map(select(.Denied)) | group_by(.Region)[] |
    "\(.[0].Region) is left out in \(map(.Account) | join(", ")): a service control policy denies it."' <<<"$results"
  shut_out=$(jq -r 'group_by(.Account)[] | select(all(.Denied)) | "\(.[0].Account): a service control policy denies every region"' <<<"$results")
  [[ -z $shut_out ]] || troubles+=$shut_out$'\n'
  everywhere=$(jq -c '[group_by(.Region)[] | select(all(.Denied)) | .[0].Region]' <<<"$results")
  [[ $everywhere != '[]' ]] || return 0
  operation=$(stack_sets delete-stack-instances --stack-set-name "$1" --deployment-targets "OrganizationalUnitIds=$units" \
    --regions "$everywhere" --retain-stacks | jq -er .OperationId)
  await "$1" "$operation"
}

# The member role grants what the stack's own role does, so it takes the stack's parameters for the rules.
member_parameters() {
  jq -c --arg janitor "$(output RoleArn)" --arg name "$role" --arg operator "$operator" --arg boundary "$boundary" '
    [.Parameters[] | select(.ParameterKey | test("^(Enforce|Include).|^(DnsZones|EksClusters|Organization)$")) | {ParameterKey, ParameterValue}] +
    ({JanitorRoleArn: $janitor, RoleName: $name, OperatorArn: $operator, PermissionsBoundary: $boundary} | to_entries | map({ParameterKey: .key, ParameterValue: .value}))' <<<"$described"
}

root=$(CDPATH='' cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
stack='' region='' regions='' operator='' boundary='' troubles='' all_regions=false
while [[ $# -gt 0 ]]; do
  case $1 in
  -h | --help) usage && exit ;;
  --stack | --region | --regions | --operator | --boundary)
    [[ -n ${2:-} && $2 != --* ]] || fail "$1 needs a value"
    printf -v "${1#--}" %s "$2"
    shift 2
    ;;
  *) usage >&2 && fail "unknown argument $1" ;;
  esac
done
[[ -n $stack ]] || { usage >&2 && fail "--stack is missing"; }
for tool in aws jq; do
  command -v "$tool" >/dev/null || fail "not installed: $tool"
done

described=$(cloudformation describe-stacks --stack-name "$stack" | jq -e '.Stacks[0]') || fail "cannot read the stack $stack"
role=$(output OrganizationRole)
[[ -n $role ]] || fail "the stack $stack has no Organization: deploy it with that parameter first"
inbox=$(output InboxArn)
IFS=: read -r _ _ _ region account _ <<<"$inbox"

organization=$(aws organizations describe-organization --region "$region" --output json | jq -e .Organization)
[[ $(jq -r .Id <<<"$organization") == "$(parameter Organization)" ]] || fail "the stack's Organization is not the one that account $account belongs to"
management=$(jq -r .MasterAccountId <<<"$organization")
call_as=DELEGATED_ADMIN
[[ $management != "$account" ]] || call_as=SELF
said=$(mktemp)
trap 'rm -f "$said"' EXIT
if ! access=$(stack_sets describe-organizations-access 2>"$said" | jq -r .Status); then
  cat "$said" >&2
  [[ $call_as == SELF || $(<"$said") != *"delegated administrator"* ]] ||
    fail "account $account is neither the management account nor a delegated administrator of StackSets"
  fail "cannot ask whether StackSets have access to the organization; the cause is above"
fi
[[ $access == ENABLED ]] || fail "StackSets have no access to the organization. In the management account, run: aws cloudformation activate-organizations-access"

units=$(parameter OrganizationUnits)
[[ -n $units ]] || units=$(aws organizations list-roots --region "$region" --output json | jq -er '.Roots[0].Id')
regions=${regions:-$(parameter Regions)}
if [[ $regions == all ]]; then
  all_regions=true
  # A StackSet fails in a region that an account has not opted in to, so only sweeps cover those.
  regions=$(aws ec2 describe-regions --region "$region" --filters Name=opt-in-status,Values=opt-in-not-required --output json | jq -r '[.Regions[].RegionName] | sort | join(",")')
fi
regions=${regions:-$region}

sets=$(stack_sets list-stack-sets --status ACTIVE)
role_set='{}'
if set_exists "$stack-role"; then role_set=$(stack_sets describe-stack-set --stack-set-name "$stack-role"); fi
operator=$(kept "$operator" OperatorArn)
boundary=$(kept "$boundary" PermissionsBoundary)

deploy_set "$stack-role" member-role.yaml "$(member_parameters)" "$region"
deploy_set "$stack-events" forward-events.yaml "$(jq -nc --arg inbox "$inbox" --arg boundary "$boundary" \
  '[{ParameterKey: "InboxArn", ParameterValue: $inbox}, {ParameterKey: "PermissionsBoundary", ParameterValue: $boundary}]')" "$regions"
leave_out_denied "$stack-events"

# A StackSet never deploys to the management account, which lies in the root and in no unit.
if [[ $units == r-* && $call_as == SELF ]]; then
  for other in ${regions//,/ }; do
    [[ $other != "$region" ]] || continue
    step "forwarding this account's own events in $other"
    aws cloudformation deploy --region "$other" --stack-name "$stack-events" --template-file "$root/infra/forward-events.yaml" \
      --parameter-overrides "InboxArn=$inbox" "PermissionsBoundary=$(parameter PermissionsBoundary)" \
      --capabilities CAPABILITY_IAM --no-fail-on-empty-changeset >&2 || troubles+="$stack-events in $account, $other"$'\n'
  done
elif [[ $units == r-* ]]; then
  echo "The management account $management got neither the role nor the forwarding. Deploy both there as ordinary stacks," \
    "or list it under aws.organization.exclude."
fi

[[ -z $troubles ]] || fail $'all else is deployed, but these failed. Mend the causes and run this again:\n'"$troubles"
echo "The organization is covered. Check it with: janitor doctor --stack $stack --region $region"
