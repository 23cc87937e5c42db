// Package event turns any supported payload into signals: hints about where to look.
package event

import (
	"net/netip"
	"time"
)

// Cloud names a provider.
type Cloud string

// The providers.
const (
	AWS   Cloud = "aws"
	Azure Cloud = "azure"
)

// Kind is what an event claims has happened.
type Kind string

// The kinds of signal.
const (
	Appeared Kind = "appeared"
	Leaving  Kind = "leaving"
	Gone     Kind = "gone"
	Changed  Kind = "changed"
	// Registered says when a target was made, and which group to read after a later death.
	Registered Kind = "registered"
	Failed     Kind = "failed"
	Sweep      Kind = "sweep"
)

// Signal is one hint. Nothing in it is proof.
type Signal struct {
	Cloud Cloud `json:"cloud"`
	Kind  Kind  `json:"kind"`
	// Resource is an instance ID, a target group's ARN or an Azure resource ID, as the event spelt it. A sweep has none.
	Resource string `json:"resource,omitempty"`
	// Account is the AWS account or the Azure subscription. With Region it is empty on a sweep of the whole cloud.
	Account string `json:"account,omitempty"`
	Region  string `json:"region,omitempty"`
	// Time is zero when the event has none that parses.
	Time    time.Time `json:"time,omitzero"`
	Launch  *Launch   `json:"launch,omitempty"`
	Failure *Failure  `json:"failure,omitempty"`
	// Target is the address or the instance ID that was registered.
	Target string `json:"target,omitempty"`
	// Port is the target's, and is zero if the call left it to the group.
	Port int32 `json:"port,omitempty"`
}

// Launch is what a RunInstances record says of one instance.
type Launch struct {
	Name string `json:"name,omitempty"`
	// Holdings has the primary address of each interface before its others.
	Holdings []Holding `json:"holdings"`
	// Primary is the instance's own address, and Requested are those that the request named.
	Primary   netip.Addr   `json:"primary,omitzero"`
	Requested []netip.Addr `json:"requested,omitempty"`
	// Node and InFleet say that its tags are those of a Kubernetes node, and of a member of an Auto Scaling group or the like.
	Node    bool `json:"node,omitempty"`
	InFleet bool `json:"inFleet,omitempty"`
	// Tags are not passed on in a follow-up, by which time the ledger has what it needs of them.
	Tags map[string]string `json:"-"`
}

// Holding is an address (as a full-length prefix) or a delegated prefix in a VPC.
type Holding struct {
	VPC       string       `json:"vpc"`
	Interface string       `json:"interface,omitempty"`
	Prefix    netip.Prefix `json:"prefix"`
}

// Failure describes a failed Azure write or delete.
type Failure struct {
	Operation   string `json:"operation"`
	Correlation string `json:"correlation,omitempty"`
	Caller      string `json:"caller,omitempty"`
	// Causes lists the error and its nested details, outermost first. It is empty when the event carries no error.
	Causes []Cause `json:"causes,omitempty"`
}

// Cause is one level of an Azure error.
type Cause struct {
	Code    string `json:"code"`
	Message string `json:"message,omitempty"`
}

// Ref points at a finding that should be proven again. Like a signal, it is only a hint.
type Ref struct {
	Rule string `json:"rule"`
	// Place is aws/ACCOUNT/REGION or azure/SUBSCRIPTION.
	Place    string `json:"place"`
	Resource string `json:"resource"`
	Item     string `json:"item,omitempty"`
	// Owner is the machine on which the proof rested.
	Owner string `json:"owner,omitempty"`
}

// Work is what a payload asks of the janitor.
type Work struct {
	Signals []Signal `json:"signals,omitempty"`
	Refs    []Ref    `json:"refs,omitempty"`
	// Hop counts the follow-ups that this work has had.
	Hop int `json:"hop,omitempty"`
	// Depth counts the invocations in a row that led here, whatever their work. Lambda's loop detection counts the same.
	Depth int `json:"depth,omitempty"`
}
