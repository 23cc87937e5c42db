# The steps of drill.sh on Azure. The two share their variables.
# shellcheck shell=bash disable=SC2034,SC2154

cli=az rule=stale-pool-members

azure() { az "$@" --subscription "$account" --output json; }

pool() { azure rest --url "$container?api-version=2023-09-01" "$@"; }

prepare() {
  [[ -n $location && $app =~ ^/subscriptions/([0-9A-Fa-f-]+)/ ]] || fail "give --location, and the function app's resource ID as --app"
  account=${BASH_REMATCH[1]} deployment=(--app "$app")
  azure account show >/dev/null || fail "cannot use the subscription $account; run az login"
}

describe() {
  cat <<TEXT
In subscription $account, $location, this makes the resource group $name: a network, a scale set
of two $size machines and an internal load balancer. It deletes one of the two, and the group when it ends.
That takes about 15 minutes. With the default size it costs under \$0.05 an hour at the list prices of East US.
TEXT
}

# The entries are named after their machines, as Kubernetes's cloud provider names them.
create() {
  local outputs machines
  azure group create --name "$name" --location "$location" >/dev/null
  outputs=$(azure deployment group create --resource-group "$name" --template-file "$root/infra/drill/azure.bicep" --parameters "size=$size" |
    jq -e '.properties.outputs | map_values(.value)')
  container=$(jq -er .pool <<<"$outputs")
  machines=$(azure vmss nic list --resource-group "$name" --vmss-name drill | jq -e 'map((.virtualMachine.id | split("/")[-1]) as $number |
    {$number, name: ("drill" + ("00000" + $number)[-6:]), address: (.ipConfigurations[0] | .privateIPAddress // .privateIpAddress)})')
  instance=$(jq -er '.[0].number' <<<"$machines")
  doomed=$(jq -er '.[0].address' <<<"$machines")
  live=$(jq -er '.[1].address' <<<"$machines")
  pool --method put --body "$(jq -c --arg network "$(jq -er .network <<<"$outputs")" \
    '{properties: {loadBalancerBackendAddresses: map({name, properties: {ipAddress: .address, virtualNetwork: {id: $network}}})}}' <<<"$machines")" >/dev/null
  azure network lb wait --resource-group "$name" --name drill --updated --interval 5 --timeout 600
  before=$(pool --method get)
}

members() { pool --method get | jq -r '.properties.loadBalancerBackendAddresses[]?.properties.ipAddress'; }

kill_one() { azure vmss delete-instances --resource-group "$name" --name drill --instance-ids "$instance" >/dev/null; }

# The janitor counts on Azure to refuse a write of a pool that has changed since it was read. This pool has, twice.
further_checks() {
  local said etag
  step "writing the pool with a stale If-Match"
  azure network lb wait --resource-group "$name" --name drill --updated --interval 5 --timeout 600
  etag=$(jq -er .etag <<<"$before")
  if said=$(pool --method put --headers "If-Match=$etag" --body "$before" 2>&1); then
    fail "AZURE ACCEPTED A STALE If-Match. The janitor could then overwrite a change that someone makes to a pool in the same moment"
  fi
  [[ $said == *PreconditionFailed* || $said == *"Precondition Failed"* ]] || fail "the write failed for another cause, so If-Match was not tried: $said"
  step "Azure refused it, as the janitor assumes"
}

destroy() {
  local exists
  exists=$(azure group exists --name "$name") && { [[ $exists == false ]] || azure group delete --name "$name" --yes; }
}

destroy_command() { echo "az group delete --subscription $account --name $name"; }
