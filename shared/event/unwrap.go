package event

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"unicode/utf8"
)

// record handles one whole value that is not a list.
func (d *decoder) record(raw []byte) error {
	switch raw[0] {
	case '{':
		return d.object(raw)
	case '"':
		// The Functions host quotes a message once or twice more than its sender did.
		var inner string
		if err := unmarshal(raw, &inner); err != nil {
			return err
		}
		return d.payload([]byte(inner))
	}
	if inner, ok := fromBase64(raw); ok {
		return d.payload(inner)
	}
	return fmt.Errorf("expected an event in JSON, found %s", quote(string(raw)))
}

// fromBase64 accepts only what comes out looking like JSON, since many plain words are valid base64 too.
// It tries more than once: a message that is moved between queues can be encoded again on the way.
func fromBase64(raw []byte) ([]byte, bool) {
	for range 3 {
		inner, err := base64.RawStdEncoding.AppendDecode(nil, bytes.TrimRight(raw, "=\r\n"))
		if err != nil || !utf8.Valid(inner) {
			break
		}
		if start := bytes.TrimLeft(inner, mark+" \t\r\n"); len(start) > 1 && oneOf(start[0], `{["`) {
			return inner, true
		}
		raw = inner
	}
	return nil, false
}

// member reads the payload that an envelope carries under the given name.
func (d *decoder) member(name string, payload []byte) error {
	d.push(step{name: name})
	defer d.pop()
	d.problem(d.payload(payload))
	return nil
}

// payload reads text from inside a record just as a file is read, which is what lets any wrapper hold any other.
func (d *decoder) payload(inner []byte) error {
	if err := d.enter(); err != nil {
		return err
	}
	defer d.leave()
	if !d.document(newInput(bytes.NewReader(inner), min(len(inner), chunk), len(inner))) {
		return errors.New("the payload is empty")
	}
	return nil
}

func (d *decoder) enter() error {
	if d.wrappers >= d.limits.wrappers {
		return fmt.Errorf("lists and wrappers are nested deeper than the limit of %d levels", d.limits.wrappers)
	}
	d.wrappers++
	return nil
}

func (d *decoder) leave() { d.wrappers-- }
