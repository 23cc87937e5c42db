package notify_test

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/notify"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
)

const credential = "s3cr3t"

// office is a dead target's scene, with receivers.
type office struct {
	simtest.Web
	t *testing.T
}

func newOffice(t *testing.T, types ...string) office {
	o := office{simtest.NewWeb(), t}
	for _, kind := range types {
		r := config.Receiver{Type: kind, URL: sim.Endpoint + sim.ReceiverPath + credential + "/" + kind}
		if kind == "pagerduty" {
			r.Key = credential
		}
		o.Config.Notify = append(o.Config.Notify, r)
	}
	o.Scan()
	return o
}

func (o office) notifier() *notify.Notifier {
	return &notify.Notifier{Engine: o.Engine(), Name: "janitor", Transport: o.World, Secrets: notify.Secrets{
		"aws": func(_ context.Context, ref string) ([]byte, error) { return []byte(o.Secrets[ref]), nil },
	}}
}

// send returns the errors as one text, which must not give the credential away.
func (o office) send(r engine.Report) (said string) {
	if err := errors.Join(o.notifier().Send(o.t.Context(), r)...); err != nil {
		said = err.Error()
	}
	if strings.Contains(said, credential) {
		o.t.Errorf("the error holds the credential: %s", said)
	}
	return said
}

func (o office) posts(kind string) (bodies []string) {
	for _, p := range o.Posts {
		if strings.HasSuffix(p.Path, kind) {
			bodies = append(bodies, p.Body)
		}
	}
	return bodies
}

func decode[T any](t *testing.T, body string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(body), &value); err != nil {
		t.Fatalf("%v in %s", err, body)
	}
	return value
}

func TestEachReceiverGetsAFindingOnceForEachOutcome(t *testing.T) {
	o := newOffice(t, "slack", "teams", "cloudevents", "pagerduty")
	death := o.Kill(o.Doomed)
	o.send(o.Scan())
	expect.Equal(t, "posts while it waits", len(o.Posts), 0)
	o.Wait(time.Hour)
	for range 10 {
		o.send(o.Scan())
		o.Wait(24 * time.Hour)
	}
	o.send(o.Replay(death))
	o.send(o.Sweep())
	for _, kind := range []string{"slack", "teams", "cloudevents"} {
		if posts := o.posts(kind); len(posts) != 2 {
			t.Errorf("%s got %q", kind, posts)
		} else {
			expect.Mentions(t, posts[0], "1 would-remove")
			expect.Mentions(t, posts[1], "1 removed", simtest.Dead, sim.Account, sim.RegionName, "janitor undo")
		}
	}
	expect.Equal(t, "pages", o.posts("pagerduty"), nil)
}

func TestAReceiverThatIsDownLosesNothingAndHoldsUpNoOther(t *testing.T) {
	for want, fault := range map[string]sim.Fault{"HTTP 503": {Status: 503}, "HTTP 401": {Status: 401}, "redirect": {Status: 307},
		"not be reached": {Cut: true}} {
		o := newOffice(t, "slack", "teams")
		o.Fail(t, "/slack", 1, fault)
		expect.Mentions(t, o.send(o.Replay(o.Kill(o.Doomed))), "slack (entry 1", want)
		expect.Equal(t, "posts", len(o.Posts), 1)
		o.send(engine.NewReport())
		o.send(engine.NewReport())
		expect.Equal(t, "posts to Slack", len(o.posts("slack")), 1)
		expect.Equal(t, "posts to Teams", len(o.posts("teams")), 1)
		expect.Mentions(t, o.posts("slack")[0], simtest.Dead, "janitor undo")
	}
}

func TestAReceiverThatAsksForTimeGetsIt(t *testing.T) {
	for _, byDate := range []bool{false, true} {
		o := newOffice(t, "slack")
		r, after := o.Replay(o.Kill(o.Doomed)), "600"
		if byDate {
			after = o.Time.Now().Add(10 * time.Minute).Format(http.TimeFormat)
		}
		o.Fail(t, "/slack", 1, sim.Fault{Status: http.StatusTooManyRequests, Message: after})
		o.send(r)
		o.Wait(9 * time.Minute)
		o.send(engine.NewReport())
		expect.Equal(t, "requests before "+after, o.Count("/slack"), 1)
		o.Wait(time.Minute + time.Second)
		o.send(engine.NewReport())
		expect.Equal(t, "posts after it", len(o.Posts), 1)
	}
}

