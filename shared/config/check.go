package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"cloudjanitor/shared/judge"
)

const (
	guid = `^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`
	unit = `^(ou-[0-9a-z]+|r)-[0-9a-z]+$`
)

// Check tidies the values and refuses a configuration that cannot be run.
func (c *Config) Check() error {
	if err := c.checkValues(); err != nil {
		return err
	}
	if c.Azure != nil && len(c.Azure.Subscriptions)+len(c.Azure.ManagementGroups) == 0 {
		return errors.New("no Azure subscription is in scope: pass --subscription, or set azure.subscriptions or azure.managementGroups")
	}
	if c.AWS == nil && c.Azure == nil {
		return errors.New("no cloud is in scope: pass --region or --profile (AWS) or --subscription (Azure), " +
			"or add an aws or azure section to the configuration")
	}
	return nil
}

func (c *Config) checkRules() (err error) {
	if c.Enforce, err = RuleNames(c.Enforce); err != nil {
		return fmt.Errorf("enforce: %w", err)
	}
	if c.Include, err = RuleNames(c.Include); err != nil {
		return fmt.Errorf("include: %w", err)
	}
	if c.Exclude, err = RuleNames(c.Exclude); err != nil {
		return fmt.Errorf("exclude: %w", err)
	}
	if both := slices.IndexFunc(c.Exclude, c.Enforces); both >= 0 {
		return errors.New(c.Exclude[both] + " is both enforced and excluded: take it out of enforce or out of exclude")
	}
	c.EnforceIn, err = tidyList("enforceIn", c.EnforceIn, `^\d{12}$|`+unit+"|"+guid,
		"an AWS account's 12 digits, a unit's ID or an Azure subscription's ID")
	return err
}

func (c *Config) checkValues() (err error) {
	if err := c.checkRules(); err != nil {
		return err
	}
	makers := judge.OptionalMakers()
	if c.Interfaces.Makers, err = tidyList("interfaces.makers", c.Interfaces.Makers, "^("+strings.Join(makers, "|")+")$",
		"one of "+strings.Join(makers, ", ")); err != nil {
		return err
	}
	if err := c.DNS.check(); err != nil {
		return err
	}
	if c.Ignore, err = FindingIDs("ignore", c.Ignore); err != nil {
		return err
	}
	for i := range c.Notify {
		if err := c.Notify[i].check(); err != nil {
			return fmt.Errorf("notify, entry %d: %w", i+1, err)
		}
	}
	negative := func(limit *int) bool { return limit != nil && *limit < 0 }
	c.Unattributed = strings.ToLower(c.Unattributed)
	switch rate := c.Limits.CallsPerSecond; {
	case c.Unattributed != Report && c.Unattributed != Remove:
		return fmt.Errorf("unattributed: %s is neither report nor remove", quote(c.Unattributed))
	case c.Limits.RemovalsPerHour < 0:
		return errors.New("limits.removalsPerHour cannot be negative; 0 permits none")
	case c.Limits.TerminationsPerHour < 0:
		return errors.New("limits.terminationsPerHour cannot be negative; 0 permits none")
	case negative(c.Limits.PerPlace.RemovalsPerHour) || negative(c.Limits.PerPlace.TerminationsPerHour):
		return errors.New("limits.perPlace: a budget cannot be negative; 0 permits none")
	case rate <= 0 || math.IsNaN(rate) || math.IsInf(rate, 0):
		return errors.New("limits.callsPerSecond must be a number above 0")
	case slices.ContainsFunc(c.ProtectTags, func(tag string) bool { return strings.TrimSpace(tag) == "" || tag[0] == '=' }):
		return errors.New("protectTags: each entry needs a key, as in do-not-delete or env=pci")
	case slices.ContainsFunc(c.ProtectTags, func(tag string) bool { return tag[0] == '!' || strings.Contains(tag, "!=") }):
		return errors.New("protectTags: an entry names a tag that protects, and cannot be negated")
	case slices.ContainsFunc(c.Clusters, func(k Cluster) bool { return k.Kubeconfig != "" && !isReference(k.Kubeconfig) }):
		return errors.New("clusters: kubeconfig takes a path, a secret's ARN or URL, or eks:NAME, and not the file's text")
	case slices.ContainsFunc(c.TeamTags, func(key string) bool { return strings.TrimSpace(key) == "" }):
		return errors.New("teamTags holds an empty tag key")
	case slices.Contains(c.Duplicates.IdentityTags, ""):
		return errors.New("duplicates.identityTags holds an empty tag key")
	case slices.ContainsFunc(c.Clusters, func(k Cluster) bool { return k.ID == "" }):
		return errors.New("clusters: each entry needs an id, as in the cluster's ownership tag")
	}
	if c.AWS != nil {
		if err := c.AWS.check(); err != nil {
			return err
		}
	}
	if c.Azure != nil {
		return c.Azure.check()
	}
	return nil
}

