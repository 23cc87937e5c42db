package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// sharedFlagsOf names those of the shared flags that matter to a command. Every command accepts them all, so that one alias serves.
func sharedFlagsOf(command string) []string {
	state := []string{"stack", "function", "app", "state", "profile", "region", "output"}
	scope := slices.Concat(state, []string{"config", "account", "vpc", "subscription", "resource-group", "all"})
	proof := slices.Concat(scope, []string{"settle", "grace", "unattributed", "pod-cidr", "machines"})
	switch command {
	case "scan", "replay", "backfill", "explain":
		return append(proof, "enforce", "enforce-in")
	case "clean", "apply":
		return proof
	case "doctor":
		return append(scope, "enforce", "enforce-in", "machines")
	case "remove", "undo":
		return scope
	case "status":
		return append(state, "config", "account", "subscription", "all")
	case "log":
		return append(state, "account", "all")
	case "pause", "resume":
		return append(state, "account")
	case "ignore", "unignore":
		return state
	case "decode":
		return []string{"output", "all"}
	case "demo", "version":
		return []string{"output"}
	}
	return nil
}

// narrowHelp hides the others from each command's help.
func narrowHelp(root *cobra.Command) {
	show := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		root.PersistentFlags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = !slices.Contains(sharedFlagsOf(cmd.Name()), flag.Name) })
		root.PersistentFlags().Lookup("output").Usage = oneOf(outputsOf(cmd))
		show(cmd, args)
	})
}

// oneOf gives "a, b or c".
func oneOf(choices []string) string {
	last := len(choices) - 1
	return strings.Join(choices[:last], ", ") + " or " + choices[last]
}
