package engine

import "strings"

// Title names an item in its resource.
func Title(name, item string) string {
	if item == "" || strings.Contains(name, item) {
		return name
	}
	return item + " in " + name
}

// ShortName gives a target group's name for its ARN, and "balancer/pool" for an Azure resource ID.
func ShortName(resource string) string {
	if _, rest, ok := strings.Cut(resource, ":targetgroup/"); ok {
		name, _, _ := strings.Cut(rest, "/")
		return name
	}
	parts := strings.Split(resource, "/")
	const firstName = 8
	if parts[0] != "" || len(parts) <= firstName {
		return parts[len(parts)-1]
	}
	var names []string
	for i := firstName; i < len(parts); i += 2 {
		names = append(names, parts[i])
	}
	return strings.Join(names, "/")
}
