// Generate rewrites the parts of the deployments and of the manual that follow from the catalogue.
package main

import (
	"embed"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"cloudjanitor/shared/catalog"
)

//go:embed *.tmpl
var parts embed.FS

// root is the checkout, as go generate sees it from the catalogue's folder.
const root = "../.."

func main() {
	for _, file := range files() {
		path := filepath.Join(root, file)
		content, err := os.ReadFile(path)
		if err == nil {
			content, err = rewrite(file, content)
		}
		if err == nil {
			err = os.WriteFile(path, content, 0o644)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}

func files() []string {
	return []string{
		"template.yaml", "infra/member-role.yaml", "infra/main.bicep", "infra/main.parameters.json", "infra/modules/roles.json",
		"docs/config.schema.json", "docs/rules.md", "docs/deploy-aws.md", "docs/deploy-azure.md", "docs/permissions.md",
		"infra/terraform/modules/grants/catalogue.json",
	}
}

// rewrite replaces each part of a file with the template of its name. The pattern's groups are that name, the indent and the part.
func rewrite(file string, content []byte) ([]byte, error) {
	pattern := `(?m)^(?P<indent> *)(?:#|//|<!--) generated from the catalogue: (?P<name>[\w-]+).*\n(?P<part>(?s:.*?))^.* end of the ` +
		`generated part`
	// JSON has no comments to mark a part with, and some files are generated whole.
	if inJSON := map[string]string{
		"infra/modules/roles.json":                      `(?P<part>(?s:.*))`,
		"infra/terraform/modules/grants/catalogue.json": `(?P<part>(?s:.*))`,
		"docs/permissions.md":                           `(?P<part>(?s:.*))`,
		"infra/main.parameters.json":                    `(?P<part>(?:.*"value": false.*\n)+)`,
		"docs/config.schema.json":                       `"rule": \{"enum": (?P<part>\[.*\])`,
	}[file]; inJSON != "" {
		pattern = `(?P<indent>)(?P<name>)` + inJSON
	}
	all := template.Must(template.New("").Funcs(helpers()).ParseFS(parts, "*.tmpl"))
	matches := regexp.MustCompile(pattern).FindAllSubmatchIndex(content, -1)
	if matches == nil {
		return nil, fmt.Errorf("%s has no generated part", file)
	}
	for _, at := range slices.Backward(matches) {
		indent, name := string(content[at[2]:at[3]]), string(content[at[4]:at[5]])
		if name == "" {
			name = file
		}
		var part strings.Builder
		if err := all.ExecuteTemplate(&part, name, nil); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		indented := regexp.MustCompile(`(?m)^(.)`).ReplaceAllString(strings.TrimPrefix(part.String(), "\n"), indent+"$1")
		content = slices.Concat(content[:at[6]], []byte(indented), content[at[7]:])
	}
	return content, nil
}

// grant is a write as a deployment sees it: a rule's own, or an option of one.
type grant struct {
	catalog.Write
	// Name is the rule's or the option's. Rule is set for an option.
	Name, Rule, Parameter string
}

func grants(cloud string) (all []grant) {
	prefix := map[string]string{"aws": "Enforce", "azure": "enforce"}[cloud]
	for _, r := range catalog.Rules() {
		access := r.On(cloud)
		if access.Write.Action != "" {
			all = append(all, grant{access.Write, r.Name, "", prefix + camel(r.Name)})
		}
		if o := access.Option; o.Setting != "" {
			all = append(all, grant{o.Write, o.Name(), r.Name, o.Parameter})
		}
	}
	return all
}

// inclusion is an optional rule as a deployment sees it.
type inclusion struct {
	Name, Finds, Parameter string
	Reads                  []string
	Writes                 bool
}

func inclusions(cloud string) (all []inclusion) {
	prefix := map[string]string{"aws": "Include", "azure": "include"}[cloud]
	for _, r := range catalog.Optional(cloud) {
		all = append(all, inclusion{
			r.Name, strings.ToLower(r.Finds[:1]) + r.Finds[1:], prefix + camel(r.Name), r.FurtherReads(cloud), r.Writes(),
		})
	}
	return all
}

// everyRead is what all of a cloud's rules read, the optional ones too.
func everyRead(cloud string) []string {
	all := catalog.Reads(cloud)
	for _, r := range catalog.Optional(cloud) {
		all = append(all, r.FurtherReads(cloud)...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// asJSON is for names and actions, in which nothing needs an escape.
func asJSON(list []string) string {
	if len(list) == 0 {
		return "[]"
	}
	return `["` + strings.Join(list, `", "`) + `"]`
}

// camel gives DeadTargets for dead-targets.
func camel(name string) (joined string) {
	for word := range strings.SplitSeq(name, "-") {
		joined += strings.ToUpper(word[:1]) + word[1:]
	}
	return joined
}

func helpers() template.FuncMap {
	return template.FuncMap{
		"rules": catalog.Rules, "names": catalog.Names, "reads": catalog.Reads, "grants": grants, "inclusions": inclusions, "camel": camel,
		"replace": strings.ReplaceAll, "json": asJSON, "everyRead": everyRead,
		"before": func(separator, s string) string { return strings.Split(s, separator)[0] },
	}
}
