package event

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"cloudjanitor/shared/internal/lists"
	"cloudjanitor/shared/text"
	"cloudjanitor/shared/textio"
)

// Decoded is everything found in a payload. Work and Problems can both be filled: a bad record costs only itself.
type Decoded struct {
	Work
	// Ignored counts the well-formed events about other things.
	Ignored  int
	Problems []Problem
}

// Problem is a record that could not be read, or a limit that ended the reading. Its text is safe to print.
type Problem struct {
	// Position is the line and the way in from there, such as "line 1, Records[4].body".
	// It is empty when the problem concerns the whole input.
	Position string
	Err      error
}

func (p Problem) Error() string {
	if p.Position == "" {
		return p.Err.Error()
	}
	return p.Position + ": " + p.Err.Error()
}

func (p Problem) Unwrap() error { return p.Err }

// Err sums up the problems in one line. It is nil when there are none.
func (d Decoded) Err() error {
	if len(d.Problems) == 0 {
		return nil
	}
	return problems(d.Problems)
}

type problems []Problem

// Error always shows the last problem, because that one says why the reading stopped early.
func (ps problems) Error() string {
	const first = 3
	var parts []string
	for i, p := range ps {
		switch {
		case i < first || i == len(ps)-1:
			parts = append(parts, p.Error())
		case i == first:
			parts = append(parts, fmt.Sprintf("%d more", len(ps)-first-1))
		}
	}
	return strings.Join(parts, "; ")
}

func (ps problems) Unwrap() []error {
	return lists.Map(ps, func(p Problem) error { return p })
}

// Decode finds the events in r by their shape, through any wrappers. It holds one record in memory at a time.
func Decode(r io.Reader) Decoded { return decode(r, defaultLimits()) }

// DecodeBytes is Decode for a payload that is already in memory. It neither changes nor keeps b.
func DecodeBytes(b []byte) Decoded { return Decode(bytes.NewReader(b)) }

func decode(r io.Reader, l limits) Decoded {
	plain, err := textio.NewReader(r, l.input)
	if err != nil {
		return Decoded{Problems: []Problem{{Err: err}}}
	}
	d := &decoder{limits: l, parsers: parsers()}
	d.file = newInput(plain, chunk, l.record)
	if !d.document(d.file) && d.file.failure() == nil {
		d.stop = &Problem{Err: errors.New("the input is empty: it holds no event")}
	}
	if err := d.file.failure(); err != nil && d.stop == nil {
		d.stop = &Problem{Position: fmt.Sprintf("line %d", d.file.line), Err: err}
	}
	if unlisted := d.bad - len(d.out.Problems); unlisted > 0 {
		d.out.Problems = append(d.out.Problems, Problem{Err: fmt.Errorf("%s not listed", text.Count(unlisted, "further bad record"))})
	}
	if d.stop != nil {
		d.out.Problems = append(d.out.Problems, *d.stop)
	}
	return d.out
}
