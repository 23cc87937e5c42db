package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cloudjanitor/shared/catalog"
	"cloudjanitor/shared/config"
)

// The values of --output.
const (
	asText     = "text"
	asJSON     = "json"
	asMarkdown = "markdown"
	asCSV      = "csv"
	asHTML     = "html"
)

// flags are those of every command.
type flags struct {
	config, state, output, stack, function, app, profile, machines string
	settle, grace, unattributed                                    string
	accounts, regions, vpcs, subscriptions, groups                 []string
	enforce, enforceIn, podCIDRs                                   []string
	all                                                            bool

	set *pflag.FlagSet
}

func (f *flags) add(root *cobra.Command) {
	set := root.PersistentFlags()
	f.set, set.SortFlags, root.Flags().SortFlags = set, false, false
	set.StringVar(&f.profile, "profile", "", "AWS profile; puts its region in scope")
	set.StringSliceVar(&f.regions, "region", nil, "AWS `regions` in scope, or all")
	set.StringSliceVar(&f.accounts, "account", nil, "only these account or subscription `IDs`")
	set.StringSliceVar(&f.vpcs, "vpc", nil, "only these `VPCs`")
	set.StringSliceVar(&f.subscriptions, "subscription", nil, "Azure subscription `IDs` in scope")
	set.StringSliceVar(&f.groups, "resource-group", nil, "only these resource `groups`")
	set.StringVar(&f.stack, "stack", "", "take state and settings from this stack")
	set.StringVar(&f.function, "function", "", "the same for a Lambda that no stack made")
	set.StringVar(&f.app, "app", "", "the same for a function app's resource `ID`")
	set.StringVar(&f.config, "config", "", "configuration `file` (or JANITOR_CONFIG)")
	set.StringVar(&f.state, "state", "", "directory or table (or JANITOR_STATE)")
	set.StringSliceVar(&f.enforce, "enforce", nil, "`rules` that may write")
	set.StringSliceVar(&f.enforceIn, "enforce-in", nil, "only in these account, unit or subscription `IDs`")
	set.StringVar(&f.settle, "settle", "", "`wait` after direct proof (default 1m)")
	set.StringVar(&f.grace, "grace", "", "`wait` after indirect proof (default 30m)")
	set.StringVar(&f.unattributed, "unattributed", "", "report or remove ownerless free addresses")
	set.StringSliceVar(&f.podCIDRs, "pod-cidr", nil, "`ranges` in which routes may be removed")
	set.StringVar(&f.machines, "machines", "", "saved machines `file`, in place of a cluster")
	set.StringVarP(&f.output, "output", "o", asText, "text, json or markdown")
	set.BoolVar(&f.all, "all", false, "leave nothing out, and show the evidence")
	for name, choices := range map[string][]string{
		"output": {asText, asJSON, asMarkdown, asCSV, asHTML}, "enforce": catalog.Names(),
		"unattributed": {config.Report, config.Remove},
	} {
		cobra.CheckErr(root.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
	}
}

// outputsOf lists the forms that a command can print.
func outputsOf(cmd *cobra.Command) []string {
	switch cmd.Name() {
	case "scan", "status", "demo":
		return []string{asText, asJSON, asMarkdown, asCSV, asHTML}
	}
	return []string{asText, asJSON, asMarkdown}
}

func (f *flags) check(cmd *cobra.Command) (err error) {
	// An unset shell variable must not turn --vpc, --only or --state into "everything" or "the default".
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if value := flag.Value.String(); (value == "" || value == "[]") && flag.Name != "enforce" && flag.Name != "reason" {
			err = fmt.Errorf("--%s was given no value", flag.Name)
		}
	})
	if err == nil {
		f.accounts, err = config.Accounts("--account", f.accounts)
	}
	switch {
	case !slices.Contains(outputsOf(cmd), f.output):
		return fmt.Errorf("--output: %s gives %s, and not %q", cmd.Name(), oneOf(outputsOf(cmd)), f.output)
	case f.stack != "" && f.function != "", f.onLambda() && f.app != "":
		return errors.New("give only one of --stack, --function and --app")
	}
	return err
}

// onLambda reports whether the flags name a deployment on AWS.
func (f *flags) onLambda() bool { return f.stack+f.function != "" }

// override lets the flags win over the configuration.
func (f *flags) override(c *config.Config) (err error) {
	if f.profile != "" || f.onLambda() || len(f.regions)+len(f.vpcs) > 0 {
		c.AWS = cmp.Or(c.AWS, &config.AWS{})
		// For a deployment, --region says where it is, and it says itself what is in scope.
		if len(f.regions) > 0 && !f.onLambda() {
			c.AWS.Regions = f.regions
		}
		replace(&c.AWS.VPCs, f.vpcs)
	}
	if len(f.subscriptions)+len(f.groups) > 0 {
		c.Azure = cmp.Or(c.Azure, &config.Azure{})
		if len(f.subscriptions) > 0 {
			c.Azure.Subscriptions, c.Azure.ManagementGroups = f.subscriptions, nil
		}
		replace(&c.Azure.ResourceGroups, f.groups)
	}
	if f.set.Changed("enforce") {
		c.Enforce = f.enforce
	}
	replace(&c.EnforceIn, f.enforceIn)
	c.Unattributed = cmp.Or(f.unattributed, c.Unattributed)
	if f.settle != "" {
		if c.Settle, err = config.ParseDuration(f.settle); err != nil {
			return fmt.Errorf("--settle: %w", err)
		}
	}
	if f.grace != "" {
		if c.Grace, err = config.ParseDuration(f.grace); err != nil {
			return fmt.Errorf("--grace: %w", err)
		}
	}
	for i, given := range f.podCIDRs {
		p, err := config.ParsePrefix(given)
		if err != nil {
			return fmt.Errorf("--pod-cidr: %w", err)
		}
		c.PodCIDRs = append(c.PodCIDRs[:i], p)
	}
	return nil
}

func replace(list *[]string, with []string) {
	if len(with) > 0 {
		*list = with
	}
}

// carried are the flags that a suggested command needs in order to see what this one saw.
func (f *flags) carried() (words []string) {
	f.set.VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed || slices.Contains([]string{"output", "all", "enforce", "enforce-in"}, flag.Name) {
			return
		}
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			words = append(words, "--"+flag.Name, value)
		}
	})
	return words
}
