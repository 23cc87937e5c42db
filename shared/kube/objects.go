// Package kube reads what clusters claim. It never writes to one.
package kube

import (
	"cmp"
	"net/netip"
	"strings"
	"time"

	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/text"
)

// Machine is an OpenShift or Gardener Machine, or a Cluster API AWSMachine or AzureMachine.
type Machine struct {
	Kind, Namespace, Name string
	// Cluster comes from the object's labels, and may be empty.
	Cluster string
	// ProviderID is empty until the controller has settled on an instance.
	ProviderID string
	Failed     bool
	// FromFile is set on one of a --machines file.
	FromFile bool
}

func (m Machine) String() string {
	return m.Kind + " " + strings.TrimPrefix(m.Namespace+"/"+m.Name, "/")
}

// Node is a Kubernetes Node.
type Node struct {
	Name, ProviderID string
	Ready            bool
	// HangsOn names the finalizers that its deletion waits for, if that has begun.
	HangsOn string
	// Addresses are the internal ones.
	Addresses []netip.Addr
}

// Machines is the answer to "what does this cluster claim?".
type Machines struct {
	Items []Machine
	// Installed is false unless a live read found one of the kinds. A cluster without them cannot be said to disown anything.
	Installed bool
	// Saved is the time of the --machines file if that stands in for the cluster, or for part of it, and is otherwise zero.
	Saved time.Time
}

// InstanceID returns the EC2 instance that a provider ID names, or "". Writers differ in slashes and in whether they give the zone.
func InstanceID(providerID string) string {
	id := strings.ToLower(strings.TrimRight(strings.TrimSpace(providerID), "/"))
	last := id[strings.LastIndex(id, "/")+1:]
	if !strings.HasPrefix(last, "i-") || last == "i-" || last != id && !strings.HasPrefix(id, "aws:") {
		return ""
	}
	return last
}

// object is the part of any of the kinds that the janitor reads. In YAML its keys are the field names in lower case.
type object struct {
	Kind     string `json:"kind"`
	Metadata struct {
		Name              string            `json:"name"`
		Namespace         string            `json:"namespace"`
		Labels            map[string]string `json:"labels"`
		DeletionTimestamp string            `json:"deletionTimestamp"`
		Finalizers        []string          `json:"finalizers"`
		// Continue is set on a list that has further pages.
		Continue string `json:"continue"`
	} `json:"metadata"`
	Spec struct {
		ProviderID string `json:"providerID"`
	} `json:"spec"`
	Status struct {
		Phase         string `json:"phase"`
		FailureReason string `json:"failureReason"`
		CurrentStatus struct {
			Phase string `json:"phase"`
		} `json:"currentStatus"`
		Addresses []struct {
			Type    string `json:"type"`
			Address string `json:"address"`
		} `json:"addresses"`
		Conditions []struct {
			Type   string `json:"type"`
			Status string `json:"status"`
		} `json:"conditions"`
	} `json:"status"`
}

func (o object) machine() Machine {
	labels := o.Metadata.Labels
	return Machine{
		Kind: o.Kind, Namespace: o.Metadata.Namespace, Name: o.Metadata.Name, ProviderID: o.Spec.ProviderID,
		Cluster: cmp.Or(labels["machine.openshift.io/cluster-api-cluster"], labels["cluster.x-k8s.io/cluster-name"]),
		Failed:  strings.EqualFold(cmp.Or(o.Status.Phase, o.Status.CurrentStatus.Phase), "Failed") || o.Status.FailureReason != "",
	}
}

func (o object) node() Node {
	n := Node{Name: o.Metadata.Name, ProviderID: o.Spec.ProviderID}
	if o.Metadata.DeletionTimestamp != "" {
		n.HangsOn = text.Clip(strings.Join(o.Metadata.Finalizers, ", "), 200)
	}
	for _, c := range o.Status.Conditions {
		n.Ready = n.Ready || strings.EqualFold(c.Type, "Ready") && strings.EqualFold(c.Status, "True")
	}
	for _, a := range o.Status.Addresses {
		if ip, err := netip.ParseAddr(strings.TrimSpace(a.Address)); err == nil && strings.EqualFold(a.Type, "InternalIP") {
			n.Addresses = append(n.Addresses, ip.Unmap())
		}
	}
	return n
}

// Facts starts what the judge needs of the Node.
func (n Node) Facts(machine judge.Owner) judge.Node {
	return judge.Node{Name: n.Name, ProviderID: n.ProviderID, Ready: n.Ready, HangsOn: n.HangsOn, Machine: machine}
}
