package kube

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"cloudjanitor/shared/text"
	"cloudjanitor/shared/textio"
)

const maxSaved = 256 << 20

// ParseSaved reads what was saved at the given time. It never holds the whole text.
func ParseSaved(r io.Reader, at time.Time) (*Saved, error) {
	r, err := textio.NewReader(r, maxSaved)
	if err != nil {
		return nil, err
	}
	head, err := io.ReadAll(io.LimitReader(r, maxItemSize))
	if err != nil {
		return nil, err
	}
	r = io.MultiReader(bytes.NewReader(head), r)
	reader := &savedReader{saved: &Saved{at: at.UTC()}}
	switch plain := textio.StripComments(head); {
	case bytes.HasPrefix(bytes.TrimSpace(plain), []byte("{")):
		err = reader.readJSON(textio.WithoutComments(r))
	case regexp.MustCompile(`^\s*NAME(SPACE)?\s`).Match(plain):
		err = errors.New("this is kubectl's table, which does not say which instance each machine names")
	default:
		err = cutYAML(r, (&yamlStream{into: reader}).read)
	}
	if _, ok := errors.AsType[malformed](err); ok {
		return nil, fmt.Errorf("not a list of machines in JSON or YAML (%s)",
			text.Clip(strings.Join(strings.Fields(err.Error()), " "), 200))
	} else if err != nil {
		return nil, err
	}
	if len(reader.saved.machines) == 0 {
		return nil, errors.New("it holds no machine, as when the wrong namespace is listed")
	}
	return reader.saved, nil
}

// savedReader sorts the items of a file into machines and Nodes.
type savedReader struct {
	saved *Saved
	tally tally
	// pending are the items of the current document, whose kind may be yet to come.
	pending []item
}

func (r *savedReader) readJSON(in io.Reader) error {
	for stream := newJSONStream(in); ; {
		d, err := stream.next(r.addItem)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := r.endDocument(d); err != nil {
			return err
		}
	}
}

func (r *savedReader) addItem(o object) error {
	switch number := len(r.pending) + 1; {
	case o.Metadata.Name == "":
		return fmt.Errorf("item %d has no metadata.name", number)
	case o.Kind != "" && !isNode(o.Kind) && !isMachine(o.Kind):
		return wrongKind(number, o.Kind)
	}
	kept, err := r.tally.keep(o)
	r.pending = append(r.pending, kept)
	return err
}

func (r *savedReader) endDocument(d document) error {
	if err := d.check(); err != nil {
		return err
	}
	var itemKind string
	if d.isList() {
		itemKind = d.Kind[:len(d.Kind)-len("list")]
	} else if err := r.addItem(d.object); err != nil {
		return err
	}
	for i, kept := range r.pending {
		m := kept.machine
		m.Kind, m.FromFile = cmp.Or(m.Kind, itemKind), true
		switch {
		case isNode(m.Kind):
			r.saved.nodes = append(r.saved.nodes, kept.node)
		case isMachine(m.Kind):
			r.saved.machines = append(r.saved.machines, m)
		default:
			return wrongKind(i+1, m.Kind)
		}
	}
	r.pending = r.pending[:0]
	return nil
}

func (d document) isList() bool { return strings.HasSuffix(strings.ToLower(d.Kind), "list") }

// check refuses a document that is only part of a list.
func (d document) check() error {
	switch {
	case d.isList() && d.Metadata.Continue != "":
		return errors.New("it is one page of a longer list")
	case !d.isList() && d.hasItems:
		// YAML is still well-formed when its end is lost, but kubectl writes the kind after the items.
		return errors.New("its items are not followed by `kind: List`, so it may be cut short")
	}
	return nil
}

func isNode(name string) bool { return strings.EqualFold(name, nodeKind().name) }

func isMachine(name string) bool {
	return slices.ContainsFunc(machineKinds(), func(k kind) bool { return strings.EqualFold(k.name, name) })
}

func wrongKind(number int, kind string) error {
	return fmt.Errorf("item %d is a %q, not a machine or a Node", number, text.Clip(kind, 60))
}