func (d *DNS) check() (err error) {
	if d.LastValue = strings.ToLower(cmp.Or(d.LastValue, Report)); d.LastValue != Report && d.LastValue != Remove {
		return fmt.Errorf("dns.lastValue: %s is neither report nor remove", quote(d.LastValue))
	}
	const hosted, private = `(arn:[a-z-]+:route53:::hostedzone/|/?hostedzone/)?z[a-z0-9]+`,
		`/subscriptions/[^/]+/resourcegroups/[^/]+/providers/microsoft\.network/privatednszones/[^/]+`
	d.Zones, err = tidyList("dns.zones", d.Zones, "^("+hosted+"|"+private+")$",
		"a hosted zone's ID or the resource ID of an Azure private zone")
	for i, zone := range d.Zones {
		if !strings.HasPrefix(zone, "/subscriptions/") {
			d.Zones[i] = strings.ToUpper(path.Base(zone))
		}
	}
	return err
}

func (a *AWS) check() (err error) {
	if a.Regions, err = tidyList("aws.regions", a.Regions, `^([a-z]+(-[a-z]+)+-\d+|all)$`,
		"a region such as us-east-2, or all"); err != nil {
		return err
	}
	if a.AllRegions() && len(a.Regions) > 1 {
		return errors.New("aws.regions: give all alone, or only regions")
	}
	if a.Organization != nil {
		if err := a.Organization.check(); err != nil {
			return err
		}
	}
	if a.VPCs, err = tidyList("aws.vpcs", a.VPCs, `^vpc-[0-9a-f]+$`, "a VPC's ID"); err != nil {
		return err
	}
	accounts := map[string]bool{}
	for i, role := range a.Roles {
		match := regexp.MustCompile(`^arn:aws[a-z-]*:iam::(\d{12}):role/[\w+=,.@/-]+$`).FindStringSubmatch(role)
		if match == nil {
			return fmt.Errorf("aws.roles: %s is not a role's ARN, such as arn:aws:iam::111122223333:role/janitor", quoteEntry(role, i))
		}
		if accounts[match[1]] {
			return fmt.Errorf("aws.roles: account %s has two roles; give one for each account", match[1])
		}
		accounts[match[1]] = true
	}
	return nil
}

func (o *Organization) check() (err error) {
	if o.Role = cmp.Or(o.Role, "cloud-janitor"); !regexp.MustCompile(`^[\w+=,.@-]+(/[\w+=,.@-]+)*$`).MatchString(o.Role) {
		return fmt.Errorf("aws.organization.role: %s is not a role's name, such as cloud-janitor", quote(o.Role))
	}
	if o.Units, err = tidyList("aws.organization.units", o.Units, unit, "a unit's ID, such as ou-ab12-12345678"); err != nil {
		return err
	}
	o.Exclude, err = tidyList("aws.organization.exclude", o.Exclude, `^\d{12}$`, "an account's 12 digits")
	return err
}

func (a *Azure) check() (err error) {
	// Their letter case is kept, for people to know them by.
	if _, err = tidyList("azure.managementGroups", a.ManagementGroups, `^[a-z0-9][\w().-]*$`,
		"a management group's ID (not its display name or its path)"); err != nil {
		return err
	}
	if a.Subscriptions, err = tidyList("azure.subscriptions", a.Subscriptions, guid,
		"a subscription's ID (a GUID, not its name)"); err != nil {
		return err
	}
	if a.ResourceGroups, err = tidyList("azure.resourceGroups", a.ResourceGroups, `^[\pL\pN_.()-]+$`,
		"a resource group's name"); err != nil {
		return err
	}
	a.Endpoint = strings.TrimRight(cmp.Or(a.Endpoint, publicAzure), "/")
	if u, err := url.Parse(a.Endpoint); err != nil || u.Scheme != "https" || u.Host == "" {
		return fmt.Errorf("azure.endpoint: %s is not an https URL", quote(a.Endpoint))
	}
	return nil
}

// tidyList lower-cases the values and drops repeats. A blank is refused, not dropped: an empty list can mean "all".
func tidyList(key string, given []string, pattern, wanted string) ([]string, error) {
	if len(given) == 0 {
		return nil, nil
	}
	valid := regexp.MustCompile(pattern)
	var values []string
	seen := map[string]bool{}
	for i, value := range given {
		tidy := strings.ToLower(strings.TrimSpace(value))
		if !valid.MatchString(tidy) {
			return nil, fmt.Errorf("%s: %s is not %s", key, quoteEntry(value, i), wanted)
		}
		if !seen[tidy] {
			seen[tidy] = true
			values = append(values, tidy)
		}
	}
	return values, nil
}
