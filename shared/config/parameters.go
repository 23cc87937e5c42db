package config

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// takeParameters reads the variables that a deployment sets from the same parameters that grant the permissions.
func (c *Config) takeParameters(env Env) (err error) {
	// Set and empty still overrides: a deployment with every rule off must not fall back on the file's list.
	for name, list := range map[string]*[]string{"JANITOR_ENFORCE": &c.Enforce, "JANITOR_INCLUDE": &c.Include} {
		if names, set := env(name); set {
			if *list, err = RuleNames(strings.Split(names, ",")); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	// These two only narrow, so an empty parameter leaves the file's list in force.
	for name, list := range map[string]*[]string{"JANITOR_ENFORCE_IN": &c.EnforceIn, "JANITOR_EXCLUDE": &c.Exclude} {
		if given := env.Get(name); given != "" {
			*list = strings.Split(given, ",")
		}
	}
	if given := env.Get("JANITOR_DNS_ZONES"); given != "" {
		c.DNS.Zones = strings.Split(given, ",")
		if err := c.DNS.check(); err != nil {
			return fmt.Errorf("JANITOR_DNS_ZONES: %w", err)
		}
	}
	return c.takeScope(env)
}

// takeScope reads the stack's parameters for its organization and its regions. What they leave empty stays as the configuration has it.
func (c *Config) takeScope(env Env) error {
	role := env.Get("JANITOR_ORGANIZATION_ROLE")
	units := env.Get("JANITOR_ORGANIZATION_UNITS")
	regions := env.Get("JANITOR_REGIONS")
	if role+units+regions == "" {
		return nil
	}
	c.AWS = cmp.Or(c.AWS, &AWS{})
	if regions != "" {
		c.AWS.Regions = strings.Split(regions, ",")
	}
	if role != "" {
		c.AWS.Organization = cmp.Or(c.AWS.Organization, &Organization{})
		c.AWS.Organization.Role = role
	}
	if units != "" && c.AWS.Organization == nil {
		return errors.New("JANITOR_ORGANIZATION_UNITS limits an organization, and none is in scope: " +
			"set JANITOR_ORGANIZATION_ROLE or aws.organization")
	} else if units != "" {
		c.AWS.Organization.Units = strings.Split(units, ",")
	}
	return c.AWS.check()
}
