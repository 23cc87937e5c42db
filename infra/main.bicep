// The janitor on Azure. With the defaults it watches the subscription that it is deployed to, and only reports.
targetScope = 'subscription'

import { enforceSetting, grantedRoles, janitorConfig, readingRoles, writesIn } from 'modules/choices.bicep'

@description('Names the resource group, and starts the names of what is in it.')
@minLength(3)
@maxLength(24)
param name string = 'janitor'

@description('A region that offers the Flex Consumption plan.')
param location string = deployment().location

// generated from the catalogue: azure-parameters
@description('Remove the entries of deleted machines from IP-based backend pools.')
param enforceStalePoolMembers bool = false

@description('With enforceStalePoolMembers, write a load balancer back unchanged when a NIC-based pool names a deleted scale set. It sets azure.refresh.')
param refreshLoadBalancers bool = false

@description('Delete the NICs of VMs that were never made. This cannot be undone.')
param enforceLeakedInterfaces bool = false

@description('Delete routes to nowhere inside the configuration\'s podCIDRs.')
param enforceStaleRoutes bool = false

@description('Remove the addresses of deleted machines from the A and AAAA records of the configuration\'s dns.zones.')
param enforceStaleDnsRecords bool = false

@description('Report a DNS value of a dead machine.')
param includeStaleDnsRecords bool = false

@description('Report a disk that is attached to nothing, with its cost.')
param includeOrphanDisks bool = false

@description('Report a public address that nothing uses, with its cost.')
param includeIdleAddresses bool = false

@description('Report an Application Gateway backend of a deleted machine.')
param includeStaleGatewayMembers bool = false

// JANITOR_ENFORCE and the role assignments both come from this, so neither can be on without the other.
var switches = {
  'stale-pool-members': enforceStalePoolMembers
  'leaked-interfaces': enforceLeakedInterfaces
  'stale-routes': enforceStaleRoutes
  'stale-dns-records': enforceStaleDnsRecords
}
// The same for JANITOR_INCLUDE and the optional rules' reading roles.
var included = {
  'stale-dns-records': includeStaleDnsRecords || enforceStaleDnsRecords
  'orphan-disks': includeOrphanDisks
  'idle-addresses': includeIdleAddresses
  'stale-gateway-members': includeStaleGatewayMembers
}
// end of the generated part

@description('IDs of the only subscriptions in which the enforced rules write, and have their roles. Empty means all.')
param enforceIn string[] = []

@description('Names of rules that do not run at all, such as failed-operations.')
param exclude string[] = []

@description('The configuration, less enforce, enforceIn, include, exclude, azure.subscriptions, azure.managementGroups, azure.endpoint and azure.refresh. Its azure.resourceGroups and dns.zones also limit the roles that write.')
param config object = {}

@description('IDs of further subscriptions of this tenant to watch.')
param furtherSubscriptions string[] = []

@description('IDs of management groups whose subscriptions are all watched. The deployment script grants the roles there, and subscribes their events.')
param managementGroups string[] = []

@description('Resource IDs of groups outside azure.resourceGroups that hold the virtual networks or public addresses of the load balancers.')
param networkGroups string[] = []

@description('Resource IDs of the system topics that the watched subscriptions have already. The deployment script finds them.')
param systemTopics string[] = []

@description('Also subscribe to Resource Notifications, a second source of the deletes of machines.')
param resourceNotifications bool = false

@description('Resource ID of an event hub that the activity log is exported to.')
param eventHub string = ''

@description('The consumer group of eventHub that the janitor reads with.')
param eventHubConsumerGroup string = '$Default'

@description('Resource IDs of the Key Vault secrets that hold the kubeconfigs named in config.')
param kubeconfigSecrets string[] = []

@description('Resource IDs of the Key Vault secrets that notify in config names.')
param notifySecrets string[] = []

@description('Resource ID of a subnet, delegated to Microsoft.App/environments, from which to reach private API servers.')
param subnet string = ''

@description('Object IDs of the people and groups who use the command line with --app, and redrive messages.')
param operators string[] = []

@description('Who gets the alerts.')
param alertEmails string[] = []

@description('Resource IDs of further action groups for the alerts.')
param alertActionGroups string[] = []

var subscriptions = union([subscription().subscriptionId], map(furtherSubscriptions, id => toLower(id)))
var appName = '${toLower(name)}-${uniqueString(subscription().id, toLower(name))}'
// An incremental deployment deletes nothing. The script revokes the assignments with this description that are not in the output grants.
var marker = 'Granted by a parameter of ${appName}'

resource group 'Microsoft.Resources/resourceGroups@2023-07-01' = {
  name: name
  location: location
}

module storage 'modules/storage.bicep' = {
  name: 'storage'
  scope: group
  params: { appName: appName, location: location, operators: operators, marker: marker }
}

