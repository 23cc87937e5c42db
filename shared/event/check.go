package event

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync"

	"cloudjanitor/shared/internal/armid"
	"cloudjanitor/shared/text"
)

const (
	maxName = 1024 // EC2's longest tag value, in the widest characters
	maxID   = 2048
)

// What passes these ends up in requests, host names and state keys.
var (
	instancePattern     = pattern(`^i-([0-9a-f]{8}|[0-9a-f]{17})$`)
	accountPattern      = pattern(`^[0-9]{12}$`)
	regionPattern       = pattern(`^[a-z]{2,4}(-[a-z]{1,16}){1,3}-[0-9]{1,2}$`)
	groupPattern        = pattern(`^arn:[a-z-]{3,32}:elasticloadbalancing:([^:]*):([^:]*):targetgroup/[\w.-]{1,128}/\w{1,64}$`)
	vpcPattern          = pattern(`^vpc-[0-9a-z]{1,32}$`)
	interfacePattern    = pattern(`^eni-[0-9a-z]{1,32}$`)
	subscriptionPattern = pattern(`^[0-9a-z][0-9a-z_-]{0,63}$`)
	locationPattern     = pattern(`^[0-9a-z]{1,64}$`)
)

// checked gives the signal in its normal spelling, or says what is wrong with it.
func checked(s Signal) (Signal, error) {
	s.Time = plausible(s.Time)
	switch {
	case s.Kind == Sweep && s.Resource != "":
		return s, errors.New("a sweep names no resource")
	case s.Launch != nil && s.Kind != Appeared:
		return s, errors.New("only a signal of kind appeared has a launch")
	case (s.Failure != nil) != (s.Kind == Failed):
		return s, errors.New("a signal has a failure exactly when its kind is failed")
	case (s.Target != "") != (s.Kind == Registered):
		return s, errors.New("a signal has a target exactly when its kind is registered")
	case s.Cloud == AWS && s.Kind == Registered:
		s.Target = strings.ToLower(s.Target)
		return s, s.checkRegistration()
	case s.Cloud == AWS:
		s.Resource = strings.ToLower(s.Resource)
		return s, s.checkAWS()
	case s.Cloud == Azure:
		if id, ok := armid.Parse(s.Resource); ok && s.Account == "" {
			s.Account = id.Subscription
		}
		s.Account = strings.ToLower(s.Account)
		return s, s.checkAzure()
	}
	return s, fmt.Errorf("unknown cloud %s", quote(string(s.Cloud)))
}

func (s Signal) checkAWS() error {
	switch s.Kind {
	case Sweep:
		return cmp.Or(optional("account", s.Account, accountPattern()), optional("region", s.Region, regionPattern()))
	case Appeared, Leaving, Gone:
		return cmp.Or(required("instance ID", s.Resource, instancePattern()), required("account", s.Account, accountPattern()),
			required("region", s.Region, regionPattern()), s.Launch.check())
	}
	return fmt.Errorf("unknown kind %s for AWS", quote(string(s.Kind)))
}

func (s Signal) checkRegistration() error {
	arn := groupPattern().FindStringSubmatch(s.Resource)
	ip, notIP := netip.ParseAddr(s.Target)
	switch {
	case arn == nil:
		return fmt.Errorf("malformed target group ARN %s", quote(s.Resource))
	case arn[1] != s.Region || arn[2] != s.Account:
		return fmt.Errorf("the target group is not in account %s, region %s", quote(s.Account), quote(s.Region))
	case (notIP != nil || ip.Zone() != "") && !instancePattern().MatchString(s.Target):
		return fmt.Errorf("malformed target %s", quote(s.Target))
	}
	return cmp.Or(required("account", s.Account, accountPattern()), required("region", s.Region, regionPattern()))
}

func (l *Launch) check() error {
	if l == nil {
		return nil
	}
	if len(l.Name) > maxName {
		return errors.New("the instance's name is too long")
	}
	if len(l.Requested) > len(l.Holdings) {
		return errors.New("the launch requested more addresses than it was given")
	}
	for _, h := range l.Holdings {
		if err := h.check(); err != nil {
			return err
		}
	}
	return nil
}

func (h Holding) check() error {
	// EC2 delegates /28 and /80. A wider prefix would put a whole subnet down to one instance in the ledger.
	widest := 80
	if h.Prefix.Addr().Is4() {
		widest = 28
	}
	if h.Prefix.Bits() < widest || h.Prefix != h.Prefix.Masked() || h.Prefix.Addr().Is4In6() {
		return errors.New("a holding must be an address or a delegated prefix")
	}
	return cmp.Or(required("VPC ID", h.VPC, vpcPattern()), optional("interface ID", h.Interface, interfacePattern()))
}

func (s Signal) checkAzure() error {
	err := cmp.Or(optional("subscription", s.Account, subscriptionPattern()), optional("region", s.Region, locationPattern()))
	if err != nil {
		return err
	}
	if s.Kind == Sweep {
		return nil
	}
	id, ok := armid.Parse(s.Resource)
	switch {
	// The ID becomes the path of a request, where these characters would change its meaning.
	case !ok || len(s.Resource) > maxID || strings.ContainsAny(s.Resource, `?#%\`) || text.Safe(s.Resource) != s.Resource:
		return fmt.Errorf("malformed resource ID %s", quote(s.Resource))
	case strings.ToLower(id.Subscription) != s.Account:
		return fmt.Errorf("the resource is not in subscription %s", quote(s.Account))
	case s.Kind == Failed:
		return s.Failure.check(id)
	case s.Kind != Gone && s.Kind != Changed:
		return fmt.Errorf("unknown kind %s for Azure", quote(string(s.Kind)))
	case !id.IsMachine():
		return fmt.Errorf("%s is no scale set, scale-set instance or VM", quote(id.Type()))
	}
	return nil
}

func (f *Failure) check(id armid.ID) error {
	if _, resourceType := failureOf(f.Operation); resourceType != id.Type() {
		return fmt.Errorf("%s is no compute or network write or delete of this resource", quote(f.Operation))
	}
	long := func(c Cause) bool { return len(c.Code) > maxName || len(c.Message) > maxMessage }
	if len(f.Causes) > maxCauses || slices.ContainsFunc(f.Causes, long) || max(len(f.Caller), len(f.Correlation)) > maxName {
		return errors.New("the failure's description is too long")
	}
	return nil
}

func required(what, value string, pattern *regexp.Regexp) error {
	if value == "" {
		return fmt.Errorf("the %s is missing", what)
	}
	return optional(what, value, pattern)
}

func optional(what, value string, pattern *regexp.Regexp) error {
	if value != "" && !pattern.MatchString(value) {
		return fmt.Errorf("malformed %s %s", what, quote(value))
	}
	return nil
}

// pattern compiles at first use. Together these would be a twentieth of a function's start.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
