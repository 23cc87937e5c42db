package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"cloudjanitor/shared/catalog"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/journal"
)

// A resource can lie in one account and point at the machines of others, as a central DNS zone does. Each machine's place judges
// its own part of it, since it has the ledger. Scope, pause, budget and enforcement go by the account that has the resource.

// AccountOf returns the account or subscription in a place's name.
func AccountOf(place string) string { return append(strings.Split(place, "/"), "")[1] }

// HomeAccount is the account or subscription that has the finding's resource.
func (f Finding) HomeAccount() string { return cmp.Or(f.Account, AccountOf(f.Place)) }

// homePlace is the place whose pause and budget apply.
func (f Finding) homePlace() string {
	return strings.Replace(f.Place, AccountOf(f.Place), f.HomeAccount(), 1)
}

func (p *placeRun) account() string { return p.place.Home().Account }

// wants reports whether Accounts leaves an account in.
func (e *Engine) wants(account string) bool {
	return len(e.Accounts) == 0 || slices.Contains(e.Accounts, account)
}

// narrowedPlace is a place as a run that is limited to some accounts has it.
type narrowedPlace struct {
	Place
	engine *Engine
}

func (n narrowedPlace) InScope(c journal.Change) bool {
	return n.engine.wants(cmp.Or(c.Account, n.Home().Account)) && n.Place.InScope(c)
}

// isGuest reports whether the run leaves out the place's own account. The place then judges only resources of the run's accounts.
func (p *placeRun) isGuest() bool { return !p.wants(p.account()) }

// Judges reports whether the pass has to do with the resources of an account.
func (p *Pass) Judges(account string) bool { return !p.run.isGuest() || p.run.wants(account) }

// SweepsEveryAccount reports whether no flag leaves an account out, of this run or of the others in its round.
func (p *Pass) SweepsEveryAccount() bool { return len(p.run.Accounts) == 0 }

// Invite has a sweep that leaves out an account go there all the same, for the running rule and this place's resources.
// An empty region stands for a subscription.
func (p *Pass) Invite(account, region string) {
	if p.Sweep && !p.run.wants(account) && !p.run.isGuest() {
		p.run.invited = append(p.run.invited, event.Signal{Cloud: p.run.place.Home().Cloud, Account: account, Region: region})
	}
}

// guestsOf returns runs for the places that the first passes have invited.
func (e *Engine) guestsOf(request *Request, hosts []*placeRun) (guests []*placeRun) {
	met := map[string]bool{}
	for _, host := range hosts {
		for _, s := range host.invited {
			name := placeOf(s)
			at := slices.IndexFunc(host.ofCloud.places, func(p Place) bool { return PlaceName(p) == name })
			if at >= 0 && !met[name] {
				guest := newPlaceRun(e, request, host.ofCloud.places[at])
				guest.work.Sweep, guest.ofCloud, guest.shared = true, host.ofCloud, host.shared
				met[name], guests = true, append(guests, guest)
			}
		}
	}
	return guests
}

func spansAccounts(r event.Ref) bool { return catalog.Find(r.Rule).SpansAccounts }

// everyPlace is Places with the guests, for work that names its findings.
func (e *Engine) everyPlace(ctx context.Context) (all []Place, err error) {
	if all, err = e.Places(ctx); err != nil || len(e.Accounts) == 0 {
		return all, err
	}
	for _, cloud := range e.Clouds {
		scope, err := e.scopeOf(ctx, cloud, false)
		if err != nil {
			return nil, err
		}
		all = append(all, lists.Where(scope.places, func(p Place) bool { return !e.wants(p.Home().Account) })...)
	}
	return all, nil
}