module deadLetters 'modules/dead-letters.bicep' = {
  name: 'dead-letters'
  scope: group
  params: { appName: appName, location: location }
}

module monitoring 'modules/monitoring.bicep' = {
  name: 'monitoring'
  scope: group
  params: {
    appName: appName
    location: location
    principalId: storage.outputs.identity.principalId
    subscriptions: subscriptions
    emails: alertEmails
    actionGroups: alertActionGroups
  }
}

// Resource Manager works out a module's scope even when its condition is false.
var hubScope = split(empty(eventHub) ? group.id : eventHub, '/')

module hub 'modules/hub.bicep' = if (!empty(eventHub)) {
  name: '${appName}-hub'
  scope: resourceGroup(hubScope[2], hubScope[4])
  params: { id: eventHub, consumerGroup: eventHubConsumerGroup, identity: storage.outputs.identity, marker: marker }
}

var secretIds = union(kubeconfigSecrets, notifySecrets)

module secrets 'modules/secret.bicep' = [for id in secretIds: {
  name: '${appName}-secret-${uniqueString(id)}'
  scope: resourceGroup(split(id, '/')[2], split(id, '/')[4])
  params: { id: id, principalId: storage.outputs.identity.principalId, marker: marker }
}]

// The host ignores "disabled" in function.json, and resolves a trigger's settings even when its function is off.
// No one can own a name under .invalid, and without a client ID the trigger has no identity to offer it.
var noHub = {
  'AzureWebJobs.ActivityLog.Disabled': 'true'
  ACTIVITY_LOG_HUB: 'none'
  ACTIVITY_LOG_CONSUMER_GROUP: '$Default'
  ActivityLogHub__fullyQualifiedNamespace: 'no-hub.invalid'
  ActivityLogHub__credential: 'managedidentity'
}

module app 'modules/app.bicep' = {
  name: 'app'
  scope: group
  params: {
    appName: appName
    location: location
    identity: storage.outputs.identity
    accountName: storage.outputs.accountName
    insightsName: monitoring.outputs.insightsName
    subnet: subnet
    settings: union(storage.outputs.settings, empty(eventHub) ? noHub : hub.outputs.settings, {
      JANITOR_CONFIG: string(janitorConfig(config, subscriptions, managementGroups, environment().resourceManager, refreshLoadBalancers))
      JANITOR_ENFORCE: enforceSetting(switches)
      JANITOR_ENFORCE_IN: join(enforceIn, ',')
      JANITOR_INCLUDE: enforceSetting(included)
      JANITOR_EXCLUDE: join(exclude, ',')
    })
  }
}

var roleNames = concat(grantedRoles(switches, refreshLoadBalancers), readingRoles(included))
var home = {
  subscription: subscription().subscriptionId
  group: group.name
  account: storage.outputs.accountName
  deadLetterAccount: deadLetters.outputs.accountName
}

module watched 'modules/subscription.bicep' = [for id in subscriptions: {
  name: '${appName}-${uniqueString(id, deployment().location)}'
  scope: subscription(id)
  params: {
    appName: appName
    location: location
    principalId: storage.outputs.identity.principalId
    marker: marker
    roleNames: roleNames
    writes: writesIn(enforceIn, id)
    zones: filter(config.?dns.?zones ?? [], zone => startsWith(toLower(zone), '/subscriptions/${id}/'))
    resourceNotifications: resourceNotifications
    resourceGroups: config.?azure.?resourceGroups ?? []
    networkGroups: map(filter(networkGroups, g => toLower(split(g, '/')[2]) == id), g => split(g, '/')[4])
    systemTopics: filter(systemTopics, topic => toLower(split(topic, '/')[2]) == id)
    home: home
  }
}]

output appId string = app.outputs.id
output appName string = appName
output storageAccount string = storage.outputs.accountName
output deadLetterAccount string = deadLetters.outputs.accountName
output marker string = marker
// What scripts/deploy-management-groups.sh needs.
output forGroups object = {
  appName: appName
  location: location
  principalId: storage.outputs.identity.principalId
  home: home
  roleNames: roleNames
  enforceIn: map(enforceIn, id => toLower(id))
  zones: config.?dns.?zones ?? []
  resourceNotifications: resourceNotifications
  managementGroups: managementGroups
  subscriptions: subscriptions
}
output grantsToOperators array = storage.outputs.grants
output grantsOnHub array = empty(eventHub) ? [] : hub.outputs.grants
output grantsOnSecrets array = [for (id, i) in secretIds: secrets[i].outputs.grants]
output grantsInSubscriptions array = [for (id, i) in subscriptions: watched[i].outputs.grants]
output retiredGrants array = [for (id, i) in subscriptions: watched[i].outputs.retiredGrant]
