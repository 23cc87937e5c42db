package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strconv"
	"strings"
)

// Cluster is a Kubernetes API with Nodes and one kind of machine.
type Cluster struct {
	ID string
	// Kind is AWSMachine or AzureMachine for Cluster API, Gardener for its Machine, none for no such kind,
	// and empty for OpenShift's Machine.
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
	Address          string
	// HangsOn, if set, is a finalizer that holds up its deletion.
	HangsOn string
}

// ProviderID is how Kubernetes names the instance.
func (i *Instance) ProviderID() string { return "aws:///" + RegionName + "a/" + i.ID }

// AddCluster adds a cluster that answers at ServerOf(id).
func (w *World) AddCluster(id string) *Cluster {
	c := &Cluster{ID: id}
	w.Clusters[strings.TrimPrefix(ServerOf(id), "https://")] = c
	return c
}

// ServerOf is the address of a cluster's API server.
func ServerOf(id string) string { return "https://" + id + ".simulator.invalid" }

// AddMachine adds a machine object.
func (c *Cluster) AddMachine(name, providerID, phase string) *Machine {
	m := &Machine{name, providerID, phase}
	c.Machines = append(c.Machines, m)
	return m
}

// AddNode adds a Node.
func (c *Cluster) AddNode(name, providerID string, ready bool) *Node {
	n := &Node{Name: name, ProviderID: providerID, Ready: ready}
	c.Nodes = append(c.Nodes, n)
	return n
}

func (c *Cluster) nodes() []json.RawMessage {
	items := []json.RawMessage{}
	for _, n := range c.Nodes {
		var deletion string
		if n.HangsOn != "" {
			deletion = `,"deletionTimestamp":"2026-01-01T00:00:00Z","finalizers":[` + quote(n.HangsOn) + `]`
		}
		items = append(items, fmt.Appendf(nil, `{"apiVersion":"v1","kind":"Node","metadata":{"name":%s%s},"spec":{"providerID":%s},`+
			`"status":{"conditions":[{"type":"Ready","status":%q}],"addresses":[{"type":"InternalIP","address":%q}]}}`,
			quote(n.Name), deletion, quote(n.ProviderID), map[bool]string{true: "True", false: "Unknown"}[n.Ready], n.Address))
	}
	return items
}

// machineKind gives the kind's group with its version, and its name. Both are empty if there is none.
func (c *Cluster) machineKind() (groupVersion, kind string) {
	served := map[string][2]string{
		"":             {"machine.openshift.io/v1beta1", "Machine"},
		"Gardener":     {"machine.sapcloud.io/v1alpha1", "Machine"},
		"AWSMachine":   {"infrastructure.cluster.x-k8s.io/v1beta2", "AWSMachine"},
		"AzureMachine": {"infrastructure.cluster.x-k8s.io/v1beta1", "AzureMachine"},
	}[c.Kind]
	return served[0], served[1]
}

func (c *Cluster) machines() []json.RawMessage {
	items := []json.RawMessage{}
	_, kind := c.machineKind()
	for _, m := range c.Machines {
		items = append(items, fmt.Appendf(nil,
			`{"apiVersion":"v1","kind":%q,"metadata":{"name":%s,"namespace":"openshift-machine-api",`+
				`"labels":{"machine.openshift.io/cluster-api-cluster":%q}},`+
				`"spec":{"providerID":%s},"status":{"phase":%q}}`, kind, quote(m.Name), c.ID, quote(m.ProviderID), m.Phase))
	}
	return items
}

// Saved is what kubectl get machines -A -o json prints.
func (c *Cluster) Saved() []byte { return listJSON("", c.machines(), "") }

// SavedWithNodes is what kubectl get machines,nodes -A -o json prints.
func (c *Cluster) SavedWithNodes() []byte {
	return listJSON("", append(c.machines(), c.nodes()...), "")
}

func listJSON(kind string, items []json.RawMessage, next string) json.RawMessage {
	text, _ := json.Marshal(items) // they were built as JSON
	return fmt.Appendf(nil, `{"apiVersion":"v1","kind":"%sList","metadata":{"continue":%q},"items":%s}`, kind, next, text)
}

func (w *World) serveKube(r *http.Request) (reply, *Fault) {
	c := cmp.Or(w.Clusters[r.URL.Host], w.Cluster)
	groupVersion, kind := c.machineKind()
	var items []json.RawMessage
	switch at := r.URL.Path; {
	case at == "/apis":
		return jsonReply(http.StatusOK,
			json.RawMessage(fmt.Sprintf(`{"kind":"APIGroupList","groups":[{"versions":[{"groupVersion":%q}]}]}`, groupVersion))), nil
	case at == "/api/v1/nodes":
		items, kind = c.nodes(), "Node"
	case at == "/apis/"+groupVersion+"/"+strings.ToLower(kind)+"s":
		items = c.machines()
	case at == "/apis/"+groupVersion:
		return jsonReply(http.StatusOK,
			json.RawMessage(fmt.Sprintf(`{"kind":"APIResourceList","resources":[{"name":"%ss"}]}`, strings.ToLower(kind)))), nil
	default:
		// For a kind that it does not serve, the real server too answers in plain text.
		return reply{http.StatusNotFound, map[string]string{"Content-Type": "text/plain"}, []byte("404 page not found\n")}, nil
	}
	limit, _ := strconv.Atoi(r.URL.Query().Get("limit"))
	part, next := page(w, items, r.URL.Query().Get("continue"), max(limit, 1))
	return jsonReply(http.StatusOK, listJSON(kind, part, next)), nil
}

func (w *World) kubeExchange(r *http.Request) exchange {
	query := r.URL.Query()
	return exchange{
		Call: Call{
			Action: "kube:" + path.Base(r.URL.Path), Target: r.URL.Path, Form: query, Continued: query.Has("continue"),
			Write: r.Method != http.MethodGet,
		},
		serve: func(*Fault) (reply, *Fault) { return w.serveKube(r) },
		refuse: func(f Fault) reply {
			if f.Code == "" {
				f.Code, f.Message = "Forbidden", path.Base(r.URL.Path)+" is forbidden"
			}
			return jsonReply(f.Status, json.RawMessage(fmt.Sprintf(`{"apiVersion":"v1","kind":"Status","status":"Failure","reason":%q,`+
				`"message":%q,"code":%d}`, f.Code, f.Message, f.Status)))
		},
	}
}
