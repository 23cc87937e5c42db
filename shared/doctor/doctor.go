// Package doctor checks a janitor's set-up. It changes nothing.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/aws"
	"cloudjanitor/shared/azure"
	"cloudjanitor/shared/deployment"
	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/endpoint"
	"cloudjanitor/shared/judge"
	"cloudjanitor/shared/kube"
	"cloudjanitor/shared/notify"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/state"
	"cloudjanitor/shared/text"
)

// Overdue is four of a deployment's default intervals between sweeps.
const Overdue = 2 * time.Hour

// Setup is what is to be checked. Engine.Store is nil when there is no state to read; StateErr says if that is a fault.
type Setup struct {
	Engine   *engine.Engine
	State    string
	StateErr error
	AWS      *aws.Cloud
	Azure    *azure.Options
	Clusters *kube.Clusters
	// Deployment, if set, has the identity whose permissions count.
	Deployment *deployment.Deployment
	// Notifier, if set, sends a test message.
	Notifier *notify.Notifier

	checks []report.Check
	// places are those of the clouds whose credentials work.
	places []engine.Place
	// enforced is for the cloud that is being checked.
	enforced func(rule, account string) bool
}

func (s *Setup) add(status report.Status, name, detail, fix string) {
	s.checks = append(s.checks, report.Check{Name: name, Status: status, Detail: detail, Fix: fix})
}

// addIn is add for a check that is made in each place.
func (s *Setup) addIn(where string, status report.Status, kind, detail, fix string) {
	s.checks = append(s.checks, report.Check{Name: kind + " " + where, Kind: kind, Status: status, Detail: detail, Fix: fix})
}

// Examine returns the check list.
func (s *Setup) Examine(ctx context.Context) []report.Check {
	ctx = endpoint.Watch(ctx)
	enforced := "no rule is enforced, so the janitor only reports"
	if rules := s.Engine.Config.Enforce; len(rules) > 0 {
		enforced = "enforcing " + strings.Join(rules, ", ")
		if where := s.Engine.Config.EnforceIn; len(where) > 0 {
			enforced += ", only in " + strings.Join(where, ", ")
		}
	}
	if rules := s.Engine.Config.Exclude; len(rules) > 0 {
		enforced += "; not running " + strings.Join(rules, ", ")
	}
	s.add(report.OK, "configuration", enforced, "")
	if s.Engine.Config.Enforces("stale-routes") && len(s.Engine.Config.PodCIDRs) == 0 {
		s.add(report.Note, "configuration", "stale-routes is enforced without podCIDRs, so it removes nothing",
			"Set podCIDRs to the pods' range.")
	}
	if s.Engine.Config.Enforces("stale-dns-records") && len(s.Engine.Config.DNS.Zones) == 0 {
		s.add(report.Note, "configuration", "stale-dns-records is enforced without dns.zones, so it removes nothing",
			"List the private zones that it may write.")
	}
	if s.Engine.Config.Enforces("duplicate-instances") && s.Engine.Config.Duplicates.StopFirst == 0 {
		s.add(report.Note, "configuration", "duplicates are terminated without being stopped first, so none can be taken back",
			"Take duplicates.stopFirst out of the configuration: it is 24h unless it is set.")
	}
	if warning := s.Engine.GraceWarning(); warning != "" && s.Engine.Config.Enforces("duplicate-instances") {
		s.add(report.Note, "configuration", warning, "")
	}
	readable := s.checkState(ctx)
	if s.AWS != nil {
		s.checkAWS(ctx)
	}
	if s.Azure != nil {
		s.checkAzure(ctx)
	}
	if s.Deployment != nil {
		s.checks = append(s.checks, s.Deployment.Wiring(ctx)...)
	}
	s.checkClusters(ctx)
	s.checkSweeps(ctx, readable)
	s.checkReceivers(ctx)
	return s.checks
}

// findPlaces lists a cloud's scope anew, without storing what it finds.
func (s *Setup) findPlaces(ctx context.Context, cloud event.Cloud) []engine.Place {
	scratch := *s.Engine
	scratch.Store = state.NewMemory(scratch.Clock)
	places, problems, err := scratch.FindPlaces(ctx, cloud)
	if err != nil {
		problems = append(problems, err.Error())
	}
	var unlisted string
	own := slices.IndexFunc(scratch.Clouds, func(c engine.Cloud) bool { return c.Name() == cloud })
	if s.enforced, unlisted = scratch.EnforcedIn(ctx, scratch.Clouds[own]); unlisted != "" {
		problems = append(problems, unlisted)
	}
	rules := s.Engine.Config.Enforce
	writesIn := func(p engine.Place) bool { return s.enforced(rules[0], p.Home().Account) }
	if len(rules) > 0 && len(places) > 0 && !slices.ContainsFunc(places, writesIn) {
		s.add(report.Note, "configuration", "enforceIn names nothing in scope on "+string(cloud)+", so there the janitor only reports", "")
	}
	for _, problem := range problems {
		s.add(report.Failing, "the scope", problem, "Grant what is missing, or take that part out of the scope.")
	}
	s.places = append(s.places, places...)
	return places
}

