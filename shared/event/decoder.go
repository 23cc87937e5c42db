package event

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"cloudjanitor/shared/text"
)

// decoder gathers the results of one input, and knows where in it the reading is.
type decoder struct {
	limits  limits
	parsers []parser
	file    *input

	line     int
	path     []step
	wrappers int

	out       Decoded
	kept, bad int
	// stop is the limit that ended the reading.
	stop *Problem
}

// step is a member's name, or an element's index when the name is empty.
type step struct {
	name  string
	index int
}

func (d *decoder) push(s step) { d.path = append(d.path, s) }
func (d *decoder) pop()        { d.path = d.path[:len(d.path)-1] }

func (d *decoder) position() string {
	var path string
	for _, s := range d.path {
		if s.name == "" {
			path += "[" + strconv.Itoa(s.index) + "]"
		} else {
			path += "." + printable(s.name, 40)
		}
	}
	line := "line " + strconv.Itoa(d.line)
	if path == "" {
		return line
	}
	return line + ", " + strings.TrimPrefix(path, ".")
}

// problem records err, if there is one, at the current position.
func (d *decoder) problem(err error) {
	if err == nil || d.stop != nil {
		return
	}
	d.bad++
	if d.bad <= d.limits.listed {
		// Libraries quote the input in their errors, so all are cleaned in this one place.
		d.out.Problems = append(d.out.Problems, Problem{d.position(), errors.New(printable(err.Error(), 400))})
	}
	if d.bad >= d.limits.bad {
		d.refuse(fmt.Errorf("stopped at the limit of %d bad records", d.limits.bad))
	}
}

func (d *decoder) refuse(err error) { d.stop = &Problem{d.position(), err} }

// ignore returns nil so that a parser can end with it.
func (d *decoder) ignore() error {
	d.out.Ignored++
	return nil
}

// signal is the only way into the result, so that no wrapper can skip the checks.
func (d *decoder) signal(s Signal) error {
	s, err := checked(s)
	if err == nil && d.hasRoomFor(s.size()) {
		d.out.Signals = append(d.out.Signals, s)
	}
	return err
}

func (d *decoder) hasRoomFor(size int) bool {
	d.kept += size
	switch {
	case d.stop != nil:
	case len(d.out.Signals)+len(d.out.Refs) >= d.limits.items:
		d.refuse(fmt.Errorf("stopped at the limit of %d signals: split the input", d.limits.items))
	case d.kept > d.limits.kept:
		d.refuse(fmt.Errorf("stopped at the limit of %s of signals: split the input", text.Size(int64(d.limits.kept))))
	}
	return d.stop == nil
}

func printable(s string, limit int) string { return text.Clip(text.Safe(text.Clip(s, limit)), limit) }

// quote shows someone else's text in a message.
func quote(s string) string { return strconv.Quote(text.Clip(s, 80)) }
