package awstest

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

func scalar(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
}

func truth(b bool) *yaml.Node { return scalar(strconv.FormatBool(b)) }

func split(value, separator string) *yaml.Node {
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for part := range strings.SplitSeq(value, separator) {
		list.Content = append(list.Content, scalar(part))
	}
	return list
}

func values(nodes []*yaml.Node) (list []string) {
	for _, n := range nodes {
		list = append(list, n.Value)
	}
	return list
}

// resolve replaces every function with its value. It gives nil for AWS::NoValue.
func (s *stack) resolve(n *yaml.Node) *yaml.Node {
	if n.Tag == "!If" {
		if s.holds(n.Content[0].Value) {
			return s.resolve(n.Content[1])
		}
		return s.resolve(n.Content[2])
	}
	plain := *n
	plain.Content = nil
	for _, child := range n.Content {
		if resolved := s.resolve(child); resolved != nil {
			plain.Content = append(plain.Content, resolved)
		} else if n.Kind == yaml.MappingNode {
			plain.Content = plain.Content[:len(plain.Content)-1]
		}
	}
	if n.Tag == "" || strings.HasPrefix(n.Tag, "!!") {
		return &plain
	}
	return s.call(n.Tag, n.Value, plain.Content)
}

func (s *stack) call(function, text string, args []*yaml.Node) *yaml.Node {
	switch function {
	case "!Ref", "!GetAtt":
		if text == "AWS::NoValue" {
			return nil
		}
		if s.source.Parameters[text].Type == "CommaDelimitedList" {
			return split(s.values[text], ",")
		}
		return scalar(s.attribute(text))
	case "!Sub":
		return scalar(regexp.MustCompile(`\$\{.*?}`).ReplaceAllStringFunc(text, func(ref string) string {
			return s.attribute(ref[2 : len(ref)-1])
		}))
	case "!Join":
		return scalar(strings.Join(values(args[1].Content), args[0].Value))
	case "!Split":
		return split(args[1].Value, args[0].Value)
	case "!Select":
		i, err := strconv.Atoi(args[0].Value)
		must(s.t, err)
		return args[1].Content[i]
	case "!Equals":
		return truth(args[0].Value == args[1].Value)
	case "!Condition":
		return truth(s.holds(text))
	case "!Not":
		return truth(args[0].Value != "true")
	case "!Or":
		return truth(slices.Contains(values(args), "true"))
	case "!And":
		return truth(!slices.Contains(values(args), "false"))
	}
	s.t.Fatalf("the tests do not know %s", function)
	return nil
}

// viaJSON spares the types their tags: unlike YAML's, JSON's decoder matches CloudFormation's capitalised keys.
func viaJSON(n *yaml.Node, into any) error {
	var untyped any
	if err := n.Decode(&untyped); err != nil {
		return err
	}
	data, err := json.Marshal(untyped)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
