package sim

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strconv"
)

// Cluster is a Kubernetes API with Nodes and one kind of machine.
type Cluster struct {
	// Kind is AWSMachine or AzureMachine for Cluster API, none for no such kind, and empty for OpenShift's Machine.
	Kind     string
	Machines []*Machine
	Nodes    []*Node
}

// Machine names its instance once the controller has settled on one.
type Machine struct{ Name, ProviderID, Phase string }

// Node is a Kubernetes Node.
type Node struct {
	Name, ProviderID string
	Ready            bool
}

// ProviderID is how Kubernetes names the instance.
func (i *Instance) ProviderID() string { return "aws:///" + RegionName + "a/" + i.ID }

// AddMachine adds a machine object.
func (c *Cluster) AddMachine(name, providerID, phase string) *Machine {
	m := &Machine{name, providerID, phase}
	c.Machines = append(c.Machines, m)
	return m
}

// AddNode adds a Node.
func (c *Cluster) AddNode(name, providerID string, ready bool) *Node {
	n := &Node{name, providerID, ready}
	c.Nodes = append(c.Nodes, n)
	return n
}

// objects returns what is listed at a path, or false if the kind is not installed.
func (c *Cluster) objects(at string) (items []json.RawMessage, installed bool) {
	items = []json.RawMessage{}
	if at == "/api/v1/nodes" {
		for _, n := range c.Nodes {
			items = append(items, fmt.Appendf(nil, `{"apiVersion":"v1","kind":"Node","metadata":{"name":%s},"spec":{"providerID":%s},"status":{"conditions":[{"type":"Ready","status":%q}]}}`,
				quote(n.Name), quote(n.ProviderID), map[bool]string{true: "True", false: "Unknown"}[n.Ready]))
		}
		return items, true
	}
	served := map[string][2]string{
		"":             {"/apis/machine.openshift.io/v1beta1/machines", "Machine"},
		"AWSMachine":   {"/apis/infrastructure.cluster.x-k8s.io/v1beta2/awsmachines", "AWSMachine"},
		"AzureMachine": {"/apis/infrastructure.cluster.x-k8s.io/v1beta1/azuremachines", "AzureMachine"},
	}[c.Kind]
	for _, m := range c.Machines {
		items = append(items, fmt.Appendf(nil, `{"apiVersion":"v1","kind":%q,"metadata":{"name":%s,"namespace":"openshift-machine-api","labels":{"machine.openshift.io/cluster-api-cluster":%q}},`+
			`"spec":{"providerID":%s},"status":{"phase":%q}}`, served[1], quote(m.Name), ClusterID, quote(m.ProviderID), m.Phase))
	}
	return items, at == served[0]
}

// Saved is what kubectl get machines -A -o json prints for an OpenShift cluster.
func (c *Cluster) Saved() []byte {
	items, _ := c.objects("")
	return listJSON(items, "")
}

func listJSON(items []json.RawMessage, next string) json.RawMessage {
	text, _ := json.Marshal(items) // they were built as JSON
	return fmt.Appendf(nil, `{"apiVersion":"v1","kind":"List","metadata":{"continue":%q},"items":%s}`, next, text)
}

func (w *World) kubeExchange(r *http.Request) exchange {
	query := r.URL.Query()
	return exchange{
		Call: Call{Action: "kube:" + path.Base(r.URL.Path), Target: r.URL.Path, Form: query, Continued: query.Has("continue"), Write: r.Method != http.MethodGet},
		serve: func(*Fault) (reply, *Fault) {
			items, installed := w.Cluster.objects(r.URL.Path)
			if !installed {
				return missing("NotFound")
			}
			limit, _ := strconv.Atoi(query.Get("limit"))
			return jsonReply(http.StatusOK, listJSON(page(w, items, query.Get("continue"), max(limit, 1)))), nil
		},
		refuse: func(f Fault) reply {
			if f.Code == "" {
				f.Code, f.Message = "Forbidden", path.Base(r.URL.Path)+" is forbidden"
			}
			return jsonReply(f.Status, json.RawMessage(fmt.Sprintf(`{"apiVersion":"v1","kind":"Status","status":"Failure","reason":%q,"message":%q,"code":%d}`, f.Code, f.Message, f.Status)))
		},
	}
}
