// Package notify sends findings to Slack, Teams, PagerDuty and receivers of CloudEvents. Each has its own record of what it has been sent.
package notify

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
)

// Notifier sends to the receivers of its engine's configuration.
type Notifier struct {
	Engine *engine.Engine
	// Name is what people call this janitor, such as its stack.
	Name    string
	Secrets Secrets
	// Transport, if set, carries the requests in place of the network.
	Transport http.RoundTripper
}

// Secrets read a secret, by the name of its cloud. A receiver whose secret is in another cloud is left to that cloud's function.
type Secrets map[string]func(ctx context.Context, ref string) ([]byte, error)

// receiver is one entry of notify.
type receiver struct {
	*Notifier
	config.Receiver
	// id names its records, and label names it for people. Neither gives away its URL or its key.
	id, label string
}

func (n *Notifier) receivers() (all []receiver) {
	for i, entry := range n.Engine.Config.Notify {
		if cloud := cmp.Or(config.SecretIn(entry.URL), config.SecretIn(entry.Key)); cloud != "" && n.Secrets[cloud] == nil {
			continue
		}
		r := receiver{n, entry, digest(entry.Type, entry.URL, entry.Key), fmt.Sprintf("%s (entry %d of notify)", entry.Type, i+1)}
		// Two entries may send different outcomes to one URL.
		for slices.ContainsFunc(all, func(other receiver) bool { return other.id == r.id }) {
			r.id = digest(r.id)
		}
		all = append(all, r)
	}
	return all
}

// Send gives each receiver one message with the run's news, the command's, and all that earlier runs could not send it.
func (n *Notifier) Send(ctx context.Context, report engine.Report) []error {
	receivers := n.receivers()
	if len(receivers) == 0 {
		return nil
	}
	news, newsErr := n.Engine.PendingNews(ctx)
	errs, kept := make([]error, len(receivers)), make([]bool, len(receivers))
	var group sync.WaitGroup
	for i, r := range receivers {
		group.Go(func() {
			var err error
			if kept[i], err = r.update(ctx, report, news); isFinal(err) {
				errs[i] = fmt.Errorf("%s refused a message for good, so check its url and its key: %w", r.label, err)
			} else if err != nil {
				errs[i] = fmt.Errorf("%s was not notified, which a later run tries again: %w", r.label, err)
			}
		})
	}
	group.Wait()
	if len(news) > 0 && !slices.Contains(kept, false) {
		newsErr = n.Engine.DropNews(ctx, news)
	}
	return slices.DeleteFunc(append(errs, newsErr), func(err error) bool { return err == nil })
}

// wants counts a stop, whose outcome is waiting, as a removal: it is the time in which a person can take it back.
// By default it also wants the start of a termination's grace.
func (r receiver) wants(f engine.Finding) bool {
	switch {
	case !f.Fits(r.Only):
		return false
	case len(r.Outcomes) > 0:
		return slices.Contains(r.Outcomes, string(f.Outcome)) || f.Written && slices.Contains(r.Outcomes, string(engine.Removed))
	case r.Type == pagerDuty:
		return f.Outcome == engine.Failed || f.StaysUnknown()
	}
	return f.Outcome != engine.Waiting || f.Written || f.AwaitsTermination()
}

// wantsPause tells every team of a pause in its accounts, since that blocks their removals too. Nobody is paged for one.
func (r receiver) wantsPause(a engine.Action) bool {
	return r.Type != pagerDuty && (len(r.Outcomes) == 0 || slices.Contains(r.Outcomes, string(engine.Blocked))) &&
		(a.Account == "" || len(r.Only.Accounts) == 0 || slices.Contains(r.Only.Accounts, a.Account))
}

// Trial is the result of a test message to one receiver.
type Trial struct {
	Receiver string
	Err      error
}

// Test sends each receiver a message that says it is a test. It stores nothing, and resolves the incident that it opens.
func (n *Notifier) Test(ctx context.Context) (trials []Trial) {
	for _, r := range n.receivers() {
		m := Message{id: digest(r.id, n.Engine.Clock.Now().String()), janitor: n.Name, engine: n.Engine}
		err := r.send(ctx, m)
		if err == nil && r.Type == pagerDuty {
			err = r.resolve(ctx, m.id)
		}
		trials = append(trials, Trial{r.label, err})
	}
	return trials
}
