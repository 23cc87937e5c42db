package event

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
)

var errCutShort = errors.New("the JSON is cut short")

// frame finds where one value ends, by its brackets and quotes alone. encoding/json checks the rest afterwards:
// its own Decoder cannot go on after a syntax error, nor bound the size of a value.
type frame struct {
	in     *input
	anchor anchor
	text   []byte
	open   []byte // the closing brackets still due
	last   byte   // the last byte of the previous token
	key    []byte // the last string directly inside the outermost object

	// A line that is cut short can swallow the good lines after it before anything looks wrong.
	// The first of them starts at text[restart].
	restart, restartLine int
}

// scan reads to the end of the value, or up to a list of records inside it, whose name it then gives.
// The caller reads that list and calls scan again.
func (f *frame) scan(maxNesting int) (list string, err error) {
	in := f.in
	for {
		f.text = in.blanks(f.text)
		if !in.has(1) {
			return "", errCutShort
		}
		c := in.buf[0]
		if in.atLineStart && len(f.open) > 0 {
			if f.restart == 0 && f.anchor.startsRecord(in) {
				f.restart, f.restartLine = len(f.text)-in.indent, in.line
			}
			if !f.mayFollow(c) {
				return "", errors.New("the JSON is cut short or lacks a comma")
			}
		}
		if c == '[' && len(f.open) == 1 && f.last == ':' && isList(string(f.key)) {
			f.text = append(f.text, "[]"...)
			f.last = ']'
			f.restart = 0
			return string(f.key), nil
		}
		if err := f.token(c); err != nil {
			return "", err
		}
		if len(f.open) > maxNesting {
			return "", fmt.Errorf("the JSON is nested deeper than the limit of %d levels", maxNesting)
		}
		f.last = f.text[len(f.text)-1]
		if len(f.open) == 0 {
			return "", nil
		}
	}
}

// mayFollow is enough of the grammar to see that a line starts a new value and does not continue this one.
func (f *frame) mayFollow(c byte) bool {
	switch {
	case oneOf(c, "}],:"):
		return true
	case oneOf(c, "{[") && f.open[len(f.open)-1] == '}':
		return f.last == ':'
	}
	return oneOf(f.last, "{[,:")
}

func (f *frame) token(c byte) error {
	start := len(f.text)
	f.text = append(f.text, f.in.take(1)...)
	switch c {
	case '{':
		f.open = append(f.open, '}')
	case '[':
		f.open = append(f.open, ']')
	case '}', ']':
		if len(f.open) == 0 || f.open[len(f.open)-1] != c {
			return fmt.Errorf("the JSON has an unexpected %q", c)
		}
		f.open = f.open[:len(f.open)-1]
	case ',', ':':
	case '"':
		if !f.restOfString() {
			return errCutShort
		}
		if len(f.open) == 1 {
			f.key = f.text[start+1 : len(f.text)-1]
		}
	default:
		f.until(" \t\r\n{}[],:\"")
	}
	return nil
}

func (f *frame) restOfString() bool {
	for f.until("\"\\\n") && f.in.buf[0] != '\n' {
		c := f.in.take(1)[0]
		f.text = append(f.text, c)
		if c == '"' {
			return true
		}
		if f.in.has(1) && f.in.buf[0] != '\n' {
			f.text = append(f.text, f.in.take(1)...)
		}
	}
	return false
}

// until takes everything before the first of the given bytes, and reports whether there is one.
func (f *frame) until(stops string) bool {
	for f.in.has(1) {
		if n := bytes.IndexAny(f.in.buf, stops); n >= 0 {
			f.text = append(f.text, f.in.take(n)...)
			return true
		}
		f.text = append(f.text, f.in.take(len(f.in.buf))...)
	}
	return false
}

func oneOf(c byte, set string) bool { return strings.IndexByte(set, c) >= 0 }
