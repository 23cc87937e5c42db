package sim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/xml"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"golang.org/x/time/rate"
)

// query is one call to AWS.
type query struct {
	*Region
	form url.Values
	body []byte
	// target is the resource that the call names.
	target string
	// lost says to answer a write without making it.
	lost bool
	// at is the time that reads show.
	at time.Time
	document
}

type operation func(*query) *Fault

func operationFor(action string) operation {
	service, name, _ := strings.Cut(action, ":")
	switch service {
	case "ec2":
		return ec2Operation(name)
	case "elasticloadbalancing":
		return elbOperation(name)
	case "route53":
		return route53Operation(name)
	}
	return otherOperation(action)
}

func (w *World) awsExchange(r *http.Request, body []byte) exchange {
	// Credential=KEY/DATE/REGION/SERVICE/aws4_request. An assumed role's key ends in its account.
	_, credential, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
	scope := append(strings.SplitN(credential, "/", 5), "", "", "", "")
	account, assumed := strings.CutPrefix(scope[0], "ASIA")
	if !assumed {
		account = Account
	}
	service, target := scope[3], r.Header.Get("X-Amz-Target")
	byPath := service == "eks" || service == "route53profiles" || service == "lambda"
	inJSON := target != "" || byPath
	form := url.Values{}
	if !inJSON {
		form, _ = url.ParseQuery(string(body))
	}
	name := cmp.Or(form.Get("Action"), target[strings.LastIndex(target, ".")+1:])
	var named string
	if service == "route53" {
		name, named = Route53Call(r)
		form = r.URL.Query()
	} else if byPath {
		name, named = RESTCall(r)
		form = r.URL.Query()
	}
	call := Call{
		Action: service + ":" + name, Place: account + "/" + scope[2], Form: form, Continued: form.Has("NextToken") || form.Has("Marker"),
		Target: cmp.Or(named, form.Get("TargetGroupArn"), form.Get("InstanceId.1"), form.Get("NetworkInterfaceId"),
			form.Get("RouteTableId"), form.Get("RoleArn")),
	}
	for _, verb := range []string{"Terminate", "Stop", "Start", "Delete", "Create", "Register", "Deregister", "Change"} {
		call.Write = call.Write || strings.HasPrefix(name, verb)
	}
	contentType := map[string]string{
		"Content-Type": map[bool]string{true: "application/x-amz-json-1.1", false: "text/xml"}[inJSON], "X-Amzn-Requestid": "simulated",
	}
	return exchange{
		Call: call,
		serve: func(fault *Fault) (reply, *Fault) {
			q := &query{Region: w.Region(account, scope[2]), form: form, body: body, target: call.Target, lost: fault != nil && fault.Lost}
			q.at = q.now().Add(-q.Lag)
			do := operationFor(call.Action)
			if do == nil {
				return reply{}, refused("InvalidAction", "the simulator does not model "+call.Action)
			}
			if !q.Take(call.Action) {
				return reply{}, &Fault{
					Status: http.StatusBadRequest,
					Code:   map[bool]string{true: "RequestLimitExceeded", false: "ThrottlingException"}[service == "ec2"],
				}
			}
			var refusal *Fault
			switch {
			case inJSON:
				refusal = do(q)
			case service == "ec2", service == "route53":
				q.in(name+"Response", func() { refusal = do(q) })
			default:
				q.in(name+"Response", func() { q.in(name+"Result", func() { refusal = do(q) }) })
			}
			return reply{http.StatusOK, contentType, q.Bytes()}, refusal
		},
		refuse: func(f Fault) reply {
			if f.Code == "" {
				f.Code = map[bool]string{true: "UnauthorizedOperation", false: "AccessDenied"}[service == "ec2"]
				f.Message = "You are not authorized to perform this operation."
			}
			var d document
			problem := func() { d.in("Error", func() { d.set("Code", f.Code); d.set("Message", f.Message) }) }
			switch {
			case inJSON:
				d.json(map[string]string{"__type": f.Code, "message": f.Message})
			case service == "ec2":
				d.in("Response", func() { d.in("Errors", problem) })
			default:
				d.in("ErrorResponse", problem)
			}
			return reply{f.Status, contentType, d.Bytes()}
		},
	}
}

// RESTCall names an operation of EKS, Lambda or Route 53 Profiles, and the Profile that it is about.
func RESTCall(r *http.Request) (name, profile string) {
	first, rest, _ := strings.Cut(strings.Trim(r.URL.Path, "/"), "/")
	switch {
	case first == "profiles":
		return "ListProfiles", ""
	case first == "profileassociations":
		return "ListProfileAssociations", r.URL.Query().Get("profileId")
	case first == "profileresourceassociations":
		return "ListProfileResourceAssociations", path.Base(rest)
	case strings.HasPrefix(rest, "event-source-mappings"):
		return "ListEventSourceMappings", ""
	case strings.HasPrefix(rest, "functions/"):
		return "GetFunctionConfiguration", ""
	case rest == "":
		return "ListClusters", ""
	}
	return "DescribeCluster", ""
}

// Take draws on the bucket that an action shares with the customer's own controllers, and reports whether it had a token.
func (r *Region) Take(action string) bool {
	key, refill, size := action, 20.0, 100
	switch service, _, _ := strings.Cut(action, ":"); {
	case !r.world.Quota:
		return true
	case service == "elasticloadbalancing":
		key, refill, size = service, 10, 40
	case service == "cloudtrail":
		refill, size = 2, 2
	case service == "sts":
		key, refill, size = service, 600, 600
	}
	key += r.Account + r.Name
	if r.world.buckets[key] == nil {
		r.world.buckets[key] = rate.NewLimiter(rate.Limit(refill), size)
	}
	return r.world.buckets[key].AllowN(r.now(), 1)
}

func refused(code, message string) *Fault {
	return &Fault{Status: http.StatusBadRequest, Code: code, Message: message}
}

// list reads the values of PREFIX.1SUFFIX, PREFIX.2SUFFIX and so on.
func (q *query) list(prefix, suffix string) []string {
	var values []string
	for {
		key := prefix + "." + strconv.Itoa(len(values)+1) + suffix
		if !q.form.Has(key) {
			return values
		}
		values = append(values, q.form.Get(key))
	}
}

// document writes a reply. A bytes.Buffer cannot fail.
type document struct{ bytes.Buffer }

func (d *document) in(name string, inside func()) {
	d.WriteString("<" + name + ">")
	inside()
	d.WriteString("</" + name + ">")
}

// set leaves out an empty value.
func (d *document) set(name, value string) {
	if value != "" {
		d.in(name, func() { _ = xml.EscapeText(d, []byte(value)) })
	}
}

func (d *document) json(value any) { _ = json.NewEncoder(d).Encode(value) }

func each[T any](d *document, set, item string, list []T, inside func(T)) {
	d.in(set, func() {
		for _, v := range list {
			d.in(item, func() { inside(v) })
		}
	})
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
