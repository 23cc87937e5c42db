//go:build integration

package kube_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/aws"
	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/kube"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/stage"
)

const (
	openShift  = "machine.openshift.io"
	clusterAPI = "infrastructure.cluster.x-k8s.io"
	rbac       = "/apis/rbac.authorization.k8s.io/v1/"
	accounts   = "/api/v1/namespaces/cloud-janitor/serviceaccounts"
)

// applyShippedRBAC returns a token of the service account that the file makes.
func applyShippedRBAC(s *apiServer) string {
	s.t.Helper()
	paths := map[string]string{
		"Namespace": "/api/v1/namespaces", "ServiceAccount": accounts, "ClusterRole": rbac + "clusterroles",
		"ClusterRoleBinding": rbac + "clusterrolebindings",
	}
	shipped, err := os.ReadFile("../../infra/kubernetes-rbac.yaml")
	must(s.t, err)
	kind := regexp.MustCompile(`(?m)^kind: (\w+)`)
	for document := range strings.SplitSeq(string(shipped), "\n---\n") {
		s.create(paths[kind.FindStringSubmatch(document)[1]], document)
	}
	var issued struct{ Status struct{ Token string } }
	must(s.t, json.Unmarshal([]byte(s.create(accounts+"/cloud-janitor/token",
		`{apiVersion: authentication.k8s.io/v1, kind: TokenRequest}`)), &issued))
	s.await(issued.Status.Token, "/api/v1/nodes", http.StatusOK)
	return issued.Status.Token
}

func (s *apiServer) clusters(token string, c clock.Clock) *kube.Clusters {
	file := write(s.t, kubeconfig("server: "+s.url+", certificate-authority: "+s.authority, "token: "+token))
	return kube.New([]config.Cluster{{ID: sim.ClusterID, Kubeconfig: file}}, kube.Sources{}, nil, c)
}

func TestTheShippedRBACReadsEveryKindAndEveryPage(t *testing.T) {
	s := startAPIServer(t)
	clusters := s.clusters(applyShippedRBAC(s), clock.System{})
	if got, err := clusters.View().Machines(t.Context(), sim.ClusterID); err != nil || got.Installed {
		t.Fatalf("with no kind installed: %+v, %v", got, err)
	}

	const overOnePage = 260
	s.installKind(openShift, "v1beta1", "Machine")
	for n := range overOnePage {
		s.addMachine(openShift+"/v1beta1", "Machine", fmt.Sprint("worker-", n), fmt.Sprintf("aws:///us-east-2a/i-%017x", n))
		s.addNode(fmt.Sprint("worker-", n), fmt.Sprintf("aws:///us-east-2a/i-%017x", n))
	}
	if got, err := clusters.View().Machines(t.Context(), sim.ClusterID); err != nil || !got.Installed || len(got.Items) != overOnePage {
		t.Fatalf("with one kind of three installed: %d machines, %v", len(got.Items), err)
	}
	if got, err := clusters.View().Nodes(t.Context(), sim.ClusterID); err != nil || len(got) != overOnePage || !got[0].Ready {
		t.Fatalf("%d Nodes, %v", len(got), err)
	}

	for kind, version := range map[string]string{"AWSMachine": "v1beta2", "AzureMachine": "v1beta1"} {
		s.installKind(clusterAPI, version, kind)
		s.addMachine(clusterAPI+"/"+version, kind, "worker", "")
	}
	if got, err := clusters.View().Machines(t.Context(), sim.ClusterID); err != nil || len(got.Items) != overOnePage+2 {
		t.Fatalf("with every kind installed: %d machines, %v", len(got.Items), err)
	}
}

func TestTheShippedRBACPermitsNoWriteAndNoOtherRead(t *testing.T) {
	s := startAPIServer(t)
	token := applyShippedRBAC(s)
	s.installKind(openShift, "v1beta1", "Machine")
	s.installKind(clusterAPI, "v1beta2", "AWSMachine")
	s.installKind(clusterAPI, "v1beta1", "AzureMachine")
	refused := []string{
		"GET /api/v1/secrets", "GET /api/v1/pods", "GET /api/v1/nodes/worker/proxy", "POST " + accounts + "/cloud-janitor/token",
	}
	for _, list := range []string{
		"/api/v1/nodes", "/apis/" + openShift + "/v1beta1/namespaces/default/machines", rbac + "clusterrolebindings",
		"/apis/" + clusterAPI + "/v1beta2/namespaces/default/awsmachines",
		"/apis/" + clusterAPI + "/v1beta1/namespaces/default/azuremachines",
	} {
		one := list + "/worker"
		refused = append(refused, "POST "+list, "DELETE "+list, "PUT "+one, "PATCH "+one, "DELETE "+one,
			"PUT "+one+"/status", "PATCH "+one+"/status")
	}
	for _, request := range refused {
		method, path, _ := strings.Cut(request, " ")
		if status := s.status(token, method, path); status != http.StatusForbidden {
			t.Errorf("%s answered %d, want 403", request, status)
		}
	}
}

func TestARevokedBindingGivesUnknownAndNoTermination(t *testing.T) {
	s := startAPIServer(t)
	token := applyShippedRBAC(s)
	s.installKind(openShift, "v1beta1", "Machine")
	world := stage.New("duplicate-instances").OnAWS()
	world.Config.Duplicates.StopFirst = 0
	sweep := func() engine.Report {
		cloud, err := aws.New(aws.Options{
			SDK: sim.AWSConfig(world.World), Scope: *world.Config.AWS, CallsPerSecond: 5, Clock: world.Time,
			Clusters: s.clusters(token, world.Time),
		})
		must(t, err)
		e := &engine.Engine{Config: world.Config, Store: world.Store, Clock: world.Time, Clouds: []engine.Cloud{cloud}}
		return e.Run(t.Context(), engine.Request{Signals: e.Everything(), Apply: true})
	}
	// dueTwin leaves a twin that the next sweep may terminate.
	dueTwin := func(name, subnet string) (twin, keeper *sim.Instance) {
		twin, keeper = world.AWS.Launch(name, subnet+".10"), world.AWS.Launch(name, subnet+".11")
		s.addMachine(openShift+"/v1beta1", "Machine", name, keeper.ProviderID())
		s.addNode(name, keeper.ProviderID())
		world.Wait(time.Minute)
		if report := sweep(); report.Count(engine.Waiting) != 1 {
			t.Fatalf("the first sweep should wait for one twin: %+v", report)
		}
		world.Wait(world.Config.Grace + time.Second)
		return twin, keeper
	}

	twin, keeper := dueTwin("worker-a", "10.0.1")
	if report := sweep(); report.Count(engine.Removed) != 1 || twin.Running() || !keeper.Running() {
		t.Fatalf("while the binding stands, the twin alone should go: %+v", report)
	}

	dueTwin("worker-b", "10.0.2")
	if status := s.status(adminToken, http.MethodDelete, rbac+"clusterrolebindings/cloud-janitor"); status != http.StatusOK {
		t.Fatalf("revoking the binding answered %d", status)
	}
	s.await(token, "/api/v1/nodes", http.StatusForbidden)
	report := sweep()
	if report.Count(engine.Unknown) == 0 || report.ExitStatus() != engine.ExitTrouble || len(world.Changes) != 1 {
		t.Errorf("without the binding: changes %v, report %+v", world.Changes, report)
	}
	if all := fmt.Sprint(report.Errors, report.Findings); !strings.Contains(all, "permission to list machines") {
		t.Errorf("the report does not name the missing permission: %s", all)
	}
}
