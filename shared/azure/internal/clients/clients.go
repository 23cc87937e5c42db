// Package clients makes the typed Resource Manager clients that the janitor uses.
//
// It is a package of its own for the compiler's sake: one that can see a ClientFactory
// compiles the pollers of every Azure API again, which takes many seconds on each build.
package clients

import (
	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"
)

// ComputeAPI is older than the SDK's own version, which the sovereign clouds are not known to have.
const ComputeAPI = "2025-04-01"

// Typed are one subscription's clients.
type Typed struct {
	Interfaces  *armnetwork.InterfacesClient
	ScaleSets   *armcompute.VirtualMachineScaleSetsClient
	ScaleSetVMs *armcompute.VirtualMachineScaleSetVMsClient
	VMs         *armcompute.VirtualMachinesClient
}

// New makes no call. The clients of one factory share a token.
func New(subscription string, credential azcore.TokenCredential, options *arm.ClientOptions) (Typed, error) {
	network, err := armnetwork.NewClientFactory(subscription, credential, options)
	if err != nil {
		return Typed{}, err
	}
	pinned := *options
	pinned.APIVersion = ComputeAPI
	compute, err := armcompute.NewClientFactory(subscription, credential, &pinned)
	if err != nil {
		return Typed{}, err
	}
	return Typed{
		Interfaces:  network.NewInterfacesClient(),
		ScaleSets:   compute.NewVirtualMachineScaleSetsClient(),
		ScaleSetVMs: compute.NewVirtualMachineScaleSetVMsClient(),
		VMs:         compute.NewVirtualMachinesClient(),
	}, nil
}
