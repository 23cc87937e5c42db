package judge_test

import (
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/judge"
)

func noon() time.Time { return time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC) }

func named(name string) judge.Identity {
	return judge.IdentityOf(map[string]string{"Name": name, "kubernetes.io/cluster/prod": "owned"}, "vpc-1", nil)
}

func launch(id, name string) judge.Instance {
	return judge.Instance{
		ID: id, Label: id, Identity: named(name), Untagged: name == "", Running: true, Launched: noon(),
		Started: noon(), UserData: "digest",
		Shape: judge.Shape{Image: "ami-1", Type: "m5.large", Subnet: "subnet-1", SecurityGroups: "sg-1", Profile: "worker"},
	}
}

func byTag() judge.Claim     { return judge.Claim{By: "the tag"} }
func byMachine() judge.Claim { return judge.Claim{By: "Machine worker", Machine: "worker"} }

// scene is an accident, until a row changes it.
type scene struct {
	*judge.Twins
	keeper *judge.Instance
}

func (s scene) add(i judge.Instance, change func(*judge.Instance)) {
	change(&i)
	s.Others = append(s.Others, i)
}

func unchanged(*judge.Instance) {}

// want is "remove", "direct" for that with direct proof, "wait", "fine", or words of the report.
func check(t *testing.T, got judge.Verdict, want string) {
	t.Helper()
	kind, isKind := map[string]judge.Kind{"remove": judge.Remove, "direct": judge.Remove, "wait": judge.Wait, "fine": judge.Fine}[want]
	right := got.Kind == kind && got.Direct == (want == "direct")
	if !isKind {
		right = got.Kind == judge.Report && strings.Contains(got.Reason, want) && got.Advice != ""
	}
	if !right {
		t.Errorf("want %q, got %+v", want, got)
	}
}

func TestADuplicateNeedsItsWorkReadAndStaysOnceItsStopIsInDoubt(t *testing.T) {
	keeper := launch("keeper", "worker")
	keeper.Claim = byTag()
	pair, alone := judge.Twins{Subject: launch("twin", "worker"), Others: []judge.Instance{keeper}},
		judge.Twins{Subject: launch("twin", "worker")}
	for name, row := range map[string]struct {
		facts judge.Duplicate
		want  string
	}{
		"an idle twin":                   {judge.Duplicate{Twins: pair, Work: &judge.Work{}}, "remove"},
		"a Node, with the groups unread": {judge.Duplicate{Twins: pair, Work: &judge.Work{Node: "n"}, GroupsUnread: true}, "the Node n"},
		"stopped, and started since": {
			judge.Duplicate{Twins: pair, Work: &judge.Work{}, StoppedAt: noon(), StartedSince: true}, "so it stays",
		},
		"stopped, and its keeper gone": {judge.Duplicate{Twins: alone, StoppedAt: noon()}, "no longer holds"},
		"alone":                        {judge.Duplicate{Twins: alone}, "fine"},
		"alone, and disowned":          {judge.Duplicate{Twins: alone, DisownedBy: "prod"}, "no Machine claims it"},
	} {
		t.Run(name, func(t *testing.T) { check(t, row.facts.Verdict(), row.want) })
	}
	if v := (judge.Duplicate{Twins: pair}).Verdict(); v.Kind != 0 {
		t.Errorf("with its work unread, the verdict is %+v", v)
	}
}

