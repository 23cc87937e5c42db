package config

import (
	"cmp"
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// assign stores a node in the field at path. The library's own strict mode cannot stand in for it. That refuses 7d,
// reads the budget 0100 as 64, and passes over empty values: "aws:" would put no cloud in scope, and a lone dash under vpcs every VPC.
func assign(n *yaml.Node, field reflect.Value, path string) error {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	switch {
	case field.Kind() == reflect.Pointer:
		field.Set(reflect.New(field.Type().Elem()))
		return assign(n, field.Elem(), path)
	case field.Kind() == reflect.Slice:
		return assignList(n, field, path)
	case field.Kind() == reflect.Struct && field.Type() != reflect.TypeFor[netip.Prefix]():
		return assignSection(n, field, path)
	case n.Kind != yaml.ScalarNode || isNull(n):
		return fmt.Errorf("line %d: %s needs a single value", n.Line, path)
	}
	if err := assignValue(n, field); err != nil {
		return fmt.Errorf("line %d: %s: %w", n.Line, path, err)
	}
	return nil
}

func assignList(n *yaml.Node, field reflect.Value, path string) error {
	if n.Kind != yaml.SequenceNode && !isNull(n) {
		return fmt.Errorf("line %d: %s must be a list, such as [a, b]", n.Line, path)
	}
	field.Grow(len(n.Content))
	field.SetLen(len(n.Content))
	for i, item := range n.Content {
		if err := assign(item, field.Index(i), path); err != nil {
			return err
		}
	}
	return nil
}

func assignSection(n *yaml.Node, section reflect.Value, path string) error {
	var keys, seen []string
	for field := range section.Type().Fields() {
		keys = append(keys, field.Tag.Get("yaml"))
	}
	if n.Kind != yaml.MappingNode && !isNull(n) {
		return fmt.Errorf("line %d: %s needs keys and values; the keys here are %s", n.Line, cmp.Or(path, "the configuration"),
			strings.Join(keys, ", "))
	}
	for pair := range slices.Chunk(n.Content, 2) {
		key := pair[0]
		name := strings.TrimPrefix(path+"."+key.Value, ".")
		i := slices.Index(keys, key.Value)
		if i < 0 {
			return unknownKey(key, pair[1], path, keys)
		}
		if slices.Contains(seen, key.Value) {
			return fmt.Errorf("line %d: %s is given twice", key.Line, name)
		}
		seen = append(seen, key.Value)
		if err := assign(pair[1], section.Field(i), name); err != nil {
			return err
		}
	}
	return nil
}

// unknownKey does not repeat a key with no value among a receiver's: that is how a secret looks which has lost its own key.
func unknownKey(key, value *yaml.Node, path string, keys []string) error {
	what := fmt.Sprintf("at column %d of %s", key.Column, cmp.Or(path, "the configuration"))
	if start, _, joined := strings.Cut(key.Value, ":"); joined && slices.Contains(keys, start) {
		what += ", where the colon after " + start + " needs a space"
	} else if quoteIfPlain(key.Value) != "" && (path != "notify" || !isNull(value)) {
		what = strconv.Quote(strings.TrimPrefix(path+"."+key.Value, "."))
	}
	return fmt.Errorf("line %d: unknown key %s; the keys here are %s", key.Line, what, strings.Join(keys, ", "))
}

func assignValue(n *yaml.Node, field reflect.Value) (err error) {
	switch target := field.Addr().Interface().(type) {
	case *string:
		*target = strings.TrimSpace(n.Value)
	case *time.Duration:
		*target, err = ParseDuration(n.Value)
	case *netip.Prefix:
		*target, err = ParsePrefix(n.Value)
	case *int:
		if *target, err = strconv.Atoi(strings.ReplaceAll(n.Value, "_", "")); err != nil {
			err = fmt.Errorf("%s is not a whole number", quote(n.Value))
		}
	case *float64:
		if n.Decode(target) != nil {
			err = fmt.Errorf("%s is not a number", quote(n.Value))
		}
	case *bool:
		if n.Decode(target) != nil {
			err = fmt.Errorf("%s is not true or false", quote(n.Value))
		}
	}
	return err
}
