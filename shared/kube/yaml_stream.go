package kube

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"cloudjanitor/shared/text"
)

// yamlStream decodes the pieces of a text, and puts together the documents that span several.
type yamlStream struct {
	into        *savedReader
	current     document
	linesBefore int
	// size is that of all that was decoded, with its aliases written out.
	size int
}

func (s *yamlStream) read(piece yamlPiece) error {
	s.linesBefore = piece.linesBefore
	decoder := yaml.NewDecoder(bytes.NewReader(piece.text))
	// A document waits for the next, since only the last can be continued.
	var waiting *yaml.Node
	for {
		root := new(yaml.Node)
		err := decoder.Decode(root)
		last := errors.Is(err, io.EOF)
		if waiting != nil {
			if err := s.document(waiting, last && piece.continued); err != nil {
				return err
			}
		}
		if last || err != nil {
			return s.fault(err)
		}
		waiting = root
	}
}

func (s *yamlStream) document(root *yaml.Node, continued bool) error {
	top := root.Content[0]
	if top.ShortTag() == "!!null" {
		return nil
	}
	lowerKeys(top)
	shortenRepeats(top)
	if err := s.measure(top, true); err != nil {
		return err
	}
	part := struct {
		Object object `yaml:",inline"`
		Items  yaml.Node
	}{Object: s.current.object}
	if err := top.Decode(&part); err != nil {
		return s.fault(err)
	}
	items := &part.Items
	if items.Kind == yaml.AliasNode {
		items = items.Alias
	}
	if items.Kind != yaml.SequenceNode {
		// Only null passes, and anything else gets the library's account of what it is.
		if err := items.Decode(new([]object)); err != nil {
			return s.fault(err)
		}
	}
	s.current = document{part.Object, s.current.hasItems || items.Kind == yaml.SequenceNode}
	// A text that is cut short has a broken last item too, and the cut is the better thing to report.
	if err := s.current.check(); err != nil && !continued {
		return err
	}
	for _, n := range items.Content {
		if err := s.item(n); err != nil {
			return err
		}
	}
	if continued {
		return nil
	}
	d := s.current
	s.current = document{}
	return s.into.endDocument(d)
}

func (s *yamlStream) item(n *yaml.Node) error {
	if err := s.measure(n, false); err != nil {
		return err
	}
	var o *object
	if err := n.Decode(&o); err != nil || o == nil {
		return s.fault(err)
	}
	return s.into.addItem(*o)
}

// measure refuses a tree that aliases make too large. It keeps its own stack, since an alias can lead back to itself.
func (s *yamlStream) measure(tree *yaml.Node, exceptItems bool) error {
	size := 0
	for stack := []*yaml.Node{tree}; len(stack) > 0; {
		n := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if n.Alias != nil {
			stack = append(stack, n.Alias)
		}
		for i, child := range n.Content {
			if isItems := n == tree && n.Kind == yaml.MappingNode && i%2 == 1 && n.Content[i-1].Value == "items"; !exceptItems || !isItems {
				stack = append(stack, child)
			}
		}
		if size += len(n.Value) + len(n.Content); size > maxItemSize {
			return fmt.Errorf("the item at line %d, with any aliases written out, is larger than the limit of %s",
				s.linesBefore+tree.Line, text.Size(maxItemSize))
		}
	}
	if s.size += size + 1; s.size > maxSaved {
		return fmt.Errorf("with its aliases written out, the text is larger than the limit of %s", text.Size(maxSaved))
	}
	return nil
}

// fault gives the line in the file, and drops the Go types that the library names.
func (s *yamlStream) fault(err error) error {
	if err == nil || errors.Is(err, io.EOF) {
		return nil
	}
	cause := err.Error()
	if wrong, ok := errors.AsType[*yaml.TypeError](err); ok {
		cause, _, _ = strings.Cut(wrong.Errors[0], " into ")
		cause = strings.NewReplacer("cannot unmarshal", "unexpected", "!!int", "number", "!!float", "number", "!!str", "text",
			"!!bool", "value", "!!seq", "list", "!!map", "keys and values").Replace(cause)
	}
	return malformed{errors.New(regexp.MustCompile(`\bline \d+`).ReplaceAllStringFunc(cause, func(place string) string {
		line, _ := strconv.Atoi(strings.TrimPrefix(place, "line ")) // the pattern admits only digits
		return "line " + strconv.Itoa(s.linesBefore+line)
	}))}
}

// lowerKeys makes keys match in any letter case, as they do in JSON. Otherwise providerId would read as no claim.
func lowerKeys(n *yaml.Node) {
	for i, child := range n.Content {
		switch {
		case n.Kind == yaml.MappingNode && i%2 == 0:
			child.Value = strings.ToLower(child.Value)
		// Two labels may differ only in case.
		case n.Kind != yaml.MappingNode || n.Content[i-1].Value != "labels":
			lowerKeys(child)
		}
	}
}

// shortenRepeats leaves, of a mapping that repeats a key, only the first two that clash. The library refuses such
// a mapping if it has to read it, but first writes a message for every pair of equal keys.
func shortenRepeats(n *yaml.Node) {
	for _, child := range n.Content {
		shortenRepeats(child)
	}
	if n.Kind != yaml.MappingNode {
		return
	}
	type key struct {
		kind  yaml.Kind
		value string
	}
	seen := map[key]int{}
	for i := 0; i < len(n.Content); i += 2 {
		k := key{n.Content[i].Kind, n.Content[i].Value}
		if first, repeated := seen[k]; repeated {
			n.Content = []*yaml.Node{n.Content[first], n.Content[first+1], n.Content[i], n.Content[i+1]}
			return
		}
		seen[k] = i
	}
}
