//go:build integration

package rig

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
)

// Moto starts an empty moto_server and returns its URL.
func Moto(t testing.TB) string {
	t.Helper()
	port := FreePort(t)
	Start(t, exec.Command("moto_server", "-H", loopback, "-p", strconv.Itoa(port)), Listening(port))

	// moto checks a condition and then writes, with no lock, on a threaded server. DynamoDB's conditional writes are atomic,
	// so its requests pass one at a time. The others do not wait, or a long poll of SQS would hold up everything.
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: hostPort(port)})
	var mu sync.Mutex
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.Header.Get("X-Amz-Target"), "DynamoDB_") {
			mu.Lock()
			defer mu.Unlock()
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(func() {
		front.CloseClientConnections()
		front.Close()
	})
	return front.URL
}

// AWSConfig sends every service to endpoint. It avoids the default chain, which could find real keys or ask the metadata address.
func AWSConfig(endpoint string) aws.Config {
	return aws.Config{
		Region:       "us-east-2",
		BaseEndpoint: &endpoint,
		Credentials:  credentials.NewStaticCredentialsProvider("testing", "testing", ""),
	}
}

// CreateTable creates a DynamoDB table with the state's key schema.
func CreateTable(t testing.TB, cfg aws.Config, name string) {
	t.Helper()
	_, err := dynamodb.NewFromConfig(cfg).CreateTable(t.Context(), &dynamodb.CreateTableInput{
		TableName:   &name,
		BillingMode: types.BillingModePayPerRequest,
		AttributeDefinitions: []types.AttributeDefinition{
			{AttributeName: aws.String("pk"), AttributeType: types.ScalarAttributeTypeS},
			{AttributeName: aws.String("sk"), AttributeType: types.ScalarAttributeTypeS},
		},
		KeySchema: []types.KeySchemaElement{
			{AttributeName: aws.String("pk"), KeyType: types.KeyTypeHash},
			{AttributeName: aws.String("sk"), KeyType: types.KeyTypeRange},
		},
	})
	if err != nil {
		t.Fatalf("creating the table %s: %v", name, err)
	}
}

// AWSEnv is AWSConfig for a program.
func AWSEnv(endpoint string) []string {
	return []string{
		"AWS_ACCESS_KEY_ID=testing", "AWS_SECRET_ACCESS_KEY=testing", "AWS_REGION=us-east-2", "AWS_ENDPOINT_URL=" + endpoint,
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull, "AWS_EC2_METADATA_DISABLED=true",
	}
}
