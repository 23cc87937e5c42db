// Two of the smallest machines and an IP-based pool, in a network with no public address. scripts/drill.sh makes and deletes it.
param location string = resourceGroup().location

@description('Any size that the region offers to this subscription.')
param size string = 'Standard_B1ls'

@description('Nobody signs in, but Azure wants an account.')
param user string = 'drill'

@description('The prefix makes a password of a GUID, which has too few kinds of character.')
@secure()
param password string = 'D!${newGuid()}'

resource network 'Microsoft.Network/virtualNetworks@2023-09-01' = {
  name: 'drill'
  location: location
  properties: {
    addressSpace: { addressPrefixes: ['10.255.0.0/24'] }
    subnets: [{ name: 'machines', properties: { addressPrefix: '10.255.0.0/24' } }]
  }
}

var subnet = { id: '${network.id}/subnets/machines' }

resource balancer 'Microsoft.Network/loadBalancers@2023-09-01' = {
  name: 'drill'
  location: location
  sku: { name: 'Standard', tier: 'Regional' }
  properties: {
    frontendIPConfigurations: [{ name: 'inside', properties: { subnet: subnet } }]
    backendAddressPools: [{ name: 'machines' }]
  }
}

resource machines 'Microsoft.Compute/virtualMachineScaleSets@2024-03-01' = {
  name: 'drill'
  location: location
  sku: { name: size, capacity: 2 }
  properties: {
    orchestrationMode: 'Uniform'
    overprovision: false
    upgradePolicy: { mode: 'Manual' }
    virtualMachineProfile: {
      osProfile: { computerNamePrefix: 'drill', adminUsername: user, adminPassword: password }
      storageProfile: {
        imageReference: { publisher: 'Canonical', offer: 'ubuntu-24_04-lts', sku: 'minimal', version: 'latest' }
        osDisk: { createOption: 'FromImage', managedDisk: { storageAccountType: 'Standard_LRS' } }
      }
      networkProfile: {
        networkInterfaceConfigurations: [
          { name: 'drill', properties: { primary: true, ipConfigurations: [{ name: 'drill', properties: { subnet: subnet } }] } }
        ]
      }
    }
  }
}

output pool string = '${balancer.id}/backendAddressPools/machines'
output network string = network.id
