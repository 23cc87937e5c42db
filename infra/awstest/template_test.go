package awstest

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"cloudjanitor/shared/sim"
)

const (
	janitorTemplate = "../../template.yaml"
	memberTemplate  = "../member-role.yaml"
	forwardTemplate = "../forward-events.yaml"
	stackName       = "janitor"
)

type parameters = map[string]string

// stack is a template with its parameters given. It knows the functions that these templates use, and fails on any other.
type stack struct {
	t      testing.TB
	values parameters
	source struct {
		Parameters map[string]struct {
			Type           string  `yaml:"Type"`
			Default        *string `yaml:"Default"`
			AllowedPattern string  `yaml:"AllowedPattern"`
		} `yaml:"Parameters"`
		Conditions map[string]yaml.Node `yaml:"Conditions"`
		Resources  map[string]struct {
			Type           string    `yaml:"Type"`
			Condition      string    `yaml:"Condition"`
			DeletionPolicy string    `yaml:"DeletionPolicy"`
			Properties     yaml.Node `yaml:"Properties"`
		} `yaml:"Resources"`
		Outputs map[string]struct {
			Condition string    `yaml:"Condition"`
			Value     yaml.Node `yaml:"Value"`
		} `yaml:"Outputs"`
	}
}

// deploy takes AWS::Partition, AWS::AccountId and AWS::Region as parameters too.
func deploy(t testing.TB, path string, given parameters) *stack {
	t.Helper()
	s := &stack{
		t: t, values: parameters{
			"AWS::Partition": "aws", "AWS::AccountId": sim.Account, "AWS::Region": sim.RegionName, "AWS::StackName": stackName,
		},
	}
	must(t, yaml.Unmarshal(read(t, path), &s.source))
	for name, p := range s.source.Parameters {
		if _, set := given[name]; !set && p.Default == nil {
			t.Fatalf("%s needs a value for %s", path, name)
		}
		s.values[name] = *cmp.Or(p.Default, new(""))
	}
	for name, value := range given {
		if _, known := s.values[name]; !known {
			t.Fatalf("%s has no parameter %s", path, name)
		}
		s.values[name] = value
	}
	return s
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

// named lists the resources of a type that their conditions let exist.
func (s *stack) named(kind string) (names []string) {
	for name, r := range s.source.Resources {
		if r.Type == kind && (r.Condition == "" || s.holds(r.Condition)) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func properties[T any](s *stack, name string) (value T) {
	s.t.Helper()
	r, exists := s.source.Resources[name]
	if !exists {
		s.t.Fatalf("there is no resource %s", name)
	}
	must(s.t, viaJSON(s.resolve(&r.Properties), &value))
	return value
}

func (s *stack) output(name string) string {
	o := s.source.Outputs[name]
	return s.resolve(&o.Value).Value
}

func (s *stack) holds(condition string) bool {
	n, exists := s.source.Conditions[condition]
	if !exists {
		s.t.Fatalf("there is no condition %s", condition)
	}
	return s.resolve(&n).Value == "true"
}

// attribute is a parameter, or what Ref or GetAtt gives for a resource. A resource's generated name is its logical ID.
func (s *stack) attribute(ref string) string {
	if value, given := s.values[ref]; given {
		return value
	}
	name, attribute, _ := strings.Cut(ref, ".")
	region, account := s.values["AWS::Region"], s.values["AWS::AccountId"]
	arn := func(service, resource string) string {
		return "arn:aws:" + service + ":" + region + ":" + account + ":" + resource
	}
	kind := strings.TrimPrefix(s.source.Resources[name].Type, "AWS::")
	if kind == "Events::EventBus" {
		name = properties[struct{ Name string }](s, name).Name
	}
	value, known := map[string]string{
		"DynamoDB::Table.": name, "DynamoDB::Table.Arn": arn("dynamodb", "table/"+name),
		"SQS::Queue.": sim.Endpoint + "/" + name, "SQS::Queue.Arn": arn("sqs", name), "SQS::Queue.QueueName": name,
		"Logs::LogGroup.": name, "Logs::LogGroup.Arn": arn("logs", "log-group:"+name+":*"),
		"Events::EventBus.": name, "Events::EventBus.Arn": arn("events", "event-bus/"+name),
		"SNS::Topic.": arn("sns", name), "KMS::Key.Arn": arn("kms", "key/"+name),
		"IAM::Role.Arn":         "arn:aws:iam::" + account + ":role/" + name,
		"Serverless::Function.": name, "CloudWatch::Dashboard.": name, "CloudWatch::Alarm.Arn": arn("cloudwatch", "alarm:"+name),
	}[kind+"."+attribute]
	if !known {
		s.t.Fatalf("the tests cannot resolve %s", ref)
	}
	return value
}

func TestEveryParameterIsInOneGroupAndIsAskedForInThatOrder(t *testing.T) {
	var template struct {
		Metadata map[string]struct {
			Groups []struct {
				Parameters []string `yaml:"Parameters"`
			} `yaml:"ParameterGroups"`
		} `yaml:"Metadata"`
		Parameters yaml.Node `yaml:"Parameters"`
	}
	must(t, yaml.Unmarshal(read(t, janitorTemplate), &template))
	var grouped []string
	for _, group := range template.Metadata["AWS::CloudFormation::Interface"].Groups {
		grouped = append(grouped, group.Parameters...)
	}
	declared := slices.DeleteFunc(values(template.Parameters.Content), func(key string) bool { return key == "" })
	if !slices.Equal(grouped, declared) {
		t.Errorf("the groups have %v, and the template %v", grouped, declared)
	}
}

func TestEveryRoleTakesABoundaryByItsNameOrItsARN(t *testing.T) {
	const arn = "arn:aws:iam::" + sim.Account + ":policy/teams/bounds"
	for template, needed := range map[string]parameters{
		janitorTemplate: nil, memberTemplate: {"JanitorRoleArn": "role"}, forwardTemplate: {"InboxArn": "arn:aws:events:eu-west-1:1:bus"},
	} {
		for given, want := range map[string]string{"": "", "teams/bounds": arn, arn: arn} {
			s := deploy(t, template, with(needed, parameters{"PermissionsBoundary": given}))
			if got := properties[struct{ PermissionsBoundary string }](s, "Role").PermissionsBoundary; got != want {
				t.Errorf("%s makes %q of %q", template, got, given)
			}
		}
	}
}

func TestTheManualNamesEveryActionThatATemplateGrants(t *testing.T) {
	page := string(read(t, "../../docs/permissions.md"))
	for _, template := range []string{janitorTemplate, memberTemplate, forwardTemplate} {
		_, role, _ := strings.Cut(string(read(t, template)), "      Policies:")
		role, _, _ = strings.Cut(role, "\n\n")
		for _, action := range regexp.MustCompile(`(?m)[ \[]([a-z0-9]+:[A-Z]\w+)(?:[,\]]|$)`).FindAllStringSubmatch(role, -1) {
			if !strings.Contains(page, "`"+action[1]+"`") {
				t.Errorf("docs/permissions.md lacks %s of %s", action[1], template)
			}
		}
	}
}
