package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/internal/endpoint"
)

// replyTimeout fits in the time that a run leaves its function before the deadline.
const replyTimeout = 5 * time.Second

func (r receiver) send(ctx context.Context, m Message) error {
	switch r.Type {
	case "slack":
		return r.post(ctx, "application/json", "", func(string) ([]byte, error) { return m.forSlack() })
	case "teams":
		return r.post(ctx, "application/json", "", func(string) ([]byte, error) { return m.forTeams() })
	case pagerDuty:
		return r.post(ctx, "application/json", "", m.forPagerDuty)
	}
	return r.post(ctx, cloudevents.ApplicationCloudEventsJSON, m.id, func(string) ([]byte, error) { return m.asCloudEvent() })
}

// reveal reads a secret each time, so that a rotated one counts at once.
func (r receiver) reveal(ctx context.Context, setting, value string) (string, error) {
	cloud := config.SecretIn(value)
	if cloud == "" {
		return value, nil
	}
	read := r.Secrets[cloud]
	if read == nil {
		return "", errors.New("its url and its key are secrets of different clouds")
	}
	secret, err := read(ctx, value)
	if err != nil {
		return "", fmt.Errorf("the secret of its %s cannot be read: %w", setting, err)
	}
	return strings.TrimSpace(string(secret)), nil
}

// refusal is a reply other than success. It leaves out the reply's text, which may repeat the URL.
type refusal struct {
	status     int
	retryAfter time.Duration
}

func (r refusal) Error() string {
	if r.status/100 == 3 {
		return fmt.Sprintf("it answered with a redirect (HTTP %d), which the janitor does not follow", r.status)
	}
	return fmt.Sprintf("it answered HTTP %d %s", r.status, http.StatusText(r.status))
}

// isFinal reports whether the receiver would answer the same message the same way: it is not valid, or the hook is revoked or gone.
func isFinal(err error) bool {
	r, _ := errors.AsType[refusal](err)
	return slices.Contains([]int{http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound, http.StatusGone}, r.status)
}

// post signs the request as signAs, if that is set and the receiver has a key. Its errors hold nothing of the URL: the library's would.
func (r receiver) post(ctx context.Context, contentType, signAs string, write func(key string) ([]byte, error)) error {
	address, err := r.reveal(ctx, "url", r.URL)
	if err != nil {
		return err
	}
	key, err := r.reveal(ctx, "key", r.Key)
	if err != nil {
		return err
	}
	body, err := write(key)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil || config.CheckURL(address) != nil {
		return errors.New("its url is not an https URL")
	}
	request.Header.Set("Content-Type", contentType)
	if signAs != "" && key != "" {
		if err := sign(request.Header, key, signAs, r.Engine.Clock.Now(), body); err != nil {
			return err
		}
	}
	client := http.Client{
		Transport: r.Transport, Timeout: replyTimeout, CheckRedirect: func(*http.Request, []*http.Request) error {
			return http.ErrUseLastResponse
		},
	}
	reply, err := client.Do(request)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return errors.New("its certificate is not trusted")
	} else if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("it did not answer in time")
	} else if err != nil {
		return errors.New("it could not be reached")
	}
	defer reply.Body.Close()
	if reply.StatusCode/100 == 2 {
		return nil
	}
	return refusal{reply.StatusCode, min(endpoint.RetryAfter(reply.Header, r.Engine.Clock.Now()), time.Hour)}
}
