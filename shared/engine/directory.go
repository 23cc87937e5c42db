package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/event"
	"cloudjanitor/shared/internal/lists"
)

const (
	// Sweeps keep a directory fresh. Where none has for this long, an event lists the accounts itself.
	directoryMaxAge = 2 * time.Hour
	// A listing that failed is tried again sooner, though not for every event.
	listingRetry  = 5 * time.Minute
	directoryLife = 30 * 24 * time.Hour
)

// Directory is what the last listing of an organization, of regions or of management groups found.
type Directory struct {
	Cloud event.Cloud `json:"cloud"`
	At    time.Time   `json:"at"`
	// Accounts maps each account to its regions, and each subscription to none.
	Accounts map[string][]string `json:"accounts"`
	// Names are what the organization or the management group calls them.
	Names map[string]string `json:"names,omitempty"`
	// Error says why there may be more accounts, and Unread why an account may have more regions.
	Error  string            `json:"error,omitempty"`
	Unread map[string]string `json:"unread,omitempty"`
	// Confirmed, if there is an Error, are the accounts that the listing found all the same. The others are only remembered.
	Confirmed []string `json:"confirmed,omitempty"`
}

// KeepKnown records a listing that failed after it had found these accounts. It returns them with those of the last directory,
// which are still read, and are not written.
func (d *Directory) KeepKnown(found []string, known Directory, problem string) []string {
	d.Error, d.Confirmed = problem, lists.SortedSet(found)
	for account, name := range known.Names {
		d.Names[account] = cmp.Or(d.Names[account], name)
	}
	return slices.AppendSeq(slices.Clone(found), maps.Keys(known.Accounts))
}

// whyUnconfirmed is empty for an account that the listing has shown to be in scope.
func (d Directory) whyUnconfirmed(account string) string {
	if slices.Contains(d.Confirmed, account) {
		return ""
	}
	return d.Error
}

// problems lists what could not be read, as far as it concerns the given accounts, or all if there are none.
func (d Directory) problems(only []string) (all []string) {
	if d.Error != "" {
		all = append(all, d.Error)
	}
	for _, account := range slices.Sorted(maps.Keys(d.Unread)) {
		if len(only) == 0 || slices.Contains(only, account) {
			all = append(all, "account "+account+": "+d.Unread[account])
		}
	}
	return all
}

// whyScopeIsUnknown says why a signal that no known place covers may be in scope all the same, or is empty.
func (d Directory) whyScopeIsUnknown(s event.Signal) string {
	if _, known := d.Accounts[strings.ToLower(s.Account)]; !known {
		return d.Error
	}
	return d.Unread[s.Account]
}

func (d Directory) has(place string) bool {
	parts := append(strings.Split(place, "/"), "", "")
	regions, known := d.Accounts[parts[1]]
	return known && (parts[2] == "" || slices.Contains(regions, parts[2]))
}

func (d Directory) places() (names []string) {
	for account, regions := range d.Accounts {
		if d.Cloud == event.Azure {
			regions = []string{""}
		}
		for _, region := range regions {
			names = append(names, placeOf(event.Signal{Cloud: d.Cloud, Account: account, Region: region}))
		}
	}
	return names
}

func isStale(listed time.Time, problem string, now time.Time) bool {
	return now.Sub(listed) > directoryMaxAge || problem != "" && now.Sub(listed) > listingRetry
}

// cloudScope is all of a cloud's configured places, whatever Accounts says, with the listing that found them.
type cloudScope struct {
	cloud     Cloud
	places    []Place
	directory Directory
	units     unitMembers
}

// scopeOf returns a cloud's places as they are remembered or, with anew set, as they are now.
// A listing that fails is no error here: the directory says so.
func (e *Engine) scopeOf(ctx context.Context, cloud Cloud, anew bool) (s cloudScope, err error) {
	s.cloud = cloud
	key, err := cloud.ScopeKey(ctx)
	switch {
	case err != nil:
	case key == "":
		s.directory = cloud.Discover(ctx, Directory{}, nil)
	default:
		s.directory, err = e.directory(ctx, cloud, key, anew)
	}
	if err == nil {
		s.units, err = e.unitMembers(ctx, cloud, anew)
	}
	if err == nil {
		s.places, err = cloud.PlacesIn(s.directory)
	}
	if len(e.Accounts) > 0 {
		s.places = lists.Map(s.places, func(p Place) Place { return narrowedPlace{p, e} })
	}
	return s, err
}

