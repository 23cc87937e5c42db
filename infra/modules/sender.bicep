// Lets a system topic add to the queue and write dead letters.
import { builtInRoles, deadLetterContainer } from 'names.bicep'

param accountName string
param principalId string

resource account 'Microsoft.Storage/storageAccounts@2023-01-01' existing = {
  name: accountName
  resource blobs 'blobServices' existing = {
    name: 'default'
    resource deadLetters 'containers' existing = { name: deadLetterContainer }
  }
}

// On the account, which is where Event Grid's documentation puts it.
resource send 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  name: guid(account.id, principalId, builtInRoles.queueSender)
  scope: account
  properties: {
    roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', builtInRoles.queueSender)
    principalId: principalId
    principalType: 'ServicePrincipal'
  }
}

// On the container alone: the topic may be another team's, and the account also holds the app's code.
resource deadLetter 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  name: guid(account.id, principalId, builtInRoles.blobContributor)
  scope: account::blobs::deadLetters
  properties: {
    roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', builtInRoles.blobContributor)
    principalId: principalId
    principalType: 'ServicePrincipal'
  }
}