func (s *Setup) checkReceivers(ctx context.Context) {
	switch receivers := len(s.Engine.Config.Notify); {
	case s.Notifier == nil && receivers > 0:
		s.add(report.Note, "notifications", "nothing was sent to the "+text.Count(receivers, "receiver"),
			"To send a test message, run "+s.Engine.Command("doctor", "--notify")+".")
	case s.Notifier == nil:
	case receivers == 0:
		s.add(report.Failing, "notifications", "the configuration has no notify entry", "Add one; docs/notifications.md shows how.")
	default:
		for _, trial := range s.Notifier.Test(ctx) {
			if trial.Err != nil {
				s.add(report.Failing, trial.Receiver, trial.Err.Error(), "Check its url and its key.")
			} else {
				s.add(report.OK, trial.Receiver, "it accepted a test message from here; look that it has arrived", "")
			}
		}
	}
}

// Healthy reports whether every check was made and passed.
func Healthy(checks []report.Check) bool {
	return !slices.ContainsFunc(checks, func(c report.Check) bool { return c.Status == report.Failing || c.Status == report.NotChecked })
}

func (s *Setup) checkState(ctx context.Context) (readable bool) {
	var pauses []engine.Pause
	err := s.StateErr
	if s.Engine.Store != nil {
		pauses, err = s.Engine.Pauses(ctx)
	}
	switch {
	case err != nil:
		s.add(report.Failing, "state", err.Error(), "Pass --state with a directory or a table that you may read and write.")
	case s.Engine.Store == nil:
		s.add(report.Note, "state", s.State+" does not exist yet; the first scan makes it", "")
	default:
		s.add(report.OK, "state", "you can read "+s.State+" (nothing was written to try it)", "")
	}
	for _, pause := range pauses {
		s.add(report.Note, "pause", pause.String(), "To lift it, run "+s.Engine.ResumeCommand(pause)+".")
	}
	return err == nil
}

func (s *Setup) checkClusters(ctx context.Context) {
	view := s.Clusters.View()
	for _, id := range view.IDs() {
		machines, err := view.Machines(ctx, id)
		var nodes []kube.Node
		if err == nil {
			nodes, err = view.Nodes(ctx, id)
		}
		switch name, doubt := "cluster "+id, judge.FileDoubt(machines.Saved, time.Time{}, s.Engine.Clock.Now()); {
		case err != nil:
			s.add(report.Failing, name, err.Error(), "Check its kubeconfig and the way to its API server, and apply the shipped RBAC: "+
				text.Command("kubectl", "apply", "-f", "infra/kubernetes-rbac.yaml")+".")
		case doubt != "":
			s.add(report.Failing, name, doubt, "Save the machines again.")
		case !machines.Saved.IsZero():
			s.add(report.OK, name, "the --machines file stands in for it, with "+text.Count(len(machines.Items), "machine")+" and "+
				text.Count(len(nodes), "Node"), "")
		case !machines.Installed:
			s.add(report.OK, name, text.Count(len(nodes), "Node")+
				" read from here; it has no machine kind, so claims come from the claim tag alone", "")
		default:
			s.add(report.OK, name, text.Count(len(machines.Items), "machine")+" and "+text.Count(len(nodes), "Node")+" read from here", "")
		}
	}
}

// checkSweeps counts, for a deployment, only the function's own.
func (s *Setup) checkSweeps(ctx context.Context, readable bool) {
	if len(s.places) == 0 || !readable {
		s.add(report.NotChecked, "last sweep", "it needs the state and the credentials", "Fix the failures above.")
		return
	}
	var last map[string]time.Time
	var err error
	if s.Engine.Store != nil {
		last, err = s.Engine.LastSweeps(ctx, s.Deployment != nil)
	}
	const name, fix = "last sweep of", "Check the schedule, the function's log and the dead letters."
	now := s.Engine.Clock.Now()
	for _, place := range s.places {
		at, where := last[engine.PlaceName(place)], text.Place(engine.PlaceName(place))
		when := fmt.Sprintf("%s (%s ago)", text.Time(at), text.Duration(now.Sub(at).Round(time.Second)))
		switch {
		case err != nil:
			s.addIn(where, report.NotChecked, name, err.Error(), "Fix the state.")
		case s.Deployment == nil && at.IsZero():
			s.addIn(where, report.Note, name, "none has finished yet", "")
		case s.Deployment == nil:
			s.addIn(where, report.Note, name, when, "")
		case at.IsZero() && now.Sub(s.Deployment.Since) <= Overdue:
			s.addIn(where, report.Note, name, "the function is new, and has finished none yet", "Run doctor again after its first sweep.")
		case at.IsZero():
			s.addIn(where, report.Failing, name, "the function itself has finished none", fix)
		case now.Sub(at) > Overdue:
			s.addIn(where, report.Failing, name, when, fix)
		default:
			s.addIn(where, report.OK, name, when, "")
		}
	}
}
