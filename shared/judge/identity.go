package judge

import (
	"slices"
	"strings"
)

// Identity says which machine an instance is meant to be. The zero value is none.
type Identity struct {
	// Words describe it. Within a VPC they are equal for twins.
	Words, VPC string
	// Tag and Value are one part of it, by which EC2 can be asked for the others.
	Tag, Value string
}

// OwningClusters lists the clusters that the tags name as the owner. Gardener writes 1 where others write owned.
func OwningClusters(tags map[string]string) []string {
	var ids []string
	for key, value := range tags {
		if id, ok := strings.CutPrefix(key, "kubernetes.io/cluster/"); ok && id != "" && (value == "owned" || value == "1") {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// IdentityOf reads a cluster's tag with MachineName or Name, or else the values of all of identityTags.
func IdentityOf(tags map[string]string, vpc string, identityTags []string) Identity {
	if clusters := OwningClusters(tags); len(clusters) > 0 {
		for _, tag := range []string{"MachineName", "Name"} {
			if value := tags[tag]; strings.TrimSpace(value) != "" {
				return Identity{tag + "=" + quoted(value) + " in cluster " + strings.Join(clusters, ", "), vpc, tag, value}
			}
		}
	}
	var parts []string
	for _, tag := range identityTags {
		if strings.TrimSpace(tags[tag]) == "" {
			return Identity{}
		}
		parts = append(parts, tag+"="+quoted(tags[tag]))
	}
	if len(parts) == 0 {
		return Identity{}
	}
	return Identity{strings.Join(parts, ", "), vpc, identityTags[0], tags[identityTags[0]]}
}

// Exists is false for an instance that has no identity.
func (id Identity) Exists() bool { return id.Words != "" }

// names reports whether the identity is that of the Machine with this name. Cluster API puts the namespace in front.
func (id Identity) names(machine string) bool {
	return machine != "" && strings.EqualFold(id.Value[strings.LastIndex(id.Value, "/")+1:], machine)
}

// quoted keeps one value from reading as two.
func quoted(value string) string {
	if strings.ContainsAny(value, `,=" `) {
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
	}
	return value
}
