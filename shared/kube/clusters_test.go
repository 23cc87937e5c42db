package kube_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/config"
	"cloudjanitor/shared/kube"
	"cloudjanitor/shared/sim"
)

func TestEveryPageIsReadOncePerView(t *testing.T) {
	w := newWorld()
	w.PageSize = 2
	for n := range 4 {
		w.Cluster.AddMachine(fmt.Sprint("worker-", n), "", "Provisioning")
		w.Cluster.AddNode(fmt.Sprint("worker-", n), "", false)
	}
	clusters := clustersOf(w)
	view := clusters.View()
	for _, v := range []*kube.View{view, view, clusters.View()} {
		machines, err := v.Machines(t.Context(), "PROD-7xk2p")
		must(t, err)
		nodes, err := v.Nodes(t.Context(), sim.ClusterID)
		must(t, err)
		if len(machines.Items) != 5 || len(nodes) != 5 || !nodes[0].Ready || nodes[1].Ready {
			t.Fatalf("got %v and %v", machines, nodes)
		}
	}
	// Gardener's kind is called machines too, and takes one call to be found absent.
	if machines, nodes := w.Count("kube:machines"), w.Count("kube:nodes"); machines != 2*(3+1) || nodes != 2*3 {
		t.Errorf("%d and %d calls, want three pages of each for two views", machines, nodes)
	}
	if slices.ContainsFunc(w.Calls, func(c sim.Call) bool { return c.Write }) {
		t.Error("a call was a write")
	}
}

func TestAFailureBetweenPagesGivesNoPartOfTheList(t *testing.T) {
	for _, fault := range []sim.Fault{{Status: 404, Code: "NotFound"}, {Status: 410, Code: "Expired"}, {Status: 500, Code: "InternalError"},
		sim.Denied(), {Cut: true}} {
		w := newWorld()
		w.PageSize = 1
		w.Cluster.AddMachine("second", "", "Running")
		w.Intercept = func(c sim.Call) *sim.Fault { return map[bool]*sim.Fault{true: &fault}[c.Continued] }
		if got, err := clustersOf(w).View().Machines(t.Context(), sim.ClusterID); err == nil || got.Items != nil || got.Installed {
			t.Errorf("after %+v: %+v, %v", fault, got, err)
		}
	}
}

func TestEachKindOfMachineIsFoundAndNoKindIsNoError(t *testing.T) {
	for installed, kind := range map[string]string{"": "Machine", "AWSMachine": "AWSMachine", "AzureMachine": "AzureMachine", "none": ""} {
		w := newWorld()
		w.Cluster.Kind, w.Cluster.Machines[0].Phase = installed, "Failed"
		got, err := clustersOf(w).View().Machines(t.Context(), sim.ClusterID)
		var want []kube.Machine
		if kind != "" {
			want = []kube.Machine{
				{
					Kind: kind, Namespace: "openshift-machine-api", Name: "worker", Cluster: sim.ClusterID,
					ProviderID: "aws:///us-east-2a/i-0abc", Failed: true,
				},
			}
		}
		if err != nil || got.Installed != (kind != "") || !slices.Equal(got.Items, want) {
			t.Errorf("%q: %+v, %v", installed, got, err)
		}
	}
}

func TestAForbiddenKindIsAnErrorThatStopsNoOtherRead(t *testing.T) {
	for _, resource := range []string{"machines", "awsmachines", "azuremachines"} {
		w := newWorld()
		w.Fail(t, "kube:"+resource, 0, sim.Denied())
		view := clustersOf(w).View()
		_, err := view.Machines(t.Context(), sim.ClusterID)
		wantError(t, err, sim.ClusterID, "permission to list "+resource)
		if nodes, err := view.Nodes(t.Context(), sim.ClusterID); err != nil || len(nodes) != 1 {
			t.Errorf("Nodes: %v, %v", nodes, err)
		}
	}
}

func TestAServerThatIsNoKubernetesAPIIsNotAnEmptyCluster(t *testing.T) {
	for body, status := range map[string]int{"no such page": 404, "<html>Sign in</html>": 200, "{}": 200,
		`{"apiVersion":"v1","kind":"Status","status":"Success"}`: 200} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		}))
		t.Cleanup(server.Close)
		clusters := kube.New([]config.Cluster{{ID: "prod", Kubeconfig: write(t, kubeconfig("server: "+server.URL, ""))}}, kube.Sources{},
			nil, clock.NewFake(noon()))
		if nodes, err := clusters.View().Nodes(t.Context(), "prod"); err == nil {
			t.Errorf("%s was read as the Nodes %v", body, nodes)
		}
	}
}

func TestAnUnreachableClusterIsTriedOnceAndAgainLater(t *testing.T) {
	w := newWorld()
	w.Fail(t, "", 1, sim.Fault{Cut: true})
	clusters := clustersOf(w)
	for range 3 {
		_, err := clusters.View().Machines(t.Context(), sim.ClusterID)
		wantError(t, err, sim.ClusterID, "connection reset")
		_, err = clusters.View().Nodes(t.Context(), sim.ClusterID)
		wantError(t, err, sim.ClusterID, "connection reset")
	}
	if len(w.Calls) != 1 {
		t.Errorf("%d calls, want 1", len(w.Calls))
	}
	w.Clock.(*clock.Fake).Advance(time.Minute)
	_, err := clusters.View().Machines(t.Context(), sim.ClusterID)
	must(t, err)
}

func TestACancelledRunDoesNotMarkTheClusterAsDown(t *testing.T) {
	clusters := clustersOf(newWorld())
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := clusters.View().Nodes(ctx, sim.ClusterID)
	wantError(t, err, context.Canceled.Error())
	_, err = clusters.View().Nodes(t.Context(), sim.ClusterID)
	must(t, err)
}

func TestAnUnreadableEntrySpoilsOnlyTheClustersWithItsID(t *testing.T) {
	w := newWorld()
	entries := []config.Cluster{{ID: "good", Kubeconfig: "eks:a"}, {ID: "mixed", Kubeconfig: "eks:b"}, {ID: "mixed"}}
	view := kube.New(entries, kube.Sources{EKS: direct, Transport: w}, nil, w.Clock).View()
	_, err := view.Machines(t.Context(), "mixed")
	wantError(t, err, "mixed", "no kubeconfig", "--machines")
	if got, err := view.Machines(t.Context(), "good"); err != nil || len(got.Items) != 1 {
		t.Errorf("got %v, %v", got, err)
	}
	if !slices.Equal(view.IDs(), []string{"good", "mixed"}) || view.Has("other") || (*kube.Clusters)(nil).View().Has("good") {
		t.Errorf("the clusters are %v", view.IDs())
	}
}

func TestEverySpellingOfAProviderIDNamesItsInstance(t *testing.T) {
	for _, id := range []string{"aws:///us-east-2a/i-0abc", "aws://us-east-2a/i-0abc", "aws:////i-0abc", "aws:///i-0abc/",
		" AWS:///US-EAST-2A/I-0ABC\n", "i-0abc"} {
		if got := kube.InstanceID(id); got != "i-0abc" {
			t.Errorf("%q gave %q", id, got)
		}
	}
	for _, id := range []string{"", "aws:///", "aws:///us-east-2a/i-", "aws:///us-east-2a/0abc/fargate-ip-10-0-1-5",
		"azure:///subscriptions/s/virtualMachines/i-0abc"} {
		if got := kube.InstanceID(id); got != "" {
			t.Errorf("%q gave %q, want none", id, got)
		}
	}
}
