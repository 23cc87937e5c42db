package config_test

import (
	"encoding/json"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"cloudjanitor/shared/catalog"
	"cloudjanitor/shared/config"
)

const (
	schemaFile = "../../docs/config.schema.json"
	manualFile = "../../docs/configuration.md"
)

func compileSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func validate(t *testing.T, schema *jsonschema.Schema, content string) error {
	t.Helper()
	var value any
	if err := yaml.Unmarshal([]byte(content), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, content)
	}
	return schema.Validate(value)
}

// codeKeys lists the settings as limits.callsPerSecond and clusters[].id.
func codeKeys(section reflect.Type, prefix string) (keys []string) {
	for field := range section.Fields() {
		key, inner, joint := prefix+field.Tag.Get("yaml"), field.Type, "."
		if inner.Kind() == reflect.Slice {
			joint = "[]."
		}
		if inner.Kind() == reflect.Slice || inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		if inner.Kind() == reflect.Struct && inner.PkgPath() == section.PkgPath() {
			keys = append(keys, codeKeys(inner, key+joint)...)
		} else {
			keys = append(keys, key)
		}
	}
	return keys
}

func schemaKeys(section *jsonschema.Schema, prefix string) map[string]*jsonschema.Schema {
	keys := map[string]*jsonschema.Schema{}
	for name, s := range section.Properties {
		switch {
		case s.Properties != nil:
			maps.Copy(keys, schemaKeys(s, prefix+name+"."))
		case s.Items2020 != nil && s.Items2020.Properties != nil:
			maps.Copy(keys, schemaKeys(s.Items2020, prefix+name+"[]."))
		default:
			keys[prefix+name] = s
		}
	}
	return keys
}

func TestTheSchemaHasTheCodesKeysAndRules(t *testing.T) {
	schema := compileSchema(t)
	got, want := slices.Sorted(maps.Keys(schemaKeys(schema, ""))),
		slices.Sorted(slices.Values(codeKeys(reflect.TypeFor[config.Config](), "")))
	if !slices.Equal(got, want) {
		t.Errorf("the schema has %v, and the code %v", got, want)
	}
	var rules []string
	for _, name := range schema.Properties["enforce"].Items2020.Ref.Enum.Values {
		rules = append(rules, name.(string))
	}
	if want := append(catalog.Names(), "none"); !slices.Equal(rules, want) {
		t.Errorf("the schema has %v, and the code %v", rules, want)
	}
}

func TestSpellingOutADefaultOfTheSchemaChangesNothing(t *testing.T) {
	for key, s := range schemaKeys(compileSchema(t), "") {
		// No value stands for a place without a budget of its own.
		if strings.Contains(key, "[]") || strings.HasPrefix(key, "limits.perPlace.") {
			continue
		}
		if s.Default == nil {
			t.Fatalf("%s has no default", key)
		}
		path := strings.Split(key, ".")
		spelled, omitted := path[len(path)-1]+": "+asJSON(t, *s.Default), ""
		for _, section := range slices.Backward(path[:len(path)-1]) {
			spelled, omitted = section+": {"+spelled+"}", section+": {"+omitted+"}"
		}
		if got, want := parse(t, spelled), parse(t, omitted); !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v, and the default is %+v", spelled, got, want)
		}
	}
}

func asJSON(t *testing.T, value any) string {
	t.Helper()
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestTheSchemaAndTheCodeGiveTheSameVerdicts(t *testing.T) {
	schema := compileSchema(t)
	for _, good := range []string{
		"", fullYAML, "aws:\nazure:\nlimits:\nclusters:", "settle: 0\ngrace: 1h30m", "enforce: [none]",
		"ignore: [123456789012]", "aws: {regions: [us-gov-west-1]}", "azure: {resourceGroups: [Büro_(1)]}", "clusters: [{id: prod}]",
	} {
		parse(t, good)
		if err := validate(t, schema, good); err != nil {
			t.Errorf("the schema refuses %q: %v", good, err)
		}
	}
	for _, r := range refusals() {
		if validate(t, schema, r.content) == nil {
			t.Errorf("the schema accepts %q", r.content)
		}
	}
}

func TestTheManualHasEveryKeyAndItsExamplesRun(t *testing.T) {
	manual, err := os.ReadFile(manualFile)
	if err != nil {
		t.Fatal(err)
	}
	for _, key := range codeKeys(reflect.TypeFor[config.Config](), "") {
		if !strings.Contains(string(manual), "`"+key+"`") {
			t.Errorf("the manual lacks %s", key)
		}
	}
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(manual), -1)
	if len(examples) == 0 {
		t.Error("the manual has no example")
	}
	for _, example := range examples {
		c := parse(t, example[1])
		if checked, valid := c.Check(), validate(t, compileSchema(t), example[1]); checked != nil || valid != nil {
			t.Errorf("the code says %v, and the schema %v, of:\n%s", checked, valid, example[1])
		}
	}
}
