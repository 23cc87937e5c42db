// Package catalog declares every rule as data. The configuration, the engine and doctor read it, and go generate writes
// from it the templates' parameters and permissions, the schema's rule names and the manual's tables.
package catalog

import (
	"slices"
	"strings"

	"cloudjanitor/shared/internal/lists"
)

//go:generate go run ./generate

// Rule is one rule's entry.
type Rule struct {
	Name string
	// Finds and Proof are for the manual.
	Finds, Proof string
	// Optional rules run, and are granted their reads, only where they are named.
	Optional bool
	// OfEntries marks a rule whose findings janitor remove takes: targets, pool entries and DNS values.
	OfEntries bool
	// SpansAccounts marks a rule whose resources may lie in another account or subscription than their machines.
	SpansAccounts bool
	AWS, Azure    Access
}

// Access is what a rule does in one cloud. It is zero if the rule does not run there.
type Access struct {
	Read  []string
	Write Write
	// Option is a further write that a setting turns on.
	Option Option
}

// Write is a rule's change to the cloud. It is zero for a rule that only reports.
type Write struct {
	// Action is its name in reports and in the journal.
	Action     string
	Reversible bool
	// Terminates puts it under the budget for terminations, and makes it wait the grace whatever its proof.
	Terminates bool
	// Help describes the deployment parameter that enforces the rule.
	Help string
	// Permission is what the write needs, and Undo what taking it back does.
	// Azure also checks Linked, on the resources that the write names.
	Permission, Undo string
	Linked           []string
	// Further are the actions that it needs beside Permission, on the same resources.
	Further []string
	// Reads are granted only with the write, since they can show secrets.
	Reads []string
	// UndoStarts says that undo starts an instance, which needs a grant on the keys of its volumes.
	UndoStarts bool
	// OnZones says that it is granted only on the listed DNS zones.
	OnZones bool
	// Sample is the end of an ARN of the kind that it writes, on AWS.
	Sample string
}

// Option is a write that needs a setting as well as its rule.
type Option struct {
	// Setting is its key in the configuration, and Parameter what grants it in the deployment.
	Setting, Parameter string
	Write
}

// Name is the last part of the setting's key.
func (o Option) Name() string { return o.Setting[strings.LastIndex(o.Setting, ".")+1:] }

// Permissions lists all that the write needs.
func (w Write) Permissions() []string {
	if w.Permission == "" {
		return nil
	}
	return slices.Concat([]string{w.Permission}, w.Further, w.Linked, w.Reads)
}

// Writes reports whether enforcing the rule lets it change anything.
func (r Rule) Writes() bool { return r.AWS.Write.Action != "" || r.Azure.Write.Action != "" }

// On returns the rule's access in the cloud aws or azure.
func (r Rule) On(cloud string) Access {
	if cloud == "azure" {
		return r.Azure
	}
	return r.AWS
}

// Find returns a rule's entry, or the zero Rule.
func Find(name string) Rule {
	for _, r := range Rules() {
		if r.Name == name {
			return r
		}
	}
	return Rule{}
}

// Names lists the rules' names.
func Names() []string { return lists.Map(Rules(), func(r Rule) string { return r.Name }) }

// Reads lists, in order, what the rules that are not optional read in a cloud. All of them report, whether or not they are enforced.
func Reads(cloud string) (actions []string) {
	for _, r := range Rules() {
		if !r.Optional {
			actions = append(actions, r.On(cloud).Read...)
		}
	}
	return lists.SortedSet(actions)
}

// FurtherReads lists what the rule reads in a cloud beyond Reads.
func (r Rule) FurtherReads(cloud string) []string {
	granted := Reads(cloud)
	return slices.DeleteFunc(slices.Clone(r.On(cloud).Read), func(action string) bool { return slices.Contains(granted, action) })
}

// Optional lists the optional rules of a cloud.
func Optional(cloud string) []Rule {
	return slices.DeleteFunc(Rules(), func(r Rule) bool { return !r.Optional || r.On(cloud).Read == nil })
}

// IsRemoval reports whether an IAM action is one by which a rule changes AWS.
func IsRemoval(action string) bool {
	return slices.ContainsFunc(Rules(), func(r Rule) bool {
		return action == r.AWS.Write.Permission || slices.Contains(r.AWS.Write.Further, action)
	})
}

// IsWrite reports whether an IAM action is one by which a rule, or undo, changes AWS.
func IsWrite(action string) bool {
	return IsRemoval(action) || slices.ContainsFunc(Rules(), func(r Rule) bool { return action == r.AWS.Write.Undo })
}
