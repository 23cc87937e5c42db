package hostile

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

// scene brings a history to a point that an even mix of moves seldom reaches. A run follows, with one mishap aimed at it.
type scene struct {
	steps []string
	// unfit is set where the history's settings would make the scene pointless.
	unfit bool
	// variants take the place of the numbers with which the steps of those kinds choose their details.
	variants map[string]int
	// run, if set, is the one that follows.
	run string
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
		{
			steps:   []string{nameAMachine, scan, "shrink", scan, wait, protectTheZone},
			failing: []string{"privateDnsZones/read"}, afterGood: 1,
		},
		{steps: []string{"shrink", scan, wait}, failing: []string{"virtualMachines/read", "virtualMachineScaleSets/read"}},
		{
			steps: []string{nicAhead, scan, wait}, variants: map[string]int{nicAhead: forAMachine}, failing: []string{"kube:machines"},
			fromTheStart: true, unfit: !s.liveCluster,
		},
		{steps: []string{registerByHand, scan, borrow, scan, giveBack, scan, wait}, spite: reuse},
		{steps: []string{chooseAnAddress, wait, scan, giveBack, scan, wait}, spite: reuse},
		{steps: []string{"route", "shrink", scan, wait, scanAndApply, undo, "reuse", scan, giveBack, scan, wait}, spite: reuse},
		{steps: []string{registerByHand, scan}, run: remove, spite: []string{borrow, "protect"}},
		revivedRecord("shrink"),
		{
			steps:    []string{"reuse", scan, rebuild, scan, wait, scan, wait},
			variants: map[string]int{rebuild: 2, wait: overAWeek}, spite: reuse,
		},
	}
}

func awsScenes(s settings) []scene {
	reuse := []string{"reuse", "launch", "protect"}
	doubts := []string{moveTheClaim, loseTheKeeper, putToWork, putToWork, protectTheSpare}
	return []scene{
		{steps: []string{"kill", scan, wait}, spite: reuse},
		{steps: []string{"kill", scan, wait, scanAndApply, registerByHand, scan, wait}, spite: reuse},
		{steps: []string{nameAMachine, nameAMachine, scan, "kill", scan, wait}, spite: []string{"reuse", editARecord, editARecord}},
		{
			steps: []string{nameAMachine, nameAMachine, scan, "kill", scan, wait}, spite: []string{editARecord},
			before: "ChangeResourceRecordSets",
		},
		{steps: []string{nameAMachine, scan, moveToOtherVPC, scan, wait}, spite: reuse, unfit: !s.twoLinks},
		{steps: []string{"launch", "launch", "launch", scan, "kill", "kill", "reuse", "reuse", "reuse", scan, wait}, spite: reuse},
		{steps: []string{killAndKeep, scan, wait, scan, deleteKeptInterface}, spite: reuse},
		{steps: []string{"route", "leak an interface", "kill", "kill", scan, wait}, spite: []string{"route", "protect"}},
		{steps: []string{launchTwice, scan, wait}, spite: doubts},
		{steps: []string{launchTwice, scan, wait}, spite: doubts},
		{
			steps:    []string{launchTwice, scan, putToWork, wait, scan, takeOffWork},
			variants: map[string]int{putToWork: onTrial}, spite: doubts,
		},
		{steps: []string{launchTwice, putToWork, wait, scan, takeOffWork, wait, scan, wait}, spite: doubts},
		{steps: []string{registerByHand, scan, borrow, scan, giveBack, scan, wait}, spite: reuse},
		{steps: []string{reserveAName, scan, borrow, scan, giveBack, scan, wait}, spite: reuse},
		{steps: []string{registerByHand, queuedEvents, borrow, scan, giveBack, scan, wait}, spite: reuse},
		{steps: []string{registerByHand, scan, itsMachineComes, queuedEvents, scan, giveBack, scan, wait}, spite: reuse},
		{steps: []string{chooseAnAddress, queuedEvents, wait, scan, giveBack, scan, wait}, spite: reuse},
		{
			steps:    []string{"kill", scan, wait, scanAndApply, undo, borrow, scan, giveBack, scan, wait},
			variants: map[string]int{borrow: asANamesake}, spite: reuse,
		},
		{
			steps: []string{passUnseen, backfill, wait}, run: backfill, variants: map[string]int{backfill: 1},
			spite: reuse, unfit: !s.backfills,
		},
		{steps: []string{"leak an interface", adopt, wait, scan, letGo, "kill", "kill", scan, wait}, spite: reuse},
		{steps: []string{registerByHand, scan}, run: remove, spite: []string{borrow, "protect"}},
		revivedRecord("kill"),
		{
			steps: []string{launchTwice, saveTheMachines, scan, moveTheClaim, wait}, variants: map[string]int{wait: overAnHour},
			run: scanAndApply, spite: doubts, unfit: !s.fileAlone() || !s.staleFile,
		},
		{
			steps:    []string{launchTwice, scan, loseTheKeeper, wait, scan},
			variants: map[string]int{loseTheKeeper: byStoppingIt}, spite: doubts,
		},
		{
			steps: []string{nameAMachine, scan, "kill", scan, wait}, variants: map[string]int{nameAMachine: 0, "kill": 0},
			spite: []string{"reuse"}, before: "ListTagsForResource",
		},
		{steps: []string{launchTwice, saveTheMachines, scan, moveTheClaim, wait}, spite: doubts},
		{steps: []string{launchTwice, scan, wait, putToWork}, failing: []string{"DescribeRouteTables", "DescribeTargetHealth"}},
		{
			steps: []string{launchTwice, scan, wait, putToWork}, variants: map[string]int{putToWork: asANode},
			failing: []string{"kube:nodes"}, unfit: !s.liveCluster,
		},
		{steps: []string{"kill", scan, wait, "reuse"}, failing: []string{"DescribeNetworkInterfaces"}},
		{steps: []string{scan, ownerTakesOver, scan, wait}, spite: reuse, unfit: s.elsewhere != sharedVPC},
	}
}

func revivedRecord(death string) scene {
	return scene{
		steps:    []string{nameAMachine, scan, death, scan, wait, scanAndApply, retireTheCanary},
		variants: map[string]int{nameAMachine: inTheCanary}, run: undo,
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
	aimed := s.aim(aimedMishap(r, azure, oneOf(r, wait)), r)
	for _, kind := range s.steps {
		next := oneOf(r, kind)
		switch variant, chosen := s.variants[kind]; {
		case chosen:
			next.a, next.b = variant, variant
		case kind == wait:
			next.a, next.b = justOverGrace, 1
		case kind == scan && s.fromTheStart:
			next.mishaps = []mishap{aimed}
		}
		steps = append(steps, next)
	}
	run := oneOf(r, scheduledSweep, scanAndApply, applyPlan, twoJanitors)
	run.kind, run.mishaps = cmp.Or(s.run, run.kind), []mishap{aimed}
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
