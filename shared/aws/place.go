package aws

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/netip"
	"path"
	"slices"
	"strings"
	"sync"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudtrail"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53profiles"

	"cloudjanitor/shared/engine"
	"cloudjanitor/shared/entries"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/internal/pace"
	"cloudjanitor/shared/journal"
	"cloudjanitor/shared/ledger"
)

type rule[Facts any] = engine.Rule[*view, *place, Facts]

// rules run in this order. duplicate-instances follows those whose reads can show an instance at work: its targets, Nodes and DNS records.
// orphan-disks leaves out the volumes that deleted-clusters has listed.
func rules() engine.Rules[*view, *place] {
	return engine.Rules[*view, *place]{
		deadTargets(), leakedInterfaces(), staleRoutes(), orphanNodes(), staleDNSRecords(), duplicateInstances(),
		deletedClusters(), orphanDisks(), idleAddresses(),
	}
}

// place is one account in one region.
type place struct {
	*Options
	*member
	account, region string
	config          sdk.Config
	// Clients are made at first use: of a thousand accounts, an event concerns one.
	ec2        func() *ec2.Client
	elb        func() *elb.Client
	classic    func() *classic.Client
	cloudTrail func() *cloudtrail.Client
	profiles   func() *route53profiles.Client
	eks        func() *eks.Client
}

// member is an account with what its regions share.
type member struct {
	Account
	cloud     *Cloud
	partition string
	// route53 has one rate limit for the whole account.
	route53 func() *route53.Client
	// inRegion gives the account's place there, in scope or not.
	inRegion func(region string) *place
}

func newMember(cloud *Cloud, account Account, partition string) *member {
	m, places, options := &member{Account: account, cloud: cloud, partition: partition}, map[string]*place{}, &cloud.options
	m.route53 = sync.OnceValue(func() *route53.Client {
		return route53.NewFromConfig(paced(account.SDK,
			pace.New(options.Clock, min(options.CallsPerSecond, route53PerSecond/float64(max(options.Invocations, 1))))))
	})
	var mu sync.Mutex
	m.inRegion = func(region string) *place {
		mu.Lock()
		defer mu.Unlock()
		if places[region] == nil {
			places[region] = newPlace(options, m, region)
		}
		return places[region]
	}
	return m
}

func newPlace(options *Options, of *member, region string) *place {
	p := &place{Options: options, member: of, account: of.ID, region: region, config: of.SDK}
	p.config.Region = region
	p.ec2 = sync.OnceValue(func() *ec2.Client { return ec2.NewFromConfig(paced(p.config, pace.New(p.Clock, p.CallsPerSecond))) })
	// Both generations of load balancer draw on one quota.
	balancing := sync.OnceValue(func() sdk.Config { return paced(p.config, pace.New(p.Clock, p.CallsPerSecond)) })
	p.elb = sync.OnceValue(func() *elb.Client { return elb.NewFromConfig(balancing()) })
	p.classic = sync.OnceValue(func() *classic.Client { return classic.NewFromConfig(balancing()) })
	p.cloudTrail = sync.OnceValue(func() *cloudtrail.Client {
		return cloudtrail.NewFromConfig(paced(p.config, pace.Even(p.Clock, min(lookupsPerSecond, p.CallsPerSecond))))
	})
	p.eks = sync.OnceValue(func() *eks.Client { return eks.NewFromConfig(paced(p.config, pace.New(p.Clock, p.CallsPerSecond))) })
	p.profiles = sync.OnceValue(func() *route53profiles.Client {
		return route53profiles.NewFromConfig(paced(p.config, pace.New(p.Clock, min(p.CallsPerSecond, route53PerSecond))))
	})
	return p
}

// reach returns another place, in scope or not. An empty account or region is this one's.
// It returns nil for an account in which the configuration gives the janitor no role.
func (p *place) reach(account, region string) *place {
	if m := p.cloud.member(cmp.Or(account, p.account)); m != nil {
		return m.inRegion(cmp.Or(region, p.region))
	}
	return nil
}

