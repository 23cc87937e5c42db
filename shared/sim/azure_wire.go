package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// newestSovereignCompute is the newest version of Compute's API that Azure China is known to have.
const newestSovereignCompute = "2025-04-01"

// armCall is one call to Resource Manager.
type armCall struct {
	*Azure
	request *http.Request
	body    []byte
	// path is in lower case, and kind is its type with any trailing collection.
	path, kind string
	fault      Fault
}

func (a *Azure) exchange(r *http.Request, body []byte) exchange {
	c := &armCall{Azure: a, request: r, body: body, path: strings.ToLower(strings.TrimRight(r.URL.Path, "/"))}
	kind := "Microsoft.Resources/subscriptions"
	if c.path != "/subscriptions" {
		kind = resourceType(strings.TrimRight(r.URL.Path, "/"))
	}
	c.kind = strings.ToLower(kind)
	spelling := strings.NewReplacer("microsoft.", "Microsoft.", "CheckIPAddress", "checkIpAddress")
	verb := map[string]string{
		http.MethodGet: "read", http.MethodPut: "write", http.MethodDelete: "delete", http.MethodPost: "action",
	}[r.Method]
	call := Call{
		Action: spelling.Replace(kind) + "/" + verb, Target: r.URL.Path, Form: r.URL.Query(), Write: verb == "write" || verb == "delete",
	}
	// IDs are case-blind, and permissions are listed in one spelling.
	for _, known := range []string{"Microsoft.Network/loadBalancers/backendAddressPools", "Microsoft.Network/loadBalancers",
		"Microsoft.Network/networkInterfaces", "Microsoft.Network/routeTables",
		"Microsoft.Network/virtualNetworks", "Microsoft.Network/virtualNetworks/checkIpAddressAvailability",
		"Microsoft.Compute/virtualMachineScaleSets"} {
		if strings.EqualFold(known, kind) {
			call.Action = known + "/" + verb
		}
	}
	call.Action = strings.Replace(call.Action, "network/privatednszones", "Network/privateDnsZones", 1)
	call.Continued = call.Form.Has("$skiptoken")
	switch call.Action {
	case "Microsoft.Network/loadBalancers/backendAddressPools/write":
		call.Linked = []string{
			"Microsoft.Network/virtualNetworks/joinLoadBalancer/action",
			"Microsoft.Network/virtualNetworks/subnets/joinLoadBalancer/action",
		}
	case "Microsoft.Network/loadBalancers/write":
		// As for a load balancer with a public, a prefix and a private front end.
		call.Linked = []string{
			"Microsoft.Network/publicIPAddresses/join/action", "Microsoft.Network/publicIPPrefixes/join/action",
			"Microsoft.Network/virtualNetworks/subnets/join/action",
		}
	}
	return exchange{
		Call: call,
		serve: func(fault *Fault) (reply, *Fault) {
			c.fault = *cmp.Or(fault, &Fault{})
			switch {
			case !strings.HasPrefix(c.path, "/subscriptions/"):
				return c.listSubscriptions()
			case !strings.HasPrefix(c.path, "/subscriptions/"+a.Subscription) && !inside(c.path, a.Network):
				return reply{}, &Fault{Status: http.StatusNotFound, Code: "SubscriptionNotFound"}
			case strings.HasPrefix(c.kind, "microsoft.compute/") && call.Form.Get("api-version") > newestSovereignCompute:
				return reply{}, refused("NoRegisteredProviderFound",
					"No provider here has the API version "+call.Form.Get("api-version")+".")
			case !c.withinZoneLimits():
				return reply{}, &Fault{
					Status: http.StatusTooManyRequests, Code: "Throttled", Message: "The zone has had too many calls in this minute.",
				}
			case a.hidden(c.path):
				return reply{}, new(Denied())
			case call.Write:
				return c.write()
			}
			return c.read()
		},
		refuse: func(f Fault) reply {
			if f.Code == "" {
				f.Code = "AuthorizationFailed"
				f.Message = fmt.Sprintf("The client 'janitor' with object id 'janitor' does not have authorization to perform action "+
					"'%s' over scope '%s'.", call.Action, r.URL.Path)
			}
			problem := `{"code":` + quote(f.Code) + `,"message":` + quote(f.Message) + `}`
			// DNS answers with the bare error. What Resource Manager refuses before it is asked has the usual form.
			if byDNS := c.isDNS() && f.Code != "AuthorizationFailed" && f.Code != "ParentResourceNotFound"; !byDNS {
				problem = `{"error":` + problem + `}`
			}
			return jsonReply(f.Status, json.RawMessage(problem))
		},
	}
}

func (a *Azure) hidden(id string) bool {
	for hidden, is := range a.Hidden {
		if is && inside(id, hidden) {
			return true
		}
	}
	return false
}

func inside(id, parent string) bool {
	return len(id) >= len(parent) && strings.EqualFold(id[:len(parent)], parent) && (len(id) == len(parent) || id[len(parent)] == '/')
}

func jsonReply[T any](status int, value T) reply {
	body, _ := json.Marshal(value) // the simulator's own types always encode
	return reply{status, map[string]string{"Content-Type": "application/json"}, body}
}

func (c *armCall) link(path string, query url.Values) string {
	return "https://" + cmp.Or(c.request.Host, c.request.URL.Host) + path + "?" + query.Encode()
}

func listReply[T any](c *armCall, all []T) (reply, *Fault) {
	query := c.request.URL.Query()
	part, next := page(c.world, all, query.Get("$skiptoken"), 1000)
	out := struct {
		Value    []T    `json:"value"`
		NextLink string `json:"nextLink,omitempty"`
	}{Value: append([]T{}, part...)}
	if next != "" {
		query.Set("$skiptoken", next)
		out.NextLink = c.link(c.request.URL.Path, query)
	}
	return jsonReply(http.StatusOK, out), nil
}

func missing(code string) (reply, *Fault) {
	return reply{}, &Fault{Status: http.StatusNotFound, Code: code, Message: "The resource was not found."}
}

// token answers as a managed identity's endpoint. The SDK judges the expiry by the wall clock.
func (w *World) token() reply {
	return jsonReply(http.StatusOK, map[string]string{"access_token": "simulated", "expires_on": "4102444800", "token_type": "Bearer"})
}

func (w *World) vaultExchange(r *http.Request) exchange {
	return exchange{
		Call: Call{Action: "Microsoft.KeyVault/vaults/secrets/getSecret/action", Target: r.URL.Path},
		serve: func(*Fault) (reply, *Fault) {
			if r.Header.Get("Authorization") == "" {
				challenge := `Bearer authorization="https://login.invalid/tenant", resource="https://vault.invalid"`
				return reply{http.StatusUnauthorized, map[string]string{"WWW-Authenticate": challenge}, nil}, nil
			}
			if secret := w.Secrets[strings.Split(r.URL.Path, "/")[2]]; secret != "" {
				return jsonReply(http.StatusOK, map[string]string{"value": secret}), nil
			}
			return missing("SecretNotFound")
		},
		refuse: func(f Fault) reply {
			return jsonReply(f.Status, json.RawMessage(`{"error":{"code":`+quote(cmp.Or(f.Code, "Forbidden"))+`}}`))
		},
	}
}
