package engine

import (
	"context"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/internal/lists"
)

// unitsAtWrite is how old a listing of the units may be when a write rests on it.
const unitsAtWrite = time.Minute

// HasUnits is a Cloud whose accounts lie in organizational units.
type HasUnits interface {
	// AccountsIn returns the accounts in these units and below them. With an error it returns those that it could list.
	AccountsIn(ctx context.Context, units []string) ([]string, error)
}

// unitMembers are the accounts in the units of enforceIn, as the last listing found them.
type unitMembers struct {
	At       time.Time `json:"at"`
	Accounts []string  `json:"accounts"`
	// Error says why there may be more. An account that an earlier listing found does not count: it may have been moved out.
	Error string `json:"error,omitempty"`
}

func isUnit(id string) bool { return strings.HasPrefix(id, "ou-") || strings.HasPrefix(id, "r-") }

// enforce reports whether a rule may write in an account, or else why that is not known.
func (u unitMembers) enforce(c *config.Config, rule, account string) (enforced bool, whyUnknown string) {
	switch {
	case !c.Enforces(rule):
		return false, ""
	case len(c.EnforceIn) == 0 || slices.Contains(c.EnforceIn, account) || slices.Contains(u.Accounts, account):
		return true, ""
	}
	return false, u.Error
}

func (p *placeRun) enforces(rule, account string) bool {
	enforced, _ := p.ofCloud.units.enforce(&p.Config, rule, account)
	return enforced
}

// confirmUnits lists the units again before a write in one of them, since its account may have been moved out to stop the janitor.
func (e *Engine) confirmUnits(ctx context.Context, places []*placeRun) {
	restsOnUnit := func(f *Finding) bool {
		return f.Outcome == due && f.enforced && !slices.Contains(e.Config.EnforceIn, f.HomeAccount())
	}
	places = lists.Where(places, func(p *placeRun) bool {
		listed := p.ofCloud.units.At
		return !listed.IsZero() && e.Clock.Now().Sub(listed) > unitsAtWrite && len(p.where(restsOnUnit)) > 0
	})
	for _, ofCloud := range lists.GroupBy(places, func(p *placeRun) string { return string(p.ofCloud.cloud.Name()) }) {
		units, err := e.unitMembers(ctx, ofCloud[0].ofCloud.cloud, true)
		if err != nil {
			units = unitMembers{Error: message(err)}
		}
		for _, p := range ofCloud {
			p.ofCloud.units = units
			for _, f := range p.where(restsOnUnit) {
				p.guard(p.firstPass, f)
			}
		}
	}
}

// unitMembers are kept for as long as a directory, and renewed with it.
func (e *Engine) unitMembers(ctx context.Context, cloud Cloud, anew bool) (unitMembers, error) {
	units := lists.Where(e.Config.EnforceIn, isUnit)
	organization, hasUnits := cloud.(HasUnits)
	if len(units) == 0 || !hasUnits {
		return unitMembers{}, nil
	}
	name, now := FindingID("", strings.Join(units, " "), ""), e.Clock.Now()
	known, err := e.storedUnitMembers().One(ctx, name)
	if err != nil || !anew && !isStale(known.At, known.Error, now) {
		return known, err
	}
	found := unitMembers{At: now}
	if found.Accounts, err = organization.AccountsIn(ctx, units); err != nil {
		found.Error = "the units of enforceIn could not be listed: " + message(err)
	}
	return found, e.storedUnitMembers().Put(ctx, name, found, now.Add(directoryLife))
}

// EnforcedIn returns a test of whether a rule may write in one of a cloud's accounts, and why it may miss some.
func (e *Engine) EnforcedIn(ctx context.Context, cloud Cloud) (enforced func(rule, account string) bool, problem string) {
	units, err := e.unitMembers(ctx, cloud, false)
	if err != nil {
		units.Error = message(err)
	}
	return func(rule, account string) bool {
		enforced, _ := units.enforce(&e.Config, rule, account)
		return enforced
	}, units.Error
}
