package event

import (
	"encoding/json"
	"fmt"
)

// isList names the members that hold many records: those of Lambda batches and CloudTrail log files, Event Hub
// exports, lookup-events, the activity-log API and receive-message. They are streamed, so their size does not matter.
func isList(name string) bool {
	switch name {
	case "Records", "records", "Events", "value", "Messages":
		return true
	}
	return false
}

// document reads values one after another, and reports whether there were any.
func (d *decoder) document(in *input) (found bool) {
	// After a break inside a list, its other elements are read as if they stood alone, and its punctuation is left over.
	afterBreak := false
	for d.stop == nil {
		c, more := in.next()
		if !more {
			break
		}
		found = true
		if oneOf(c, "}],") {
			in.take(1)
			if !afterBreak {
				d.locate(in, in.line)
				d.problem(fmt.Errorf("the JSON has an unexpected %q", c))
			}
			afterBreak = true
		} else if !d.value(in, false) {
			afterBreak = true
		}
	}
	return found
}

// locate keeps to the lines of the file: those of a payload inside a string would mean nothing to its reader.
func (d *decoder) locate(in *input, line int) {
	if in == d.file {
		d.line = line
	}
}

// value reads the value at the next token. It returns false if the structure broke.
func (d *decoder) value(in *input, inList bool) bool {
	line := in.line
	d.locate(in, line)
	if in.buf[0] == '[' {
		return d.list(in)
	}
	f := frame{in: in, anchor: in.anchor(), text: in.spare[:0]}
	in.spare = nil
	defer func() { in.spare = f.text }()

	for wrapper := false; ; wrapper = true {
		name, err := f.scan(d.limits.nesting)
		switch {
		case err != nil:
			f.unreadSwallowedLines()
			return d.skipBroken(in, f.anchor, err)
		case name == "" && wrapper:
			d.problem(unmarshal(f.text, new(json.RawMessage)))
			return true
		case name == "":
			in.sinceRecord = len(in.buf)
			err := d.record(f.text)
			if err != nil && !inList && !oneOf(f.text[0], `{"`) {
				// A line of prose is one problem, not one for each word.
				return d.skipBroken(in, f.anchor, err)
			}
			d.problem(err)
			return true
		}
		d.push(step{name: name})
		whole := d.list(in)
		d.pop()
		if !whole {
			return false
		}
		d.locate(in, line)
	}
}

// list reads the array at the next token, one element at a time. It returns false if the structure broke.
func (d *decoder) list(in *input) bool {
	line, start := in.line, in.anchor()
	in.take(1)
	if err := d.enter(); err != nil {
		return d.skipBroken(in, start, err)
	}
	defer d.leave()

	for i := 0; d.stop == nil; i++ {
		d.locate(in, line)
		c, more := in.next()
		if more && i > 0 && c != ']' {
			if c != ',' {
				return d.skipBroken(in, anchor{indent: in.indent}, fmt.Errorf("the list lacks a comma or its end after element %d", i-1))
			}
			in.take(1)
			c, more = in.next()
		}
		if !more {
			return d.skipBroken(in, start, errCutShort)
		}
		if c == ']' {
			in.take(1)
			return true
		}
		d.push(step{index: i})
		whole := d.value(in, true)
		d.pop()
		if !whole {
			break
		}
	}
	return false
}
