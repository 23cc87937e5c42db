package plan

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"cloudjanitor/shared/config"
	"cloudjanitor/shared/event"
	"cloudjanitor/shared/textio"
)

// Read reads a plan as an editor or a shell may have saved it. It holds the text of one item at a time.
func Read(r io.Reader) (Plan, error) {
	decoded, err := textio.NewReader(r, maxSize)
	if err != nil {
		return Plan{}, err
	}
	in := &reader{text: textio.WithoutComments(decoded), head: map[string]json.RawMessage{}}
	in.decoder = json.NewDecoder(in)
	err = in.object()
	if in.readErr != nil {
		return Plan{}, in.readErr
	}
	var p Plan
	head, _ := json.Marshal(in.head) // it has just been decoded
	headErr := textio.DecodeStrictly(head, &p)
	switch {
	case p.Version > Version:
		return Plan{}, fmt.Errorf("the plan has version %d and this janitor reads version %d: upgrade it", p.Version, Version)
	case err != nil:
		if _, inDecoder := errors.AsType[*json.SyntaxError](err); inDecoder || errors.Is(err, io.EOF) ||
			errors.Is(err, io.ErrUnexpectedEOF) {
			err = textio.JSONError(err)
		}
		return Plan{}, fmt.Errorf("line %d: not a plan: %w", in.line(), err)
	case headErr != nil && (in.items != nil || p.Version == 0 && in.head["version"] != nil):
		return Plan{}, fmt.Errorf("not a plan: %w", headErr)
	case headErr != nil || in.items == nil || p.Version != Version:
		return Plan{}, errors.New("not a plan: it needs a version and items, as `janitor scan --out` writes them")
	case in.itemErr != nil:
		return Plan{}, in.itemErr
	}
	p.Items = in.items
	return p, nil
}

// reader takes a plan apart. It goes on past a bad item, since a later version would be the better thing to say.
type reader struct {
	text    io.Reader
	decoder *json.Decoder
	// newlines counts those that the decoder has been given.
	newlines int

	head             map[string]json.RawMessage
	items            []Item
	readErr, itemErr error
}

func (r *reader) Read(p []byte) (int, error) {
	n, err := r.text.Read(p)
	if r.newlines += bytes.Count(p[:n], []byte("\n")); err != nil && !errors.Is(err, io.EOF) {
		r.readErr = err
	}
	return n, err
}

// line is where the decoder has stopped. It stays at the start of a value that it cannot read, so that is searched again.
func (r *reader) line() int {
	rest, _ := io.ReadAll(r.decoder.Buffered()) // it is in memory
	if syntax, is := errors.AsType[*json.SyntaxError](json.NewDecoder(bytes.NewReader(rest)).Decode(new(json.RawMessage))); is {
		rest = rest[syntax.Offset:]
	}
	return 1 + r.newlines - bytes.Count(rest, []byte("\n"))
}

func (r *reader) expect(wanted json.Delim, otherwise string) error {
	token, err := r.decoder.Token()
	if errors.Is(err, io.EOF) {
		return errors.New("bad JSON: unexpected end of JSON input")
	} else if err == nil && token != wanted {
		return errors.New(otherwise)
	}
	return err
}

func (r *reader) object() error {
	if err := r.expect('{', "it is not an object"); err != nil {
		return err
	}
	for r.decoder.More() {
		token, err := r.decoder.Token()
		var value json.RawMessage
		switch key, _ := token.(string); {
		case err != nil:
		case strings.EqualFold(key, "items"):
			err = r.itemList()
		default:
			err = r.decoder.Decode(&value)
			r.head[key] = value
		}
		if err != nil {
			return err
		}
	}
	if err := r.expect('}', "the object does not end"); err != nil {
		return err
	}
	if _, err := r.decoder.Token(); !errors.Is(err, io.EOF) {
		return cmp.Or(err, errors.New("there is more after the object's end"))
	}
	return nil
}

func (r *reader) itemList() error {
	r.items = []Item{}
	if token, err := r.decoder.Token(); err != nil || token == nil {
		return err
	} else if token != json.Delim('[') {
		return errors.New("items is not a list")
	}
	for r.decoder.More() {
		var raw json.RawMessage
		if err := r.decoder.Decode(&raw); err != nil {
			return err
		}
		if r.itemErr != nil {
			continue
		}
		item, err := readItem(raw)
		if r.items = append(r.items, item); err != nil {
			r.itemErr = fmt.Errorf("item %d: %w", len(r.items), err)
		}
	}
	return r.expect(']', "the list of items does not end")
}

func readItem(raw []byte) (item Item, err error) {
	// A reviewer who adds "skip": true must hear that it means nothing.
	if err := textio.DecodeStrictly(raw, &item); err != nil {
		return item, err
	}
	rules, err := config.RuleNames([]string{item.Rule})
	if err != nil {
		return item, err
	}
	if len(rules) == 0 || item.Place == "" || item.Resource == "" {
		return item, errors.New("it needs a rule, a place and a resource")
	}
	item.Rule = rules[0]
	for _, field := range []*string{&item.ID, &item.Action, &item.Place, &item.Owner} {
		*field = strings.ToLower(*field)
	}
	if strings.HasPrefix(item.Place, string(event.AWS)) {
		item.Item = strings.ToLower(item.Item)
		if !strings.HasPrefix(item.Resource, "arn:") {
			return item, errors.New("its resource is not an ARN; letter case matters in one")
		}
	}
	return item, nil
}