func TestAMessageThatIsRefusedForGoodIsNotSentAgainAndHoldsUpNoLaterOne(t *testing.T) {
	for _, status := range []int{400, 403, 404, 410} {
		o := newOffice(t, "slack")
		o.Fail(t, "/slack", 1, sim.Fault{Status: status})
		expect.Mentions(t, o.send(o.Replay(o.Kill(o.Doomed))), "for good", fmt.Sprint("HTTP ", status), "only the log has its 1 finding")
		o.Wait(time.Hour)
		o.send(engine.NewReport())
		expect.Equal(t, "requests", o.Count("/slack"), 1)
		expect.Equal(t, "the next error", o.send(flood(1)), "")
		expect.Equal(t, "posts", len(o.Posts), 1)
	}
}

// flood is findings whose names would act as markup, and grow most when they are escaped.
func flood(n int) engine.Report {
	r := engine.NewReport()
	for i := range n {
		r.Findings = append(r.Findings, engine.Finding{
			ID: fmt.Sprintf("%012x", i), Rule: "dead-targets", Place: "aws/" + sim.Account + "/" + sim.RegionName, Outcome: engine.Failed,
			Name: "<!channel> <at>all</at> [click](https://evil.test) ```\x1b[2J", Reason: strings.Repeat("&<", 2000),
			Evidence: []string{strings.Repeat("é", 500)},
		})
	}
	return r
}

func TestRunsAtTheSameTimeSendAFindingOnce(t *testing.T) {
	o := newOffice(t, "slack")
	var runs sync.WaitGroup
	for range 4 {
		runs.Go(func() { o.send(flood(1)) })
	}
	runs.Wait()
	expect.Equal(t, "posts", len(o.Posts), 1)
}

func TestAThousandFindingsMakeOneMessageWithinEachLimitInWhichTextStaysText(t *testing.T) {
	o := newOffice(t, "slack", "teams", "cloudevents", "pagerduty")
	expect.Equal(t, "errors", o.send(flood(1000)), "")
	chat, err := notify.NewMessage(o.Engine(), "janitor", flood(1000).Findings).ForAmazonQ()
	expect.Equal(t, "posts", len(o.Posts), 4)
	expect.Equal(t, "error", err, nil)
	for kind, limit := range map[string]int{"slack": 100 << 10, "teams": 28_000, "cloudevents": 64 << 10, "pagerduty": 512_000} {
		body := o.posts(kind)[0]
		if expect.Mentions(t, body, "1000 failed", "janitor status --all"); len(body) > limit {
			t.Errorf("%s got %d bytes", kind, len(body))
		}
	}
	for _, block := range decode[struct {
		Blocks []struct{ Text struct{ Type, Text string } }
	}](t, o.posts("slack")[0]).Blocks {
		if text := block.Text; text.Type != "plain_text" || len(text.Text) > 3000 || strings.ContainsAny(text.Text, "<>\x1b") {
			t.Errorf("Slack got the block %+v", text)
		}
	}
	card := o.posts("teams")[0]
	if strings.Contains(card, "<at>") || strings.Contains(card, "](") || strings.Contains(card, `"TextBlock"`) {
		t.Errorf("Teams got %.500s", card)
	}
	description := decode[struct{ Content struct{ Description string } }](t, string(chat)).Content.Description
	if len(description) > 8000 || strings.Contains(description, "<") || strings.Count(description, "`") != 6 {
		t.Errorf("Amazon Q got %d bytes: %.500s", len(description), description)
	}
	data := decode[struct {
		Data struct {
			Findings []engine.Finding
			Omitted  int
		}
	}](t, o.posts("cloudevents")[0]).Data
	expect.Equal(t, "findings that the CloudEvent holds or counts", len(data.Findings)+data.Omitted, 1000)
}

