package judge

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/text"
)

// Twins are the facts about one instance and its look-alikes.
type Twins struct {
	Subject Instance
	// Others are all that share an identity with the subject or with one of its possible keepers, and all of its shape.
	Others []Instance
	// LeftOut counts those like the subject that Others lacks. Of a crowd a sample is enough, since no third is ever removed.
	LeftOut  Crowd
	Clusters Clusters
	ClaimTag string
	Now      time.Time
	// NotCompared says why user data was not read, if it was not. The instances' own then count as the same.
	NotCompared string
	// Spared says that what is known of the subject already would keep it, whoever claims its twin.
	Spared bool
	// Terminate is the command that ends the subject by hand.
	Terminate string
}

// Crowd counts instances that are alike. Running is a part of All, and leaves out fleets. Claimed is a part of Running.
type Crowd struct{ All, Running, Claimed int }

// Clusters is what the configured clusters say as a whole.
type Clusters struct {
	// Unsettled names the Machines that have not failed and have no provider ID yet.
	Unsettled []string
	// FileSaved is the time of the --machines file. FileStandsIn says that it is all that is known of some cluster.
	FileSaved    time.Time
	FileStandsIn bool
}

const (
	untaggedTwin = "it has no tags, and looks like an accidental second launch of "
	noneClaimed  = ", and no Machine or tag says which is wanted: none of them is claimed"
)

// Twin decides whether an instance is one launch made twice, of which something in authority wants the other: the keeper.
// A verdict to remove still has to pass Idle.
func Twin(t Twins) (verdict Verdict, keeper Instance) {
	switch {
	case t.Subject.InFleet || t.Subject.InBatch:
		return fine(), keeper
	case t.Subject.Untagged:
		verdict, keeper = t.untagged()
	default:
		verdict, keeper = t.tagged()
	}
	if verdict.Kind != Remove {
		return verdict, keeper
	}
	if own := t.Subject.setApart(keeper); own != "" {
		return verdict.but(own, t.byHand()), keeper
	}
	if rivals := t.rivals(keeper); len(rivals) > 0 {
		if len(rivals) > 1 {
			return t.oneOfMany(verdict.Reason+", but it is one of "+text.Count(len(rivals)+t.LeftOut.All+1, "such instance")+
				", which may be a group that is meant to be there",
				rivals, t.LeftOut.All).with(verdict.Evidence...), keeper
		}
		return verdict.but("it is not the only one: there is also "+rivals[0].ID+", so they may be a group that is meant to be there",
			t.byHand()), keeper
	}
	if objection, advice := t.clustersObject(keeper); objection != "" {
		return verdict.but(objection, advice), keeper
	}
	same := "they have the same image, type, subnet, security groups, instance profile and user data"
	if t.NotCompared != "" {
		same = "they have the same image, type, subnet, security groups and instance profile"
	}
	return verdict.with(
		fmt.Sprintf("%s and %s were launched %s apart, by different requests", t.Subject.ID, keeper.ID,
			text.Duration(t.Subject.apart(keeper))), same,
		"nothing claims "+t.Subject.ID+", and no third instance is like them"), keeper
}

// SameIdentity returns the running instances, outside fleets, that have the subject's identity.
func (t Twins) SameIdentity() []Instance {
	return lists.Where(t.Others, func(o Instance) bool {
		return o.Running && !o.InFleet && o.Identity.Exists() && o.Identity == t.Subject.Identity
	})
}

func (t Twins) tagged() (Verdict, Instance) {
	i, sameIdentity := t.Subject, t.SameIdentity()
	keepers := lists.Where(sameIdentity, Instance.claimed)
	shares := "it shares " + i.Identity.Words + " with " + text.ListAndMore(ids(sameIdentity), t.LeftOut.Running)
	switch {
	case len(sameIdentity) == 0, i.claimed() && len(keepers) == 0:
		return fine(), Instance{}
	case i.claimed() || len(keepers) > 1:
		return report(shares+", and more than one of them is claimed", "If each is meant to be there, give it a name of its own.").
			with(claims(keepers, t.LeftOut.Claimed)...), Instance{}
	case len(keepers) == 0 && len(sameIdentity) == 1:
		return report(shares+noneClaimed, t.adviseClaim("Age does not say which to keep.", sameIdentity[0])), Instance{}
	case len(keepers) == 0:
		running := text.Count(len(sameIdentity)+t.LeftOut.Running+1, "running instance")
		return t.oneOfMany("it is one of "+running+" that share "+i.Identity.Words+noneClaimed, sameIdentity, t.LeftOut.Running), Instance{}
	}
	keeper := keepers[0]
	if difference := i.differs(keeper); difference != "" && len(sameIdentity) == 1 {
		return report(shares+", but "+difference, t.byHand()).with(claims(keepers, 0)...), keeper
	}
	verdict := Verdict{
		Kind: Remove, Reason: "it looks like an accidental second launch of " + keeper.Label + ", which is the one that is claimed",
	}
	return verdict.with(claims(keepers, 0)...).with("both have " + i.Identity.Words), keeper
}