func TestATwinIsTheSameLaunchMadeTwiceOfWhichOnlyTheKeeperIsClaimed(t *testing.T) {
	fromFile := func(age time.Duration) func(scene) {
		return func(s scene) {
			s.keeper.Claim, s.Clusters.FileSaved = judge.Claim{By: "Machine worker", Machine: "worker", FromFile: true}, s.Now.Add(-age)
		}
	}
	for name, row := range map[string]struct {
		change           func(scene)
		tagged, untagged string
	}{
		"an accident":             {func(scene) {}, "remove", "remove"},
		"the keeper is the older": {func(s scene) { s.keeper.Launched = noon().Add(-5 * time.Minute) }, "remove", "remove"},
		"the keeper is the newer": {func(s scene) { s.keeper.Launched = noon().Add(5 * time.Minute) }, "remove", "remove"},
		"over five minutes apart": {
			func(s scene) { s.keeper.Launched = noon().Add(5*time.Minute + time.Second) }, "launched 5m1s apart", "fine",
		},
		"no date for the launch": {
			func(s scene) { s.Subject.Launched, s.keeper.Launched = time.Time{}, time.Time{} }, "does not say when", "fine",
		},
		"another image":              {func(s scene) { s.Subject.Shape.Image = "ami-2" }, "another image", "fine"},
		"another type":               {func(s scene) { s.Subject.Shape.Type = "t3.small" }, "another type", "fine"},
		"another subnet":             {func(s scene) { s.Subject.Shape.Subnet = "subnet-2" }, "another subnet", "fine"},
		"other security groups":      {func(s scene) { s.Subject.Shape.SecurityGroups = "sg-2" }, "other security groups", "fine"},
		"another profile":            {func(s scene) { s.Subject.Shape.Profile = "admin" }, "another instance profile", "fine"},
		"other user data":            {func(s scene) { s.Subject.UserData = "standby" }, "other user data", "fine"},
		"no profile on either":       {func(s scene) { s.Subject.Shape.Profile, s.keeper.Shape.Profile = "", "" }, "remove", "fine"},
		"no user data on either":     {func(s scene) { s.Subject.UserData, s.keeper.UserData = "", "" }, "remove", "fine"},
		"in a fleet":                 {func(s scene) { s.Subject.InFleet = true }, "fine", "fine"},
		"one of a request's many":    {func(s scene) { s.Subject.InBatch = true }, "fine", "fine"},
		"the keeper is in a fleet":   {func(s scene) { s.keeper.InFleet = true }, "fine", "fine"},
		"the keeper is one of many":  {func(s scene) { s.keeper.InBatch = true }, "one of many", "fine"},
		"the keeper is not running":  {func(s scene) { s.keeper.Running = false }, "fine", "fine"},
		"the keeper has no identity": {func(s scene) { s.keeper.Identity = judge.Identity{} }, "fine", "fine"},

		"nothing is claimed": {func(s scene) { s.keeper.Claim = judge.Claim{} }, "none of them is claimed", "tagging may have failed"},
		"both are claimed":   {func(s scene) { s.Subject.Claim = byTag() }, "more than one", "fine"},
		"only it is claimed": {func(s scene) { s.Subject.Claim, s.keeper.Claim = byTag(), judge.Claim{} }, "fine", "fine"},

		"a third of that name": {func(s scene) { s.add(launch("i-third", "worker"), unchanged) }, "not the only one", "not the only one"},
		"a third without tags": {func(s scene) { s.add(launch("i-third", ""), unchanged) }, "not the only one", "not the only one"},
		"a third that is stopped": {
			func(s scene) { s.add(launch("i-third", "worker"), func(i *judge.Instance) { i.Running = false }) },
			"not the only one", "not the only one",
		},
		"a third in another subnet": {func(s scene) {
			s.add(launch("i-third", "worker"), func(i *judge.Instance) { i.Shape.Subnet = "subnet-2" })
		}, "not the only one", "not the only one"},
		"an unclaimed sibling machine": {func(s scene) { s.add(launch("i-third", "other"), unchanged) }, "remove", "not the only one"},
		"a claimed sibling machine": {
			func(s scene) { s.add(launch("i-third", "other"), func(i *judge.Instance) { i.Claim = byTag() }) }, "remove", "remove",
		},
		"an unrelated untagged instance": {
			func(s scene) { s.add(launch("i-third", ""), func(i *judge.Instance) { i.UserData = "other" }) }, "remove", "remove",
		},

		"another Machine has no provider ID": {func(s scene) { s.Clusters.Unsettled = []string{"other"} }, "remove", "no provider ID yet"},
		"its own Machine has none": {
			func(s scene) { s.Clusters.Unsettled = []string{"worker"} }, "no provider ID yet", "no provider ID yet",
		},
		"its name is a whole pool's": {func(s scene) {
			s.Clusters.Unsettled, s.keeper.Claim = []string{"md-b"}, judge.Claim{By: "AWSMachine md-a", Machine: "md-a"}
		},
			"no provider ID yet", "no provider ID yet"},

		"claimed in a fresh file":         {fromFile(time.Hour), "remove", "only some Machines"},
		"claimed in an old file":          {fromFile(time.Hour + time.Second), "over an hour old", "only some Machines"},
		"claimed in a file of the future": {fromFile(-10 * time.Minute), "in the future", "only some Machines"},
		"started since the file": {
			func(s scene) { fromFile(time.Minute)(s); s.Subject.Started = s.Now }, "launched after", "only some Machines",
		},
		"an old file that only adds": {func(s scene) { s.Clusters.FileSaved = noon() }, "remove", "remove"},
		"an old file that stands in": {func(s scene) {
			s.keeper.Claim.Machine, s.Clusters.FileSaved, s.Clusters.FileStandsIn = "worker", noon(), true
		}, "over an hour old", "only some Machines"},
		"a file that lacks its Machine": {
			func(s scene) { s.Clusters.FileSaved, s.Clusters.FileStandsIn = s.Now, true }, "only some Machines", "only some Machines",
		},
		"a pool's name in a file": {
			func(s scene) { fromFile(time.Minute)(s); s.keeper.Claim.Machine = "worker-x7k2p" }, "only some Machines", "only some Machines",
		},
	} {
		for subject, want := range map[string]string{"worker": row.tagged, "": row.untagged} {
			t.Run(name+"/"+subject, func(t *testing.T) {
				facts := judge.Twins{
					Subject: launch("i-subject", subject), Others: []judge.Instance{launch("i-keeper", "worker")},
					ClaimTag: "janitor:claimed", Now: noon().Add(3 * time.Hour),
				}
				facts.Others[0].Claim = byTag()
				row.change(scene{&facts, &facts.Others[0]})
				got, keeper := judge.Twin(facts)
				check(t, got, want)
				if got.Kind == judge.Remove && keeper.Claim.By == "" {
					t.Errorf("the keeper is %+v", keeper)
				}
				if strings.Contains(got.Advice, facts.ClaimTag) && !strings.Contains(got.Advice, "is terminated") {
					t.Errorf("it advises a claim and does not say what that would terminate: %s", got.Advice)
				}
			})
		}
	}
}

