package event

import "errors"

// anchor is how a value sits on its first line. When the value turns out to be broken, brackets can no longer
// be trusted, and the layout is all that tells its remains from the next record.
type anchor struct {
	indent int
	// dense is set when the line goes on after the opening bracket, as it does with one value a line.
	dense bool
}

func (in *input) anchor() anchor {
	return anchor{indent: in.indent, dense: in.has(2) && !oneOf(in.buf[1], "\r\n")}
}

// resumes reports whether the next token could start another record.
func (a anchor) resumes(in *input) bool {
	return in.fresh && (in.indent <= a.indent || a.dense && in.buf[0] == '{')
}

// abandon reports a broken value and moves on to the next line that could start a record.
// It returns false, which is what the readers of values return to say that the structure around them is lost.
func (d *decoder) abandon(in *input, a anchor, err error) bool {
	// A value that a failed read cut short is not at fault. The failure itself is reported at the end.
	if !errors.Is(err, errCutShort) || in.has(1) || in.failure() == nil {
		d.problem(err)
	}
	for {
		if _, more := in.next(); !more || a.resumes(in) {
			return false
		}
		in.skipLine()
	}
}

// giveBack lets the lines that a broken value swallowed be read as records of their own.
func (f *frame) giveBack() {
	if f.restart > 0 {
		f.in.unread(f.text[f.restart:], f.restartLine)
	}
}