func TestACloudEventIsValidSignedAndKeepsItsIDWhenSentAgain(t *testing.T) {
	o, key := newOffice(t, "cloudevents"), []byte("twenty-four bytes or more of key")
	o.Config.Notify[0].Key = "whsec_" + base64.StdEncoding.EncodeToString(key)
	o.Fail(t, "/cloudevents", 1, sim.Fault{Status: 500, After: true})
	o.send(o.Replay(o.Kill(o.Doomed)))
	o.send(engine.NewReport())
	first, again, header := decode[cloudevents.Event](t, o.Posts[0].Body), decode[cloudevents.Event](t, o.Posts[1].Body), o.Posts[1].Header
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(first.ID() + "." + header.Get("Webhook-Timestamp") + "." + o.Posts[1].Body))
	expect.Equal(t, "its error", again.Validate(), nil)
	expect.Equal(t, "its ID", again.ID(), first.ID())
	expect.Equal(t, "its type", header.Get("Content-Type"), "application/cloudevents+json")
	expect.Equal(t, "its signature", header.Get("Webhook-Signature"), "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
}

func TestAnIncidentIsResolvedWhenItsTroubleEndsAndOpensAgainWhenItReturns(t *testing.T) {
	o := newOffice(t, "pagerduty")
	for range 2 {
		o.Fail(t, "DescribeTargetHealth", 0, sim.Denied())
		o.send(o.Sweep())
		o.send(o.Sweep())
		o.send(o.Replay(o.AWS.StateChange(o.Doomed, "running")))
		expect.Equal(t, "events while the trouble lasts", len(o.Posts)%2, 1)
		o.Mend()
		o.send(o.Sweep())
		o.send(o.Sweep())
	}
	var actions []string
	for i, p := range o.Posts {
		type pagerEvent struct {
			Action string `json:"event_action"`
			Key    string `json:"dedup_key"`
		}
		e := decode[pagerEvent](t, p.Body)
		actions = append(actions, e.Action)
		expect.Equal(t, "the key of "+e.Action, e.Key, decode[pagerEvent](t, o.Posts[i/2*2].Body).Key)
	}
	expect.Equal(t, "events", actions, []string{"trigger", "resolve", "trigger", "resolve"})
}

func TestASecretMustHoldAnHTTPSURLAndOneOfTheOtherCloudIsLeftOut(t *testing.T) {
	const secret = "arn:aws:secretsmanager:us-east-2:" + sim.Account + ":secret:slack-AbCdEf"
	o := newOffice(t, "slack", "teams")
	address := o.Config.Notify[0].URL
	o.Config.Notify[0].URL, o.Config.Notify[1].URL = secret, "https://team.vault.azure.net/secrets/teams"
	o.Secrets[secret] = strings.Replace(address, "https:", "http:", 1)
	expect.Mentions(t, o.send(flood(1)), "not an https URL")
	o.Secrets[secret] = address + "\n"
	expect.Equal(t, "errors", o.send(engine.NewReport()), "")
	expect.Equal(t, "requests", len(o.Posts), 1)
}

func TestATestMessageSaysSoAndLeavesNoIncidentOpen(t *testing.T) {
	o := newOffice(t, "slack", "pagerduty")
	trials := o.notifier().Test(t.Context())
	expect.Equal(t, "trials", trials, []notify.Trial{{Receiver: "slack (entry 1 of notify)"}, {Receiver: "pagerduty (entry 2 of notify)"}})
	expect.Mentions(t, o.posts("slack")[0], "This is a test")
	expect.Mentions(t, o.posts("pagerduty")[1], `"resolve"`)
}

func TestAReceiverHearsOfATerminationWhenItsGraceBeginsAndAgainAtItsStop(t *testing.T) {
	o := newOffice(t, "slack")
	o.Config.Enforce = []string{"duplicate-instances"}
	o.AWS.Launch("worker", "10.0.2.10")
	o.AWS.Launch("worker", "10.0.2.11").Tags["janitor:claimed"] = ""
	for _, wait := range []time.Duration{0, time.Minute, o.Config.Grace, time.Hour} {
		o.Wait(wait)
		o.send(o.Sweep())
	}
	posts := o.posts("slack")
	if len(posts) != 2 {
		t.Fatalf("the messages are %q", posts)
	}
	expect.Mentions(t, posts[0], "stops it", "janitor:protect")
	expect.Mentions(t, posts[1], "janitor undo")
}
