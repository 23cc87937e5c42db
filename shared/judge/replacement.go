package judge

import (
	"net/netip"
	"strings"
)

// Slot is what a machine and its replacement have in common.
type Slot struct {
	Name    string     `json:"name,omitempty"`
	Primary netip.Addr `json:"primary,omitzero"`
}

// Successor is a machine that holds an address which another had before.
type Successor struct {
	Slot
	// InFleet is a member of an Auto Scaling group or the like. All of its members share a name, so that name says nothing.
	InFleet bool
}

// Replaces reports whether it takes the place of the earlier machine, and so inherits its entries. Any other new holder is a stranger.
func (s Successor) Replaces(earlier Slot) bool {
	return !s.InFleet && s.Name != "" && strings.EqualFold(s.Name, earlier.Name) && s.Primary.IsValid() && s.Primary == earlier.Primary
}
