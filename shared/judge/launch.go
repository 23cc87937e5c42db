package judge

import (
	"maps"
	"slices"
	"time"

	"cloudjanitor/shared/text"
)

// LaunchWindow is how close together the two requests of one accident must be.
const LaunchWindow = 5 * time.Minute

// Instance is what is known of an EC2 instance that is not terminated.
type Instance struct {
	ID, Label string
	Identity  Identity
	Untagged  bool
	Running   bool
	// InFleet is a member of an Auto Scaling group or the like. InBatch came out of one request with others.
	InFleet, InBatch bool
	// Launched is the first launch, and Started the latest start.
	Launched, Started time.Time
	Shape             Shape
	// The Tags of one that is judged leave out those that protect. Devices are the names of its volumes' devices.
	Tags    map[string]string
	Devices []string
	// ByTerraform says that its launch's client token is one of Terraform's.
	ByTerraform bool
	// UserData is a digest, and is empty if there is none.
	UserData string
	Claim    Claim
}

// Shape is what two launches of one machine have in common, but for their user data.
type Shape struct {
	Image, Type, Subnet, SecurityGroups, Profile string
}

// Claim is who wants an instance. The zero value is nobody.
type Claim struct {
	// By is the claim in words, and Machine the name of the Machine that makes it, if one does.
	By, Machine string
	// FromFile says that nothing but a --machines file makes it.
	FromFile bool
}

func (i Instance) claimed() bool { return i.Claim.By != "" }

func (i Instance) apart(other Instance) time.Duration { return i.Launched.Sub(other.Launched).Abs() }

// LaunchedLike reports whether only the user data could tell the two launches apart.
func (i Instance) LaunchedLike(other Instance) bool {
	i.UserData = other.UserData
	return i.differs(other) == ""
}

// differs says what shows that the two were not one launch made twice, or is empty.
func (i Instance) differs(other Instance) string {
	switch a, b := i.Shape, other.Shape; {
	case i.InFleet || i.InBatch || other.InFleet || other.InBatch:
		return "one of them was launched as one of many"
	case a.Image != b.Image:
		return "it runs another image, as a restored backup would"
	case i.Launched.IsZero() || other.Launched.IsZero():
		return "EC2 does not say when each was first launched"
	case i.apart(other) > LaunchWindow:
		return "they were launched " + text.Duration(i.apart(other)) + " apart"
	case a.Type != b.Type:
		return "it is of another type"
	case a.Subnet != b.Subnet:
		return "it is in another subnet"
	case a.SecurityGroups != b.SecurityGroups:
		return "it has other security groups"
	case a.Profile != b.Profile:
		return "it has another instance profile"
	case i.UserData != other.UserData:
		return "it has other user data"
	}
	return ""
}

// setApart says what the instance has of its own, or is empty.
// A second launch has nothing that the first lacks, though the first may have gained more.
func (i Instance) setApart(keeper Instance) string {
	for _, key := range slices.Sorted(maps.Keys(i.Tags)) {
		if value, has := keeper.Tags[key]; !has || value != i.Tags[key] {
			return "it has the tag " + key + "=" + quoted(i.Tags[key]) + ", which " + keeper.ID + " lacks"
		}
	}
	for _, device := range i.Devices {
		if !slices.Contains(keeper.Devices, device) {
			return "it has a volume at " + device + ", which " + keeper.ID + " lacks"
		}
	}
	if i.ByTerraform {
		return "Terraform launched it, and so may count it as one of its own"
	}
	return ""
}
