// The janitor's custom roles in one subscription, and their assignments.
targetScope = 'subscription'

param appName string
param principalId string
param marker string
param roleNames string[]
param writes bool
param resourceGroups string[]
param networkGroups string[]
param zones string[]

var granted = filter(loadJsonContent('roles.json'), role => contains(roleNames, role.name))

// Reads always cover the subscription, since the holder of an address can be in any group.
var whole = map(filter(granted, role => writes || role.scope == 'subscription'), role => {
  name: role.name
  actions: concat(role.actions, role.linked)
  onZones: role.scope == 'zones'
  groups: role.scope == 'groups' ? resourceGroups : []
})
// Azure checks a linked action on the network. That group gets no right to change its own load balancers.
var joining = map(filter(granted, role => !empty(role.linked) && (!empty(resourceGroups) || !writes) && !empty(networkGroups)), role => {
  name: '${role.name} (network)'
  actions: role.linked
  onZones: false
  groups: networkGroups
})
var roles = map(concat(whole, joining), role => union(role, { guid: guid(subscription().id, appName, role.name) }))

resource definitions 'Microsoft.Authorization/roleDefinitions@2022-04-01' = [
  for role in roles: {
    name: role.guid
    properties: {
      // A role's name must be unique in the tenant.
      roleName: '${appName} ${role.name} ${subscription().subscriptionId}'
      description: 'What the cloud janitor needs for: ${role.name}.'
      type: 'CustomRole'
      assignableScopes: [subscription().id]
      permissions: [{ actions: role.actions }]
    }
  }
]

var everywhere = map(filter(roles, role => empty(role.groups) && !role.onZones), role => {
  role: role.guid
  name: guid(subscription().id, principalId, role.guid)
})
var inGroups = flatten(map(roles, role => map(union(map(role.groups, g => toLower(g)), []), group => {
  role: role.guid
  group: group
  name: guid(subscription().id, group, principalId, role.guid)
})))
var onZones = flatten(map(filter(roles, role => role.onZones), role => map(union(map(zones, z => toLower(z)), []), zone => {
  role: role.guid
  zone: zone
  name: guid(zone, principalId, role.guid)
})))

resource assignments 'Microsoft.Authorization/roleAssignments@2022-04-01' = [
  for grant in everywhere: {
    name: grant.name
    properties: {
      description: marker
      roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', grant.role)
      principalId: principalId
      principalType: 'ServicePrincipal'
    }
    dependsOn: [definitions]
  }
]

module groupAssignments 'group-access.bicep' = [
  for grant in inGroups: {
    name: 'janitor-${grant.name}'
    scope: resourceGroup(grant.group)
    params: { name: grant.name, role: grant.role, principalId: principalId, marker: marker }
    dependsOn: [definitions]
  }
]

module zoneAssignments 'zone-access.bicep' = [
  for grant in onZones: {
    name: 'janitor-${grant.name}'
    scope: resourceGroup(split(grant.zone, '/')[4])
    params: { name: grant.name, zoneName: split(grant.zone, '/')[8], role: grant.role, principalId: principalId, marker: marker }
    dependsOn: [definitions]
  }
]

output grants array = map(concat(everywhere, inGroups, onZones), grant => grant.name)