func (t Twins) untagged() (Verdict, Instance) {
	i := t.Subject
	// Without a profile and user data, any two plain instances would look like one launch.
	if i.claimed() || i.Shape.Profile == "" || i.UserData == "" && t.NotCompared == "" {
		return fine(), Instance{}
	}
	siblings := lists.Where(t.Others, func(o Instance) bool { return o.Running && o.Identity.Exists() && i.differs(o) == "" })
	if len(siblings) == 0 {
		return fine(), Instance{}
	}
	slices.SortFunc(siblings, func(a, b Instance) int { return cmp.Or(cmp.Compare(i.apart(a), i.apart(b)), cmp.Compare(a.ID, b.ID)) })
	at := slices.IndexFunc(siblings, Instance.claimed)
	if untagged := lists.Where(t.Others, func(o Instance) bool { return o.Running && o.Untagged && i.differs(o) == "" }); at < 0 &&
		len(untagged) > 1 {
		return t.oneOfMany("it is one of several instances with no tags that were launched just like named ones; nothing claims those, "+
				"so all may be wanted and their tagging may have failed", untagged, t.LeftOut.All).
				with("the nearest named one is " + siblings[0].Label),
			siblings[0]
	} else if at < 0 {
		return report(untaggedTwin+siblings[0].Label+", but nothing claims that one, so both may be wanted and its tagging may have failed",
			t.adviseClaim("If it is meant to be there, tag it.", siblings[0])), siblings[0]
	}
	return Verdict{Kind: Remove, Reason: untaggedTwin + siblings[at].Label}.with(claims(siblings[at:at+1], 0)...).
		with(i.ID + " has no tags"), siblings[at]
}

// rivals are the instances that make the subject one of a group. An accident leaves a pair; a third means that someone counted.
// Stopped ones count, and so do those of another subnet or day that have the identity: fleets are spread and grown.
func (t Twins) rivals(keeper Instance) []Instance {
	i := t.Subject
	return lists.Where(t.Others, func(o Instance) bool {
		switch sharesIdentity := o.Identity == keeper.Identity; {
		case o.ID == keeper.ID:
			return false
		case sharesIdentity && !i.Untagged:
			return true
		case o.claimed():
			return false
		default:
			// Beside an untagged subject, any unclaimed sibling shows that the claims do not cover all that was wanted.
			return sharesIdentity || (o.Untagged || i.Untagged) && (o.differs(keeper) == "" || o.differs(i) == "")
		}
	})
}

func (t Twins) clustersObject(keeper Instance) (objection, advice string) {
	i, c := t.Subject, t.Clusters
	for _, machine := range c.Unsettled {
		// If the keeper's Machine has another name than the instances, that name is shared by a whole pool.
		// Then any of its Machines may own this one.
		poolName := keeper.Claim.Machine != "" && !i.Identity.names(keeper.Claim.Machine)
		if i.Untagged || i.Identity.names(machine) || poolName {
			return "the Machine " + machine + " has no provider ID yet, and it may be that Machine's",
				"Nothing to do until that Machine has an instance, has failed or is deleted."
		}
	}
	if !c.FileStandsIn && !keeper.Claim.FromFile {
		return "", ""
	}
	// The file may be partial. It is proof only if it has the Machine that the instance is named after, and that Machine claims the keeper.
	if !i.Identity.names(keeper.Claim.Machine) {
		return "a --machines file may list only some Machines, so it cannot show that none is this instance's",
			"Give the cluster a kubeconfig. Or, if nothing needs the instance, run " + t.Terminate + "."
	}
	return FileDoubt(c.FileSaved, i.Started, t.Now), "Save the machines again, and run again."
}

// FileDoubt says why a --machines file cannot justify the removal of something made at the given time, or is empty.
func FileDoubt(saved, made, now time.Time) string {
	const life, clockSkew = time.Hour, time.Minute
	switch {
	case saved.IsZero():
		return ""
	case now.Sub(saved) > life:
		return "the --machines file is over an hour old"
	case saved.Sub(now) > clockSkew:
		return "the --machines file is dated in the future"
	case made.After(saved):
		return "it was launched after the --machines file was saved"
	}
	return ""
}

func ids(list []Instance) []string { return lists.Map(list, func(i Instance) string { return i.ID }) }

func claims(claimed []Instance, more int) (evidence []string) {
	const shown = 3
	for _, i := range claimed[:min(shown, len(claimed))] {
		evidence = append(evidence, i.ID+" is claimed by "+i.Claim.By)
	}
	if len(claimed) > shown {
		evidence = append(evidence, text.Count(len(claimed)+more-shown, "more instance")+" claimed too")
	}
	return evidence
}
