// Package sim is a simulated AWS, Azure and Kubernetes that speak the wire protocols, so that the demo and the tests
// run the real SDK clients. It is this project's reading of the providers' documents, traps included.
package sim

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"cloudjanitor/shared/clock"
)

// The scope that the world starts with.
const (
	Account         = "111122223333"
	RegionName      = "us-east-2"
	Subscription    = "00000000-0000-0000-0000-000000000000"
	ManagementGroup = "platform"
	ClusterID       = "prod-7xk2p"
)

// Latency is what each call costs on a fake clock.
const Latency = 20 * time.Millisecond

// World is the three APIs and their truth. Change it directly between calls, or inside Do while it serves other goroutines.
type World struct {
	Clock        clock.Clock
	AWS          *Region
	Azure        *Azure
	Cluster      *Cluster
	Organization Organization
	// Clusters are further ones, by the host at which each answers.
	Clusters map[string]*Cluster
	// PageSize, unless 0, shortens every page.
	PageSize int
	// Quota makes AWS throttle as its published token buckets do.
	Quota bool
	// Secrets are those of Secrets Manager and Key Vault, by ARN or by name.
	Secrets map[string]string
	// Intercept, if set, sees each call before it is served. It may change the world, and may return a fault.
	Intercept func(Call) *Fault
	// OnChange, if set, sees each change that a call is about to make, while the truth is as the call found it.
	OnChange func(Change)

	Calls   []Call
	Changes []Change
	Posts   []Post

	mu      sync.Mutex
	serial  int
	regions map[string]*Region
	// hostedZones belong to accounts, not to regions.
	hostedZones []*Zone
	profiles    []*Profile
	// subscriptions are those beside Azure, by ID.
	subscriptions map[string]*Azure
	faults        []*standing
	buckets       map[string]*rate.Limiter
}

// Call is one request.
type Call struct {
	// Action is the permission that it needs: ec2:DescribeInstances, Microsoft.Network/loadBalancers/read, or kube:nodes.
	Action string
	// Linked are further permissions that Azure checks for it.
	Linked []string
	// Target is the resource that it names, if it names one.
	Target string
	// Place is the account and region of a call to AWS, as in 111122223333/us-east-2.
	Place string
	Form  url.Values
	// Continued is set on every page but the first.
	Continued bool
	Write     bool
	Time      time.Time
}

// Change is one effect of a write.
type Change struct {
	// Kind is deregister, register, stop, start, terminate, delete-interface, delete-route, create-route, leave-pool, join-pool, refresh,
	// remove-value or add-value.
	Kind           string
	Resource, Item string
	Time           time.Time
}

// Fault is what goes wrong with one call.
type Fault struct {
	Status        int
	Code, Message string
	// After makes the call and then fails it. Lost answers success and does nothing. Cut breaks the connection.
	After, Lost, Cut bool
	// Superseded accepts an Azure write and then cancels its operation.
	Superseded bool
	// Garbled answers with Status and Body in the provider's place, as a proxy on the way does. Truncated cuts the true reply short.
	Garbled, Truncated bool
	Body               string
}

func (f *Fault) refuses() bool {
	return f != nil && !f.After && !f.Lost && !f.Superseded && !f.Truncated
}

// Denied is the fault of a missing permission, in each API's own words.
func Denied() Fault { return Fault{Status: http.StatusForbidden} }

// DeniedByPolicy is the fault of a call that a service control policy denies.
func DeniedByPolicy() Fault {
	return Fault{
		Status: http.StatusForbidden, Code: "UnauthorizedOperation",
		Message: "Not authorized, with an explicit deny in a service control policy.",
	}
}

// Garbled is the fault of a reply that is not the provider's.
func Garbled(status int, body string) Fault { return Fault{Garbled: true, Status: status, Body: body} }

// ForeignReplies are what a proxy, a gateway or a broken connection can put in the place of any provider's answer.
func ForeignReplies() []Fault {
	const page = "<html><body>Not Found</body></html>"
	return []Fault{
		Garbled(200, ""), Garbled(204, ""), Garbled(200, page), Garbled(200, "{}"), Garbled(200, "null"), Garbled(200, `{"status":"ok"}`),
		Garbled(404, ""), Garbled(404, page), Garbled(404, "404 page not found\n"), Garbled(404, `{"code":"NotFound"}`), {Truncated: true},
	}
}

type standing struct {
	action string
	fault  Fault
	times  int
	before func()
	fired  bool
}

// New returns a world with one VPC, one virtual network and an empty OpenShift cluster.
func New(c clock.Clock) *World {
	w := &World{
		Clock: c, Cluster: &Cluster{ID: ClusterID}, Clusters: map[string]*Cluster{}, Secrets: map[string]string{},
		regions: map[string]*Region{}, buckets: map[string]*rate.Limiter{},
	}
	w.Organization = Organization{Members: map[string]*Member{}, Parents: map[string]string{}}
	w.AWS = w.Region(Account, RegionName)
	w.Azure, w.subscriptions = newAzure(w, Subscription), map[string]*Azure{}
	return w
}

// Do runs f while no call is being served.
func (w *World) Do(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

// Test is the part of a testing.TB that a fault or a hook needs.
type Test interface {
	Helper()
	Cleanup(func())
	Errorf(format string, args ...any)
}

// Fail fails the next calls whose action ends as given, or with times 0 all of them. The test fails if no such call comes.
func (w *World) Fail(t Test, action string, times int, fault Fault) {
	t.Helper()
	w.await(t, &standing{action: action, fault: fault, times: times})
}

// Before runs f once, as the nth such call from now arrives. The test fails if it never does.
func (w *World) Before(t Test, action string, nth int, f func()) {
	t.Helper()
	w.await(t, &standing{action: action, times: nth, before: f})
}

// await keeps a test from passing because what it set up never happened.
func (w *World) await(t Test, s *standing) {
	t.Helper()
	w.Do(func() { w.faults = append(w.faults, s) })
	t.Cleanup(func() {
		t.Helper()
		var fired bool
		w.Do(func() { fired = s.fired })
		if !fired {
			t.Errorf("the fault or hook on %q never fired", s.action)
		}
	})
}

// Mend drops every fault and hook.
func (w *World) Mend() { w.Do(func() { w.faults = nil }) }

// Count returns how many calls had an action that ends as given.
func (w *World) Count(action string) (n int) {
	w.Do(func() {
		for _, c := range w.Calls {
			if strings.HasSuffix(c.Action, action) {
				n++
			}
		}
	})
	return n
}

func (w *World) newID(prefix string) string {
	w.serial++
	return fmt.Sprintf("%s-0%016x", prefix, 0xa1b2c3d4e5f60000+uint64(w.serial))
}

func (w *World) change(kind, resource, item string) {
	c := Change{kind, resource, item, w.Clock.Now()}
	w.Changes = append(w.Changes, c)
	if w.OnChange != nil {
		w.OnChange(c)
	}
}