func TestATwinGoesOnlyIfNothingShowsItAtWork(t *testing.T) {
	target := func(state string) []judge.Target { return []judge.Target{{Name: "web", State: state}} }
	for name, row := range map[string]struct {
		work             judge.Work
		byTag, byMachine string
	}{
		"idle":                          {judge.Work{}, "remove", "remove"},
		"a Node":                        {judge.Work{Node: "n"}, "the Node n", "the Node n"},
		"a next hop":                    {judge.Work{Route: "a route"}, "next hop", "next hop"},
		"an Elastic IP":                 {judge.Work{ElasticIP: "203.0.113.7"}, "Elastic IP", "Elastic IP"},
		"a late volume":                 {judge.Work{LateVolume: "vol-1"}, "vol-1", "vol-1"},
		"a second interface":            {judge.Work{SecondInterface: "eni-2"}, "eni-2", "eni-2"},
		"started again":                 {judge.Work{StartedAgain: true}, "started again", "started again"},
		"a DNS record names it":         {judge.Work{DNSName: "db.example"}, "db.example", "db.example"},
		"behind a Classic balancer":     {judge.Work{Classic: "legacy"}, "legacy", "legacy"},
		"an earlier run saw it at work": {judge.Work{Earlier: "the Node n"}, "it was the Node n", "it was the Node n"},
		"it forwards":                   {judge.Work{Forwards: true}, "source/destination", "remove"},
		"healthy":                       {judge.Work{Targets: target("healthy")}, "healthy", "healthy"},
		"initial":                       {judge.Work{Targets: target("initial")}, "initial", "initial"},
		"unavailable":                   {judge.Work{Targets: target("unavailable")}, "unavailable", "unavailable"},
		"unhealthy":                     {judge.Work{Targets: target("unhealthy")}, "unhealthy", "remove"},
		"unhealthy, and healthy": {
			judge.Work{Targets: append(target("unhealthy"), target("healthy")...)}, "the healthy target", "the healthy target",
		},
		"unused": {judge.Work{Targets: target("unused")}, "unused", "unused"},
		"unused by the janitor's act": {
			judge.Work{Targets: target("unused"), Stopped: true, FailedBefore: []string{"web"}}, "unused", "remove",
		},
		"registered just before the stop": {judge.Work{Targets: target("unused"), Stopped: true}, "unused", "unused"},
		"failing only since the stop":     {judge.Work{Targets: target("unhealthy"), Stopped: true}, "unhealthy", "unhealthy"},
		"persistent Spot":                 {judge.Work{PersistentSpot: "sir-1"}, "launch another", "launch another"},
		"it cannot be stopped":            {judge.Work{CannotStop: "it"}, "cannot be stopped", "cannot be stopped"},
	} {
		t.Run(name, func(t *testing.T) {
			twin := judge.Verdict{Kind: judge.Remove, Reason: "it is a twin"}
			check(t, judge.Twins{}.Idle(twin, judge.Instance{Claim: byTag()}, row.work), row.byTag)
			check(t, judge.Twins{}.Idle(twin, judge.Instance{Claim: byMachine()}, row.work), row.byMachine)
		})
	}
}
