// Package config reads and checks the janitor's settings.
package config

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/catalog"
)

// Config is the whole configuration. A cloud is in scope when its section is present.
type Config struct {
	Enforce []string `yaml:"enforce"`
	// EnforceIn, unless empty, are the only accounts, organizational units and subscriptions in which the enforced rules write.
	EnforceIn []string `yaml:"enforceIn"`
	Include   []string `yaml:"include"`
	Exclude   []string `yaml:"exclude"`
	// TeamTags are the keys of the tags that name a thing's team. The first that it has counts.
	TeamTags     []string       `yaml:"teamTags"`
	ProtectTags  []string       `yaml:"protectTags"`
	Settle       time.Duration  `yaml:"settle"`
	Grace        time.Duration  `yaml:"grace"`
	Unattributed string         `yaml:"unattributed"`
	PodCIDRs     []netip.Prefix `yaml:"podCIDRs"`
	Ignore       []string       `yaml:"ignore"`
	Limits       Limits         `yaml:"limits"`
	AWS          *AWS           `yaml:"aws"`
	Azure        *Azure         `yaml:"azure"`
	Duplicates   Duplicates     `yaml:"duplicates"`
	Interfaces   Interfaces     `yaml:"interfaces"`
	DNS          DNS            `yaml:"dns"`
	Notify       []Receiver     `yaml:"notify"`
	Clusters     []Cluster      `yaml:"clusters"`
}

// Limits bound the writes and the calls.
type Limits struct {
	RemovalsPerHour     int         `yaml:"removalsPerHour"`
	TerminationsPerHour int         `yaml:"terminationsPerHour"`
	CallsPerSecond      float64     `yaml:"callsPerSecond"`
	PerPlace            PlaceLimits `yaml:"perPlace"`
}

// PlaceLimits are further budgets, of which each account and region, or subscription, has its own. One that is nil does not apply.
type PlaceLimits struct {
	RemovalsPerHour     *int `yaml:"removalsPerHour"`
	TerminationsPerHour *int `yaml:"terminationsPerHour"`
}

// AWS is the scope on AWS.
type AWS struct {
	Regions []string `yaml:"regions"`
	VPCs    []string `yaml:"vpcs"`
	Roles   []string `yaml:"roles"`
	// Organization, if set, puts its active accounts in scope.
	Organization *Organization `yaml:"organization"`
}

// Organization says which accounts of the janitor's AWS organization are in scope.
type Organization struct {
	// Role is its name, with any path, in each account but the janitor's own.
	Role string `yaml:"role"`
	// Units, unless empty, limits it to these and the units below them.
	Units   []string `yaml:"units"`
	Exclude []string `yaml:"exclude"`
}

const allRegions = "all"

// AllRegions reports whether each account's enabled regions are in scope.
func (a *AWS) AllRegions() bool { return slices.Contains(a.Regions, allRegions) }

// OneAccount reports whether the caller's own account is the only one that can be in scope.
func (a *AWS) OneAccount() bool { return len(a.Roles) == 0 && a.Organization == nil }

// Azure is the scope on Azure.
type Azure struct {
	Subscriptions  []string `yaml:"subscriptions"`
	ResourceGroups []string `yaml:"resourceGroups"`
	Endpoint       string   `yaml:"endpoint"`
	Refresh        bool     `yaml:"refresh"`
	// ManagementGroups puts every subscription below them in scope.
	ManagementGroups []string `yaml:"managementGroups"`
}

// Duplicates says how instances outside a cluster are identified and claimed, and how they go.
type Duplicates struct {
	IdentityTags []string `yaml:"identityTags"`
	ClaimTag     string   `yaml:"claimTag"`
	// StopFirst, unless zero, is how long a duplicate stays stopped before it is terminated.
	StopFirst time.Duration `yaml:"stopFirst"`
}

// Interfaces says whose network interfaces may be deleted.
type Interfaces struct {
	// Makers are further ones, beside the VPC CNI, OpenShift and Cluster API.
	Makers []string `yaml:"makers"`
}

// DNS says which records may be written.
type DNS struct {
	// Zones are hosted zone IDs in upper case, and Azure resource IDs in lower case.
	Zones     []string `yaml:"zones"`
	LastValue string   `yaml:"lastValue"`
}

// Cluster is a Kubernetes API that can be asked for claims.
type Cluster struct {
	ID         string `yaml:"id"`
	Kubeconfig string `yaml:"kubeconfig"`
}

// The values of Unattributed and of DNS.LastValue.
const (
	Report = "report"
	Remove = "remove"
)

const publicAzure = "https://management.azure.com"

// Default enforces nothing and has no cloud in scope.
func Default() Config {
	return Config{
		TeamTags:     []string{"team", "owner"},
		Settle:       time.Minute,
		Grace:        30 * time.Minute,
		Unattributed: Report,
		Limits:       Limits{RemovalsPerHour: 2000, TerminationsPerHour: 5, CallsPerSecond: 5},
		Duplicates:   Duplicates{ClaimTag: "janitor:claimed", StopFirst: 24 * time.Hour},
		DNS:          DNS{LastValue: Report},
	}
}

// Enforces reports whether the rule may write, wherever EnforceIn lets it.
func (c *Config) Enforces(rule string) bool { return slices.Contains(c.Enforce, rule) }

// Runs reports whether the rule runs unasked: an optional one must be included or enforced.
func (c *Config) Runs(rule string) bool {
	return !slices.Contains(c.Exclude, rule) && (c.Enforces(rule) || slices.Contains(c.Include, rule) || !catalog.Find(rule).Optional)
}

// TurnsOn reports whether the setting with this key, which adds a write to a rule, is set.
func (c *Config) TurnsOn(key string) bool {
	return key == "azure.refresh" && c.Azure != nil && c.Azure.Refresh
}

// HasVPC reports whether a VPC is in scope.
func (a *AWS) HasVPC(id string) bool { return len(a.VPCs) == 0 || slices.Contains(a.VPCs, id) }

// HasGroup reports whether a resource group is in scope.
func (a *Azure) HasGroup(name string) bool {
	return len(a.ResourceGroups) == 0 || slices.Contains(a.ResourceGroups, strings.ToLower(name))
}
