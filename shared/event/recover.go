package event

import "errors"

// anchor is how a value sits on its first line. When the value turns out to be broken, brackets can no longer
// be trusted, and the layout is all that tells its remains from the next record.
type anchor struct {
	indent int
	// oneLine is set when the line goes on after the opening bracket, as it does with one value a line.
	oneLine bool
}

func (in *input) anchor() anchor {
	return anchor{indent: in.indent, oneLine: in.has(2) && !oneOf(in.buf[1], "\r\n")}
}

// startsRecord reports whether the next token could start another record.
func (a anchor) startsRecord(in *input) bool {
	return in.atLineStart && (in.indent <= a.indent || a.oneLine && in.buf[0] == '{')
}

// skipBroken reports a broken value and moves on to the next line that could start a record.
// It returns false, which is what the readers of values return to say that the structure around them is lost.
func (d *decoder) skipBroken(in *input, a anchor, err error) bool {
	// A value that a failed read cut short is not at fault. The failure itself is reported at the end.
	if !errors.Is(err, errCutShort) || in.has(1) || in.failure() == nil {
		d.problem(err)
	}
	for {
		if _, more := in.next(); !more || a.startsRecord(in) {
			return false
		}
		in.skipLine()
	}
}

// unreadSwallowedLines lets the lines that a broken value swallowed be read as records of their own.
func (f *frame) unreadSwallowedLines() {
	if f.restart > 0 {
		f.in.unread(f.text[f.restart:], f.restartLine)
	}
}
