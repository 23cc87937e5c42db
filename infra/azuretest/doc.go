// Package azuretest holds the Azure deployment to the code: its roles, event filters, alerts, settings, script and packaged handler.
package azuretest
