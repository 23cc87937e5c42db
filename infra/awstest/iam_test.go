package awstest

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// list is IAM's one string or several.
type list []string

func (l *list) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = []byte("[" + string(data) + "]")
	}
	return json.Unmarshal(data, (*[]string)(l))
}

func (l list) matches(value string) bool {
	return slices.ContainsFunc(l, func(pattern string) bool {
		return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(value)
	})
}

// principals maps AWS or Service to who is meant.
type principals map[string]list

func (p *principals) UnmarshalJSON(data []byte) error {
	if string(data) == `"*"` {
		data = []byte(`{"AWS": "*"}`)
	}
	return json.Unmarshal(data, (*map[string]list)(p))
}

type statement struct {
	Sid, Effect      string
	Principal        principals
	Action, Resource list
	Condition        map[string]map[string]list
}

// UnmarshalJSON refuses NotAction and its like, which the evaluation would otherwise pass over.
func (s *statement) UnmarshalJSON(data []byte) error {
	type plain statement
	strict := json.NewDecoder(bytes.NewReader(data))
	strict.DisallowUnknownFields()
	return strict.Decode((*plain)(s))
}

type document struct{ Statement []statement }

type role struct {
	AssumeRolePolicyDocument document
	Policies                 []struct{ PolicyDocument document }
	ManagedPolicyArns        []string
}

// request is what IAM decides on. Only a resource's policy looks at the principal.
type request struct {
	principal, action, resource string
	keys                        map[string]string
}

// policy is the statements of the stack's role.
func (s *stack) policy() (all []statement) {
	r := properties[role](s, "Role")
	if len(r.ManagedPolicyArns)+len(s.named("AWS::IAM::Policy"))+len(s.named("AWS::IAM::RolePolicy"))+
		len(s.named("AWS::IAM::ManagedPolicy")) > 0 {
		s.t.Fatal("the role has policies that the tests do not read")
	}
	for _, p := range r.Policies {
		all = append(all, p.PolicyDocument.Statement...)
	}
	return all
}

// allows follows IAM: some statement must allow, and none deny.
func (s *stack) allows(policy []statement, r request) (allowed bool) {
	for _, st := range policy {
		if s.applies(st, r) {
			if st.Effect != "Allow" {
				return false
			}
			allowed = true
		}
	}
	return allowed
}

func (s *stack) applies(st statement, r request) bool {
	applies := st.Action.matches(r.action) && (st.Resource == nil || st.Resource.matches(r.resource)) &&
		(st.Principal == nil || st.Principal["AWS"].matches(r.principal) || st.Principal["Service"].matches(r.principal))
	for operator, tests := range st.Condition {
		for key, wanted := range tests {
			value, present := r.keys[key]
			switch operator {
			case "Null":
				applies = applies && present == (wanted[0] == "false")
			case "StringEquals", "Bool":
				applies = applies && present && slices.Contains(wanted, value)
			case "ForAllValues:StringEquals":
				applies = applies && !slices.ContainsFunc(strings.Fields(value), func(one string) bool {
					return !slices.Contains(wanted, one)
				})
			case "StringNotEquals":
				applies = applies && !slices.Contains(wanted, value)
			case "ForAllValues:StringNotLike":
				applies = applies && !slices.ContainsFunc(strings.Fields(value), wanted.matches)
			case "StringLike", "ArnEquals":
				applies = applies && present && wanted.matches(value)
			default:
				s.t.Fatalf("the tests do not know the operator %s", operator)
			}
		}
	}
	return applies
}

// spare lists what the policy grants that none of the requests needs. A wildcard in an action is always spare.
func (s *stack) spare(policy []statement, requests []request) (unused []string) {
	for _, st := range policy {
		for _, action := range st.Action {
			if st.Effect == "Allow" && !slices.ContainsFunc(requests, func(r request) bool {
				return r.action == action && s.applies(st, r)
			}) {
				unused = append(unused, st.Sid+": "+action)
			}
		}
	}
	return unused
}
