//go:build integration

package kube_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"cloudjanitor/shared/sim/rig"
)

const adminToken = "a-token-for-tests-only"

// apiServer is a real kube-apiserver with its etcd, both on loopback.
type apiServer struct {
	t              *testing.T
	url, authority string
}

func startAPIServer(t *testing.T) *apiServer {
	t.Helper()
	etcd := startEtcd(t)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	der, err := x509.MarshalECPrivateKey(key)
	must(t, err)
	signer := write(t, string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der})))
	certificates, port := t.TempDir(), strconv.Itoa(rig.FreePort(t))
	s := &apiServer{t: t, url: "https://127.0.0.1:" + port, authority: filepath.Join(certificates, "apiserver.crt")}
	rig.Start(t, exec.Command("kube-apiserver", "--etcd-servers", etcd, "--bind-address", "127.0.0.1", "--advertise-address", "127.0.0.1",
		"--endpoint-reconciler-type", "none", "--secure-port", port, "--cert-dir", certificates, "--authorization-mode", "RBAC",
		"--service-account-key-file", signer, "--service-account-signing-key-file", signer, "--service-account-issuer",
		"https://issuer.invalid",
		"--token-auth-file", write(t, adminToken+",admin,1,system:masters\n"),
	), func() bool { return s.status(adminToken, http.MethodGet, "/readyz") == http.StatusOK })
	return s
}

func startEtcd(t *testing.T) string {
	t.Helper()
	port, peerPort := rig.FreePort(t), rig.FreePort(t)
	for peerPort == port {
		peerPort = rig.FreePort(t)
	}
	clients, peers := fmt.Sprint("http://127.0.0.1:", port), fmt.Sprint("http://127.0.0.1:", peerPort)
	rig.Start(t, exec.Command("etcd", "--data-dir", t.TempDir(), "--listen-client-urls", clients, "--advertise-client-urls", clients,
		"--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers, "--initial-cluster", "default="+peers), rig.Listening(port))
	return clients
}

// call sends YAML, of which JSON is a part. Status 0 comes with the reason why there was no answer.
func (s *apiServer) call(token, method, path, body string) (status int, answer string) {
	client, err := rest.HTTPClientFor(&rest.Config{
		Host: s.url, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAFile: s.authority},
	})
	if err != nil {
		return 0, err.Error()
	}
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	must(s.t, err)
	request.Header.Set("Content-Type", "application/yaml")
	response, err := client.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	must(s.t, err)
	return response.StatusCode, string(data)
}

func (s *apiServer) status(token, method, path string) int {
	status, _ := s.call(token, method, path, "")
	return status
}

func (s *apiServer) create(path, body string) string {
	s.t.Helper()
	status, answer := s.call(adminToken, http.MethodPost, path, body)
	if status != http.StatusCreated {
		s.t.Fatalf("creating in %s: %d %s", path, status, answer)
	}
	return answer
}

// await polls, since new kinds and bindings take effect a moment after their write.
func (s *apiServer) await(token, path string, want int) {
	s.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); s.status(token, http.MethodGet, path) != want; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("GET %s never answered %d", path, want)
		}
	}
}

// installKind adds a kind with no schema. Its status is not a subresource, so that one write sets it.
func (s *apiServer) installKind(group, version, kind string) {
	s.t.Helper()
	s.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[4]s.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: %[3]s, plural: %[4]s}
  versions:
    - {name: %[2]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`, group, version, kind, strings.ToLower(kind)+"s"))
	s.await(adminToken, "/apis/"+group+"/"+version+"/"+strings.ToLower(kind)+"s", http.StatusOK)
}

func (s *apiServer) addMachine(apiVersion, kind, name, providerID string) {
	s.t.Helper()
	s.create("/apis/"+apiVersion+"/namespaces/default/"+strings.ToLower(kind)+"s",
		fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {name: %s}, spec: {providerID: %q}}`, apiVersion, kind, name, providerID))
}

func (s *apiServer) addNode(name, providerID string) {
	s.t.Helper()
	s.create("/api/v1/nodes", fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %s}, spec: {providerID: %q}, `+
		`status: {conditions: [{type: Ready, status: "True"}]}}`, name, providerID))
}
