package azure

import (
	"net/http"
	"strings"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"cloudjanitor/shared/clock"
	"cloudjanitor/shared/internal/pace"
)

// pacing limits each attempt of each call. Compute keeps buckets apart from Network's, and each DNS zone has its own as well.
type pacing struct {
	clock         clock.Clock
	compute, rest *pace.Limiter

	mu    sync.Mutex
	zones map[zoneCalls]*pace.Limiter
}

// zoneCalls are the calls about one zone's record sets that Azure counts together.
type zoneCalls struct {
	zone         string
	public, list bool
}

func newPacing(c clock.Clock, perSecond float64) *pacing {
	return &pacing{clock: c, compute: pace.New(c, perSecond), rest: pace.New(c, perSecond), zones: map[zoneCalls]*pace.Limiter{}}
}

// Do implements policy.Policy.
func (p *pacing) Do(req *policy.Request) (*http.Response, error) {
	raw := req.Raw()
	at, write, limiter := parsePath(raw.URL.Path), raw.Method != http.MethodGet, p.rest
	if at.isOf("Microsoft.Compute") {
		limiter = p.compute
	}
	if _, below := at.provider(); at.isDNS() && len(below) > 2 && !write {
		zone := strings.ToLower(strings.Join(at[:len(at)-len(below)+2], "/"))
		calls := zoneCalls{
			zone: zone, public: strings.EqualFold(below[0], "dnszones"), list: at.isList() && at.lastType() != "virtualnetworklinks",
		}
		if err := p.ofZone(calls).Wait(raw.Context(), false); err != nil {
			return nil, err
		}
	}
	if err := limiter.Wait(raw.Context(), write); err != nil {
		return nil, err
	}
	return req.Next()
}

// ofZone keeps under what Azure allows a zone in a minute: 200 reads of a set, and 100 lists of a private zone or 60 of a public one.
// A write must not wait after its last look, so none is paced. Each comes with three reads or more, which holds them under Azure's 60.
func (p *pacing) ofZone(calls zoneCalls) *pace.Limiter {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.zones[calls] != nil:
	case !calls.list:
		p.zones[calls] = pace.PerMinute(p.clock, 120, 55)
	case calls.public:
		p.zones[calls] = pace.PerMinute(p.clock, 40, 15)
	default:
		p.zones[calls] = pace.PerMinute(p.clock, 65, 30)
	}
	return p.zones[calls]
}
