package sim

import (
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
)

// Loopback is a world on two local sockets, for programs in other processes.
type Loopback struct {
	// HTTP serves AWS and the managed identity, and HTTPS Azure and Kubernetes.
	HTTP, HTTPS *httptest.Server
	certificate string
}

// Listen serves the world, and writes its certificate into dir.
func (w *World) Listen(dir string) (*Loopback, error) {
	l := &Loopback{HTTP: httptest.NewServer(w), HTTPS: httptest.NewTLSServer(w), certificate: filepath.Join(dir, "simulator.pem")}
	return l, os.WriteFile(l.certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: l.HTTPS.Certificate().Raw}), 0o600)
}

// Env keeps both SDKs' default credential chains, and all of their calls, on these sockets. azure.endpoint must be set to HTTPS.URL.
func (l *Loopback) Env() []string {
	return []string{
		"AWS_EC2_METADATA_DISABLED=true", "AWS_ACCESS_KEY_ID=AKIASIMULATED", "AWS_SECRET_ACCESS_KEY=simulated", "AWS_REGION=" + RegionName,
		"AWS_ENDPOINT_URL=" + l.HTTP.URL, "SSL_CERT_FILE=" + l.certificate,
		"AZURE_TOKEN_CREDENTIALS=ManagedIdentityCredential", "IDENTITY_ENDPOINT=" + l.HTTP.URL + "/identity", "IDENTITY_HEADER=simulated",
	}
}

// Close stops both servers.
func (l *Loopback) Close() {
	l.HTTP.Close()
	l.HTTPS.Close()
}
