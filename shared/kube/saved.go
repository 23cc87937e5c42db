package kube

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"cloudjanitor/shared/text"
)

const (
	maxSaved = 256 << 20
	// savedLife is how long a file may speak for a cluster in a termination.
	savedLife = time.Hour
	clockSkew = time.Minute
)

// Saved is the output of kubectl get machines, in place of a connection.
type Saved struct {
	machines Machines
	nodes    []Node
}

// Doubt says why saved claims cannot justify a removal of something made at the given time, or is empty.
func (m Machines) Doubt(made, now time.Time) string {
	switch {
	case m.Saved.IsZero():
		return ""
	case now.Sub(m.Saved) > savedLife:
		return "the --machines file is over an hour old"
	case m.Saved.Sub(now) > clockSkew:
		return "the --machines file is dated in the future"
	case made.After(m.Saved):
		return "it was launched after the --machines file was saved"
	}
	return ""
}

// ReadSaved reads a file of JSON or YAML. Its modification time says when it was saved.
func ReadSaved(path string) (*Saved, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("--machines: %w", err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, fmt.Errorf("--machines: %w", err)
	}
	saved, err := parseSaved(file, info.ModTime())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return saved, nil
}

// document is a list or a single object.
type document struct {
	object `yaml:",inline"`
	Items  []object `json:"items" yaml:"items"`
}

func parseSaved(r io.Reader, at time.Time) (*Saved, error) {
	const wanted = "save `kubectl get machines -A -o json`"
	data, err := text.ReadAll(r, maxSaved)
	if err != nil {
		return nil, err
	}
	decode := yaml.NewDecoder(bytes.NewReader(data)).Decode
	if plain := text.StripComments(data); bytes.HasPrefix(bytes.TrimSpace(plain), []byte("{")) {
		decode = json.NewDecoder(bytes.NewReader(plain)).Decode
	}
	saved := &Saved{machines: Machines{Installed: true, Saved: at.UTC()}}
	for {
		var d *document
		if err := decode(&d); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("not a list of machines in JSON or YAML (%s); %s", text.Clip(strings.Join(strings.Fields(err.Error()), " "), 200), wanted)
		}
		if d == nil {
			continue
		}
		if err := saved.add(*d); err != nil {
			return nil, fmt.Errorf("%w; %s", err, wanted)
		}
	}
	if len(saved.machines.Items) == 0 {
		return nil, errors.New("it holds no machine, as when the wrong namespace is listed; " + wanted)
	}
	return saved, nil
}

func (s *Saved) add(d document) error {
	itemKind, isList := strings.CutSuffix(d.Kind, "List")
	if !isList && d.Items == nil {
		d.Items = []object{d.object}
	}
	for i, o := range d.Items {
		if o.Kind == "" {
			o.Kind = itemKind
		}
		switch {
		case o.Metadata.Name == "":
			return fmt.Errorf("item %d has no metadata.name", i+1)
		case strings.EqualFold(o.Kind, nodeKind().name):
			s.nodes = append(s.nodes, o.node())
		case slices.ContainsFunc(machineKinds(), func(k kind) bool { return strings.EqualFold(k.name, o.Kind) }):
			s.machines.Items = append(s.machines.Items, o.machine())
		default:
			return fmt.Errorf("item %d is a %q, not a machine or a Node", i+1, text.Clip(o.Kind, 60))
		}
	}
	return nil
}

func (s *Saved) clusters() []string {
	var ids []string
	if s != nil {
		for _, m := range s.machines.Items {
			if m.Cluster != "" && !slices.Contains(ids, m.Cluster) {
				ids = append(ids, m.Cluster)
			}
		}
	}
	return ids
}

// covers reports whether the file speaks for the cluster. One whose machines name no cluster speaks for any.
func (s *Saved) covers(id string) bool {
	return s != nil && slices.ContainsFunc(s.machines.Items, func(m Machine) bool { return m.Cluster == "" || strings.EqualFold(m.Cluster, id) })
}
