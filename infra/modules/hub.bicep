// Lets the ActivityLog function read an event hub that exists.
import { builtInRoles, managedIdentity } from 'names.bicep'

param id string
param consumerGroup string
param identity managedIdentity
param marker string

resource namespace 'Microsoft.EventHub/namespaces@2024-01-01' existing = {
  name: split(id, '/')[8]
  resource hub 'eventhubs' existing = { name: split(id, '/')[10] }
}

resource receiver 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  name: guid(toLower(id), identity.principalId, builtInRoles.hubReceiver)
  scope: namespace::hub
  properties: {
    description: marker
    roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', builtInRoles.hubReceiver)
    principalId: identity.principalId
    principalType: 'ServicePrincipal'
  }
}

output settings object = {
  ACTIVITY_LOG_HUB: split(id, '/')[10]
  ACTIVITY_LOG_CONSUMER_GROUP: consumerGroup
  // The endpoint reads https://HOST:443/.
  ActivityLogHub__fullyQualifiedNamespace: split(split(namespace.properties.serviceBusEndpoint, '/')[2], ':')[0]
  ActivityLogHub__credential: 'managedidentity'
  ActivityLogHub__clientId: identity.clientId
}
output grants array = [receiver.name]
