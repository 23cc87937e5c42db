package hostile

import (
	"math/rand/v2"
	"slices"
)

// scene brings a history to a point that an even mix of moves seldom reaches. A run follows, with one mishap aimed at it.
type scene struct {
	steps []string
	// unfit is set where the history's settings would make the scene pointless.
	unfit bool
	// variant, if not zero, takes the place of the numbers with which the last change chooses its details.
	variant int
	// spite are the changes that would hurt most during that run.
	spite []string
	// before, if set, is the call just before which one of them is sure to come.
	before string
	// failing, in place of spite, are the reads that would hurt most if taken for empty. One of them fails for the rest of the run
	// once afterGood have succeeded, and with fromTheStart in the scene's scans too.
	failing      []string
	afterGood    int
	fromTheStart bool
}

func azureScenes(s settings) []scene {
	reuse := []string{"reuse", "grow", "protect", "update"}
	return []scene{
		{steps: []string{"route", "shrink", scan, wait}, spite: reuse},
		{steps: []string{"route", "shrink", scan, wait}, spite: reuse},
		{steps: []string{"shrink", scan, wait, scanAndApply, registerByHand, scan, wait}, spite: reuse},
		{steps: []string{nameAMachine, nameAMachine, scan, "shrink", scan, wait}, spite: []string{"reuse", editARecord, editARecord}},
		{steps: []string{"leak a NIC", scan, wait}, spite: []string{"attach", "protect"}},
		{steps: []string{"shrink", "reuse", scan, rebuild, scan, wait, deleteKeptNIC}, spite: reuse},
		{steps: []string{nameAMachine, scan, "shrink", scan, wait, protectTheZone}, failing: []string{"privateDnsZones/read"}, afterGood: 1},
		{steps: []string{"shrink", scan, wait}, failing: []string{"virtualMachines/read", "virtualMachineScaleSets/read"}},
		{steps: []string{nicAhead, scan, wait}, variant: forAMachine, failing: []string{"kube:machines"}, fromTheStart: true, unfit: !s.liveCluster},
	}
}

func awsScenes(s settings) []scene {
	reuse := []string{"reuse", "launch", "protect"}
	doubts := []string{moveTheClaim, loseTheKeeper, putToWork, putToWork, protectTheSpare}
	return []scene{
		{steps: []string{"kill", scan, wait}, spite: reuse},
		{steps: []string{"kill", scan, wait, scanAndApply, registerByHand, scan, wait}, spite: reuse},
		{steps: []string{nameAMachine, nameAMachine, scan, "kill", scan, wait}, spite: []string{"reuse", editARecord, editARecord}},
		{steps: []string{nameAMachine, nameAMachine, scan, "kill", scan, wait}, spite: []string{editARecord}, before: "ChangeResourceRecordSets"},
		{steps: []string{nameAMachine, scan, moveToOtherVPC, scan, wait}, spite: reuse, unfit: !s.twoLinks},
		{steps: []string{"launch", "launch", "launch", scan, "kill", "kill", "reuse", "reuse", "reuse", scan, wait}, spite: reuse},
		{steps: []string{killAndKeep, scan, wait, scan, deleteKeptInterface}, spite: reuse},
		{steps: []string{"route", "leak an interface", "kill", "kill", scan, wait}, spite: []string{"route", "protect"}},
		{steps: []string{launchTwice, scan, wait}, spite: doubts},
		{steps: []string{launchTwice, scan, wait}, spite: doubts},
		{steps: []string{launchTwice, scan, putToWork, wait, scan, takeOffWork}, spite: doubts},
		{steps: []string{launchTwice, saveTheMachines, scan, moveTheClaim, wait}, spite: doubts},
		{steps: []string{launchTwice, scan, wait, putToWork}, failing: []string{"DescribeRouteTables", "DescribeTargetHealth"}},
		{steps: []string{launchTwice, scan, wait, putToWork}, variant: asANode, failing: []string{"kube:nodes"}, unfit: !s.liveCluster},
		{steps: []string{"kill", scan, wait, "reuse"}, failing: []string{"DescribeNetworkInterfaces"}},
		{steps: []string{scan, ownerTakesOver, scan, wait}, spite: reuse, unfit: s.elsewhere != sharedVPC},
	}
}

func someScene(r *rand.Rand, s settings) []step {
	all := awsScenes(s)
	if s.azure {
		all = azureScenes(s)
	}
	return pick(r.Int(), slices.DeleteFunc(all, func(one scene) bool { return one.unfit })...).stage(r, s.azure)
}

func (s scene) stage(r *rand.Rand, azure bool) (steps []step) {
	aimed, lastChange := s.aim(aimedMishap(r, azure, oneOf(r, wait)), r), 0
	for at, kind := range s.steps {
		next := oneOf(r, kind)
		switch {
		case kind == wait:
			next.a, next.b = justOverGrace, 1
		case kind != scan:
			lastChange = at
		case s.fromTheStart:
			next.mishaps = []mishap{aimed}
		}
		steps = append(steps, next)
	}
	if s.variant != 0 {
		steps[lastChange].a, steps[lastChange].b = s.variant, s.variant
	}
	run := oneOf(r, scheduledSweep, scanAndApply, applyPlan, twoJanitors)
	run.mishaps = []mishap{aimed}
	return append(steps, run)
}

func (s scene) aim(m mishap, r *rand.Rand) mishap {
	m.meanwhile.kind = pick(r.Int(), append(s.spite, pause)...)
	if s.before != "" {
		m.kind, m.at, m.n = meanwhile, s.before, 1
	}
	if len(s.failing) > 0 {
		m.kind = pick(r.Int(), denial, garbling, garbling)
		m.at = pick(r.Int(), s.failing...)
		m.n = 1 + s.afterGood
	}
	return m
}
