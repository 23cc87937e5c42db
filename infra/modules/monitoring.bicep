// Application Insights, and the alerts that read the handler's JSON lines in it.
import { builtInRoles } from 'names.bicep'

param appName string
param location string
param principalId string
param subscriptions string[]
param emails string[]
param actionGroups string[]

resource workspace 'Microsoft.OperationalInsights/workspaces@2022-10-01' = {
  name: appName
  location: location
  properties: { sku: { name: 'PerGB2018' }, retentionInDays: 30 }
}

// Without local authentication, knowing the connection string is not enough to raise or silence an alert.
resource insights 'Microsoft.Insights/components@2020-02-02' = {
  name: appName
  location: location
  kind: 'web'
  properties: { Application_Type: 'web', WorkspaceResourceId: workspace.id, DisableLocalAuth: true }
}

resource publisher 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  name: guid(insights.id, principalId, builtInRoles.metricsPublisher)
  scope: insights
  properties: {
    roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', builtInRoles.metricsPublisher)
    principalId: principalId
    principalType: 'ServicePrincipal'
  }
}

resource recipients 'Microsoft.Insights/actionGroups@2023-01-01' = {
  name: appName
  location: 'global'
  properties: {
    enabled: true
    groupShortName: 'janitor'
    emailReceivers: [for (email, i) in emails: { name: 'email-${i}', emailAddress: email, useCommonAlertSchema: true }]
  }
}

var places = string(map(subscriptions, id => 'azure/${id}'))

resource alerts 'Microsoft.Insights/scheduledQueryRules@2022-06-15' = [
  for alert in loadJsonContent('alerts.json'): {
    name: '${appName}-${alert.name}'
    location: location
    properties: {
      description: alert.description
      severity: alert.severity
      enabled: true
      scopes: [workspace.id]
      evaluationFrequency: 'PT15M'
      windowSize: alert.window
      // A lasting condition is told once, and again when it ends. News is told each time.
      autoMitigate: alert.lasting
      // A new workspace may not have its tables yet.
      skipQueryValidation: true
      criteria: {
        allOf: [
          {
            query: replace('AppTraces | extend line = parse_json(Message) | ${join(alert.query, ' | ')}', 'PLACES', places)
            timeAggregation: 'Count'
            operator: 'GreaterThan'
            threshold: 0
          }
        ]
      }
      actions: { actionGroups: concat([recipients.id], actionGroups) }
    }
  }
]

output insightsName string = insights.name
