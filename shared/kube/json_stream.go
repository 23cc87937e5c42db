package kube

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"cloudjanitor/shared/text"
)

// jsonStream reads documents while it holds only one item of each.
type jsonStream struct {
	in      io.Reader
	decoder *json.Decoder
	given   int64
	// failed is why the decoder was given no more, which is no fault of the syntax.
	failed error
}

func newJSONStream(in io.Reader) *jsonStream {
	s := &jsonStream{in: in}
	s.decoder = json.NewDecoder(s)
	return s
}

// Read keeps the decoder from buffering more than one item may take.
func (s *jsonStream) Read(p []byte) (n int, err error) {
	room := s.decoder.InputOffset() + maxItemSize - s.given
	if room <= 0 {
		s.failed = itemTooLarge(s.decoder.InputOffset())
		return 0, s.failed
	}
	// The decoder scans a run of blanks anew after each read, so reads are made as long as they can be.
	for p = p[:min(int64(len(p)), room)]; n < len(p) && err == nil; {
		var more int
		more, err = s.in.Read(p[n:])
		n += more
	}
	s.given += int64(n)
	if err != nil && !errors.Is(err, io.EOF) {
		s.failed = err
	}
	return n, err
}

func itemTooLarge(offset int64) error {
	return fmt.Errorf("the item at byte %d is larger than the limit of %s", offset, text.Size(maxItemSize))
}

// next hands the next document's items to each, and returns the rest of it. After the last it returns io.EOF.
func (s *jsonStream) next(each func(object) error) (d document, err error) {
	var opening json.Token
	for opening == nil {
		if opening, err = s.decoder.Token(); errors.Is(err, io.EOF) && s.failed == nil {
			return d, io.EOF
		} else if err != nil {
			return d, s.fault(err)
		}
	}
	if opening != json.Delim('{') {
		return d, s.unexpected(opening, "")
	}
	start, size := s.decoder.InputOffset()-1, int64(0)
	for s.decoder.More() {
		before := s.decoder.InputOffset()
		token, err := s.decoder.Token()
		if err != nil {
			return d, s.fault(err)
		}
		key, _ := token.(string)
		if strings.EqualFold(key, "items") {
			err = s.items(&d, each)
		} else if err = s.value(key, d.member(key)); err == nil {
			if size += s.decoder.InputOffset() - before; size > maxItemSize {
				err = itemTooLarge(start)
			}
		}
		if err != nil {
			return d, err
		}
	}
	return d, s.closing()
}

// member is where the value of a key at the top of an object goes, or nil if it is not read.
func (o *object) member(key string) any {
	switch strings.ToLower(key) {
	case "kind":
		return &o.Kind
	case "metadata":
		return &o.Metadata
	case "spec":
		return &o.Spec
	case "status":
		return &o.Status
	}
	return nil
}

func (s *jsonStream) items(d *document, each func(object) error) error {
	switch opening, err := s.decoder.Token(); {
	case err != nil:
		return s.fault(err)
	case opening == nil:
		return nil
	case opening != json.Delim('['):
		return s.unexpected(opening, "items")
	}
	d.hasItems = true
	for s.decoder.More() {
		var o object
		if err := s.value("items", &o); err != nil {
			return err
		}
		if err := each(o); err != nil {
			return err
		}
	}
	return s.closing()
}

// value decodes in two steps so that an error can give its place in the whole text.
func (s *jsonStream) value(field string, into any) error {
	var raw json.RawMessage
	if err := s.decoder.Decode(&raw); err != nil || into == nil {
		return s.fault(err)
	}
	err := json.Unmarshal(raw, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset := s.decoder.InputOffset() - int64(len(raw)) + wrong.Offset
		return wrongType(wrong.Value, offset, strings.TrimSuffix(strings.ToLower(field)+"."+wrong.Field, "."))
	}
	return s.fault(err)
}

func (s *jsonStream) closing() error {
	_, err := s.decoder.Token()
	return s.fault(err)
}

// fault explains an error that came in the middle of a document.
func (s *jsonStream) fault(err error) error {
	switch {
	case err == nil:
		return nil
	case s.failed != nil:
		return s.failed
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return malformed{errors.New("it is cut short")}
	}
	return malformed{fmt.Errorf("after byte %d: %w", s.decoder.InputOffset(), err)}
}

func (s *jsonStream) unexpected(token json.Token, field string) error {
	found := "number"
	switch token.(type) {
	case string:
		found = "string"
	case bool:
		found = "bool"
	case json.Delim:
		found = "object"
		if token == json.Delim('[') {
			found = "array"
		}
	}
	return wrongType(found, s.decoder.InputOffset(), field)
}

func wrongType(found string, offset int64, field string) error {
	return malformed{fmt.Errorf("unexpected %s at byte %d, in %q", found, offset, field)}
}
