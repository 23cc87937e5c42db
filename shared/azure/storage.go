package azure

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/data/aztables"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue"
)

// Storage reaches tables and queues by identity or, for an account that ConnectionString names (such as Azurite's), by that.
type Storage struct {
	Credential       azcore.TokenCredential
	ConnectionString string
	// SDK may set a transport and retries.
	SDK policy.ClientOptions
}

func (s Storage) byKey(account string) bool {
	for field := range strings.SplitSeq(s.ConnectionString, ";") {
		if strings.EqualFold(strings.TrimSpace(field), "AccountName="+account) {
			return true
		}
	}
	return false
}

// Table returns a client. Outside the public cloud, account is the table service's whole host name.
func (s Storage) Table(account, table string) (*aztables.Client, error) {
	options := &aztables.ClientOptions{ClientOptions: guarded(s.SDK, "Tables", checkTableReply)}
	if s.byKey(account) {
		service, err := aztables.NewServiceClientFromConnectionString(s.ConnectionString, options)
		if err != nil {
			return nil, fmt.Errorf("AZURE_STORAGE_CONNECTION_STRING: %w", err)
		}
		return service.NewClient(table), nil
	}
	if !strings.Contains(account, ".") {
		account += ".table.core.windows.net"
	}
	return aztables.NewClient("https://"+account+"/"+table, s.Credential, options)
}

// Queue is the Storage Queue that the Events function reads.
type Queue struct{ client *azqueue.QueueClient }

// Queue returns a client for the queue at a URL.
func (s Storage) Queue(address string) (*Queue, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || strings.Trim(u.Path, "/") == "" {
		return nil, fmt.Errorf("JANITOR_QUEUE_URL: %q is not a queue's URL, such as https://ACCOUNT.queue.core.windows.net/events", address)
	}
	path := strings.Split(strings.Trim(u.Path, "/"), "/")
	account, _, _ := strings.Cut(u.Host, ".")
	if len(path) > 1 {
		account = path[0] // an emulator has the account in the path
	}
	var client *azqueue.QueueClient
	options := &azqueue.ClientOptions{ClientOptions: guarded(s.SDK, "Queues", checkQueueReply)}
	if s.byKey(account) {
		client, err = azqueue.NewQueueClientFromConnectionString(s.ConnectionString, path[len(path)-1], options)
	} else {
		client, err = azqueue.NewQueueClient(address, s.Credential, options)
	}
	return &Queue{client}, err
}

// MaxBytes is what fits in a message of 64 KiB once it is in base64.
func (*Queue) MaxBytes() int { return 47 << 10 }

// Send enqueues in base64, which host.json declares and Event Grid writes.
func (q *Queue) Send(ctx context.Context, body []byte, delay time.Duration) error {
	options := &azqueue.EnqueueMessageOptions{VisibilityTimeout: new(int32(delay / time.Second))}
	_, err := q.client.EnqueueMessage(ctx, base64.StdEncoding.EncodeToString(body), options)
	if a, answered := answerIn(err); answered {
		return fmt.Errorf("the queue refused a message (%d %s); it must exist, and the identity needs the role Storage Queue "+
			"Data Contributor", a.status, a.causes[0].Code)
	}
	return Explain(err)
}

// Length is about how many messages the queue holds.
func (q *Queue) Length(ctx context.Context) (int, error) {
	properties, err := q.client.GetProperties(ctx, nil)
	if a, answered := answerIn(err); answered {
		return 0, fmt.Errorf("the queue cannot be read (%d %s); you need to be in the deployment's operators", a.status, a.causes[0].Code)
	}
	return int(value(properties.ApproximateMessagesCount)), Explain(err)
}
