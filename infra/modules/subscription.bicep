// Adds one subscription to the janitor's watch: its roles there, and its events.
targetScope = 'subscription'

import { storageHome } from 'names.bicep'

param appName string
param location string
param principalId string
param marker string
param home storageHome

@description('The entries of roles.json to assign.')
param roleNames string[]

@description('Whether the enforced rules write here. If not, only the reading roles and those for networkGroups are assigned.')
param writes bool

@description('Where the roles that write are assigned. Empty means the whole subscription.')
param resourceGroups string[]

@description('Groups that get only the linked actions of those roles.')
param networkGroups string[]

@description('Resource IDs of the private zones whose records may be written.')
param zones string[]

param resourceNotifications bool

@description('The system topic that the subscription has already, if it has one: Event Grid allows no second.')
@maxLength(1)
param systemTopics string[]

module access 'access.bicep' = {
  name: '${deployment().name}-access'
  params: {
    appName: appName
    principalId: principalId
    marker: marker
    roleNames: roleNames
    writes: writes
    resourceGroups: resourceGroups
    networkGroups: networkGroups
    zones: zones
  }
}

// A topic must lie in the subscription that it reports on.
var isHome = subscription().subscriptionId == home.subscription
var ownGroup = isHome ? home.group : appName
var topicId = first(concat(systemTopics, [
  '${subscription().id}/resourceGroups/${ownGroup}/providers/Microsoft.EventGrid/systemTopics/${appName}'
]))!

resource group 'Microsoft.Resources/resourceGroups@2023-07-01' = if ((empty(systemTopics) || resourceNotifications) && !isHome) {
  name: appName
  location: location
}

module topic 'topic.bicep' = if (empty(systemTopics)) {
  name: '${appName}-topic'
  scope: resourceGroup(split(topicId, '/')[4])
  params: { name: appName }
  dependsOn: [group]
}

module events 'events.bicep' = {
  name: '${appName}-events'
  scope: resourceGroup(split(topicId, '/')[4])
  params: { appName: appName, topicName: split(topicId, '/')[8], home: home }
  dependsOn: [topic]
}

module notificationTopic 'topic.bicep' = if (resourceNotifications) {
  name: '${appName}-notification-topic'
  scope: resourceGroup(ownGroup)
  params: { name: '${appName}-notifications', topicType: 'Microsoft.ResourceNotifications.Resources' }
  dependsOn: [group]
}

module notifications 'events.bicep' = if (resourceNotifications) {
  name: '${appName}-notifications'
  scope: resourceGroup(ownGroup)
  params: { appName: appName, topicName: '${appName}-notifications', home: home, ofNotifications: true }
  dependsOn: [notificationTopic, events]
}

output grants array = access.outputs.grants
output retiredGrant string = events.outputs.retiredGrant
