package aws_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/report"
	"cloudjanitor/shared/sim"
	"cloudjanitor/shared/sim/expect"
	"cloudjanitor/shared/sim/simtest"
	"cloudjanitor/shared/sim/stage"
)

func TestANodeWhoseDeletionHangsIsNotToBeDeletedAgain(t *testing.T) {
	s := stage.New().OnAWS().WithCluster()
	gone := s.AWS.Launch("a", "10.0.1.1")
	s.AWS.Terminate(gone)
	s.Cluster.AddNode("node-0", gone.ProviderID(), false).HangsOn = "karpenter.sh/termination"
	f := expect.Find(t, s.Scan(), engine.Reported, "karpenter.sh/termination")
	expect.Equal(t, "command", f.Command, `kubectl patch node node-0 --type merge --patch '{"metadata":{"finalizers":null}}'`)
}

func TestAClaimIsAdvisedOnlyWhereItEndsTheTwin(t *testing.T) {
	for name, change := range map[string]func(double){
		"a plain pair":    func(double) {},
		"another image":   func(d double) { d.spare.Image = "ami-0other" },
		"one request":     func(d double) { d.spare.Reservation = d.keeper.Reservation },
		"a router":        func(d double) { d.spare.Forwards = true },
		"a stopped third": func(d double) { d.AWS.Launch("worker-a", "10.0.1.12").State = "stopped" },
	} {
		d := doubleLaunch(false)
		change(d)
		advised := slices.ContainsFunc(d.Scan().Findings, func(f engine.Finding) bool {
			return strings.Contains(f.Advice, "then "+d.spare.ID+" is terminated")
		})
		d.keeper.Tags["janitor:claimed"] = "true"
		d.SweepPastGrace()
		if ended := len(d.Changes) > 0; advised != ended || ended != (name == "a plain pair") {
			t.Errorf("%s: advised %t, ended %t", name, advised, ended)
		}
	}
}

func TestALaunchLoopIsOneStoryWithOneCommand(t *testing.T) {
	s := stage.New().OnAWS()
	for n := range 122 {
		s.AWS.Launch("worker-a", fmt.Sprint("10.0.1.", n+10))
		s.Wait(10 * time.Second)
	}
	s.Wait(time.Hour)
	var page report.Page
	page.Report(s.Scan())
	text := page.String()
	expect.Equal(t, "commands", strings.Count(text, "aws ec2 terminate-instances"), 1)
	_, command, _ := strings.Cut(text, "--instance-ids")
	expect.Mentions(t, command, s.AWS.Instances[0].ID, s.AWS.Instances[121].ID)
	if len(text) > 16<<10 {
		t.Errorf("the report has %d bytes", len(text))
	}
}

func TestKarpentersInstanceThatNeverJoinedIsReportedAndNeverEnded(t *testing.T) {
	s := stage.New("duplicate-instances").OnAWS().WithCluster()
	s.Cluster.Kind = "none"
	joined, lost := s.AWS.Launch("node", "10.0.1.1"), s.AWS.Launch("node", "10.0.1.2")
	for _, i := range []*sim.Instance{joined, lost} {
		i.Tags["karpenter.sh/nodepool"], i.Tags["kubernetes.io/cluster/"+sim.ClusterID] = "default", "owned"
	}
	s.Cluster.AddNode("joined", joined.ProviderID(), true)
	expect.Quiet(t, s.Sweep())
	r := s.SweepPastGrace()
	expect.Find(t, r, engine.Reported, lost.ID, "Karpenter", "terminate-instances")
	expect.Equal(t, "findings", len(r.Findings), 1)
	simtest.Untouched(t, s)
}

func TestABranchInterfaceIsReportedOnceItsTrunkIsGone(t *testing.T) {
	s := stage.New("leaked-interfaces").OnAWS()
	node := s.AWS.Launch("worker-0", "10.0.1.10")
	branch := s.AWS.AddInterface(s.AWS.VPC, "10.0.2.10")
	branch.Tags = sim.Tags{"vpcresources.k8s.aws/trunk-eni-id": node.Interfaces[0].ID}
	expect.Quiet(t, s.Sweep())
	s.AWS.Terminate(node)
	expect.Find(t, s.SweepPastGrace(), engine.Reported, branch.ID, "its trunk", "delete-network-interface")
	simtest.Untouched(t, s)
}

func TestABackfillSaysHowManyDaysItRead(t *testing.T) {
	w := simtest.NewWeb()
	w.Group.Register("10.0.1.99", 443)
	r, _ := backfill(t.Context(), w)
	notes := strings.Join(r.Notes, "\n")
	expect.Mentions(t, notes, "(7 days)", "a longer --since")
	expect.Equal(t, "it speaks of 90 days", strings.Contains(notes+r.Findings[0].Reason+r.Findings[0].Advice, "90 days"), false)
}