// mustReach is reach for an account that an earlier read has gone to.
func (p *place) mustReach(account, region string) (*place, error) {
	if there := p.reach(account, region); there != nil {
		return there, nil
	}
	return nil, fmt.Errorf("the account %s must be read, and neither aws.roles nor aws.organization gives a role there", account)
}

func (p *place) Home() event.Signal {
	return event.Signal{Cloud: event.AWS, Kind: event.Sweep, Account: p.account, Region: p.region}
}

// Covers lets a signal that names no account or region pass: instance IDs are unique, and the reads decide.
func (p *place) Covers(s event.Signal) bool {
	return (s.Account == "" || s.Account == p.account) && (s.Region == "" || s.Region == p.region)
}

func (p *place) Limit() ledger.Scope { return p.Scope.VPCs }

func (p *place) Sources() []string { return p.Clusters.Consulted() }

func (p *place) InScope(c journal.Change) bool { return p.Scope.HasVPC(c.Address.Network) }

// hasInScope reports whether a machine was in one of the configured VPCs. With none configured, even nil was.
func (p *place) hasInScope(m *ledger.Machine) bool {
	return len(p.Scope.VPCs) == 0 || m != nil && slices.ContainsFunc(m.Holdings, func(h ledger.Holding) bool {
		return p.Scope.HasVPC(h.Network)
	})
}

func (p *place) Remedy(name string) (engine.Remedy, bool) { return rules().Remedy(name, p) }

func (p *place) RunRules(ctx context.Context, pass *engine.Pass) {
	v := newView(p, pass)
	if err := v.loadLedger(ctx); err != nil {
		pass.Fail(err)
		return
	}
	if !v.learn(ctx) {
		return
	}
	v.focus = entries.NewFocus(ctx, pass, slices.Collect(maps.Keys(v.deaths)), v.deadInFocus(), v.unreadable)
	rules().Run(ctx, v, pass)
	if pass.Sweep && !pass.Failed() {
		v.checkVPCs(ctx)
	}
	if pass.SawEverything() {
		v.ledger.Unpin(func(id string) bool { return v.hasInScope(v.ledger.Machine(id)) })
	}
}

func (p *place) ShortName(resource string) string { return shortName(resource) }

// shortName gives a target group's or a DNS record's name, and any other resource's ID.
func shortName(arn string) string {
	if key, isRecord := parseRecordKey(arn); isRecord {
		return key.shortName()
	}
	if isGroup(arn) {
		arn = path.Dir(arn)
	}
	return path.Base(arn)
}

func (p *place) Locate(ctx context.Context, ip netip.Addr, _ []*ledger.Machine) ([]engine.Holder, error) {
	networks, err := p.readVPCs(ctx)
	if p.leftOutByPolicy(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	addresses := lists.Pick(slices.Sorted(maps.Keys(networks)), func(id string) (ledger.Address, bool) {
		return ledger.Address{Network: id, IP: ip}, p.Scope.HasVPC(id) && networks[id].contains(ip)
	})
	var all holdings
	for _, same := range lists.GroupBy(addresses, func(a ledger.Address) string { return networks[a.Network].owner }) {
		// Without the VPC's owner, this account's own interfaces are still worth showing.
		held, err := cmp.Or(p.reach(networks[same[0].Network].owner, ""), p).holdersOf(ctx, same)
		if Denied(err) {
			held, err = p.holdersOf(ctx, same)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, held...)
	}
	return p.named(ctx, lists.Map(all, p.holder))
}

// leftOutByPolicy reports whether the error of a first read of EC2 puts the place out of scope. A region that is named stays in it.
func (p *place) leftOutByPolicy(err error) bool {
	return p.Scope.AllRegions() && deniedByPolicy(err) && strings.HasPrefix(action(err), "ec2:")
}

func (p *place) arn(service, resource string) string {
	return "arn:" + p.partition + ":" + service + ":" + p.region + ":" + p.account + ":" + resource
}
