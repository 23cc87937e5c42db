package azure

import (
	"net/http"
	"slices"
	"strings"
)

// requestPath is a Resource Manager path. Its parts alternate between a type and a name, and only the position says which is which:
// a resource may be named "operations" or "providers".
type requestPath []string

func parsePath(path string) requestPath { return strings.Split(strings.Trim(path, "/"), "/") }

// isList reports whether the path ends in a type, and not in a name.
func (p requestPath) isList() bool { return len(p)%2 == 1 }

// lastType is in lower case.
func (p requestPath) lastType() string { return strings.ToLower(p[(len(p)-1)/2*2]) }

// provider returns the innermost provider's name, and the types and names that follow it. The name is empty for a path with none.
func (p requestPath) provider() (name string, below requestPath) {
	for i := 0; i+1 < len(p); i += 2 {
		if strings.EqualFold(p[i], "providers") {
			name, below = p[i+1], p[i+2:]
		}
	}
	return name, below
}

func (p requestPath) isOf(provider string) bool {
	name, _ := p.provider()
	return strings.EqualFold(name, provider)
}

func (p requestPath) isActivityLog() bool { return p.isOf("Microsoft.Insights") }

// isDNS reports whether the path is about zones of either kind, or about what is in one.
func (p requestPath) isDNS() bool {
	_, below := p.provider()
	return len(below) > 0 && slices.Contains([]string{"privatednszones", "dnszones"}, strings.ToLower(below[0]))
}

// Action names the permission that a request needs, from its method and path.
func Action(method, path string) string {
	provider, below := parsePath(path).provider()
	if provider == "" {
		return method + " " + path
	}
	action := strings.Replace(provider, "microsoft.", "Microsoft.", 1)
	for pair := range slices.Chunk(below, 2) {
		action += "/" + strings.Replace(pair[0], "CheckIPAddress", "checkIpAddress", 1)
	}
	verbs := map[string]string{http.MethodGet: "read", http.MethodPut: "write", http.MethodDelete: "delete", http.MethodPost: "action"}
	return action + "/" + verbs[method]
}