// placesOf leaves out the places that Accounts does.
func (e *Engine) placesOf(ctx context.Context, cloud Cloud, anew bool) ([]Place, Directory, error) {
	s, err := e.scopeOf(ctx, cloud, anew)
	return e.wanted(s.places), s.directory, err
}

func (e *Engine) wanted(places []Place) []Place {
	return lists.Where(places, func(p Place) bool { return e.wants(p.Home().Account) })
}

func (e *Engine) directory(ctx context.Context, cloud Cloud, key string, anew bool) (Directory, error) {
	name, now := string(cloud.Name())+" "+FindingID("", key, ""), e.Clock.Now()
	known, err := e.storedDirectories().One(ctx, name)
	if err != nil {
		return Directory{}, err
	}
	asksForNew := slices.ContainsFunc(e.Accounts, func(account string) bool {
		_, listed := known.Accounts[account]
		return !listed
	})
	if !anew && !asksForNew && !isStale(known.At, known.Error, now) {
		return known, nil
	}
	d := cloud.Discover(ctx, known, e.Accounts)
	d.Cloud, d.At = cloud.Name(), now
	// A run that was narrowed or interrupted has not asked every account for its regions.
	if askedAll := len(e.Accounts) == 0 && ctx.Err() == nil; !askedAll {
		return d, nil
	}
	return d, e.storedDirectories().Put(ctx, name, d, now.Add(directoryLife))
}

// Places returns every place in scope, as far as the last listing found them.
func (e *Engine) Places(ctx context.Context) ([]Place, error) {
	var all []Place
	for _, cloud := range e.Clouds {
		places, d, err := e.placesOf(ctx, cloud, false)
		if problems := d.problems(e.Accounts); err == nil && len(places) == 0 && len(problems) > 0 {
			err = errors.New(problems[0])
		}
		if err != nil {
			return nil, err
		}
		all = append(all, places...)
	}
	return all, nil
}

// FindPlaces lists one cloud's scope anew. Where that fails it returns the places that were known, with what went wrong.
func (e *Engine) FindPlaces(ctx context.Context, name event.Cloud) (places []Place, problems []string, err error) {
	for _, cloud := range lists.Where(e.Clouds, func(c Cloud) bool { return c.Name() == name }) {
		var d Directory
		places, d, err = e.placesOf(ctx, cloud, true)
		problems = append(e.listingProblems(places, d), e.scopeProblemsOnRecord(ctx, places)...)
	}
	return places, problems, err
}

// listingProblems also keeps a listing that found nothing from giving an all-clear.
func (e *Engine) listingProblems(places []Place, d Directory) []string {
	problems := d.problems(e.Accounts)
	if len(places)+len(problems)+len(e.Accounts) == 0 && !d.At.IsZero() {
		return []string{"no active account or subscription is in scope: check aws.organization or azure.managementGroups"}
	}
	return problems
}

// CheckAccounts returns an error if one of Accounts is not in scope.
func (e *Engine) CheckAccounts(ctx context.Context) error {
	if len(e.Accounts) == 0 {
		return nil
	}
	places, err := e.Places(ctx)
	for _, account := range e.Accounts {
		if err == nil && !slices.ContainsFunc(places, func(p Place) bool { return p.Home().Account == account }) {
			err = errors.New("--account: " + account + " is not in scope: the credentials and the configuration do not lead to it")
		}
	}
	return err
}

// recentDirectories returns those that a sweep has lately renewed, the latest last.
func (e *Engine) recentDirectories(ctx context.Context) ([]Directory, error) {
	all, err := e.storedDirectories().All(ctx)
	slices.SortFunc(all, func(a, b Directory) int { return a.At.Compare(b.At) })
	return lists.Where(all, func(d Directory) bool { return e.Clock.Now().Sub(d.At) <= directoryMaxAge }), err
}
