package event

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"cloudjanitor/shared/text"
)

const (
	chunk = 32 << 10
	mark  = "\ufeff"
)

// input is a buffered reader that knows its place in the line, and can take back what was read.
type input struct {
	r          io.Reader
	store, buf []byte // buf is what has not been taken yet
	err        error

	line, indent int
	atLineStart  bool // only blanks have been taken from this line

	// sinceRecord counts the bytes read since the last whole record.
	sinceRecord, limit int
	// spare saves allocating a buffer for each record.
	spare []byte
}

func newInput(r io.Reader, size, limit int) *input {
	return &input{r: r, store: make([]byte, size+len(mark)), line: 1, atLineStart: true, limit: limit}
}

// failure is the reason why the input ended before its time.
func (in *input) failure() error {
	if errors.Is(in.err, io.EOF) {
		return nil
	}
	return in.err
}

// has reports whether n bytes are there to look at. It is only asked for a few.
func (in *input) has(n int) bool {
	for len(in.buf) < n && in.err == nil {
		if in.sinceRecord-len(in.buf) > in.limit {
			in.err = fmt.Errorf("a record, or the gap before it, is larger than the limit of %s", text.Size(int64(in.limit)))
			break
		}
		old := copy(in.store, in.buf)
		var read int
		read, in.err = in.r.Read(in.store[old:])
		in.buf = in.store[:old+read]
		in.sinceRecord += read
	}
	return len(in.buf) >= n
}

func (in *input) at(prefix string) bool {
	return in.has(len(prefix)) && string(in.buf[:len(prefix)]) == prefix
}

// take must not be given a line break. The result is valid until the next look ahead.
func (in *input) take(n int) []byte {
	taken := in.buf[:n]
	in.buf, in.atLineStart = in.buf[n:], false
	return taken
}

// blanks moves to the next token, and appends the white space on the way to out. It drops comment lines,
// and the byte-order marks that joining files leaves in the middle.
func (in *input) blanks(out []byte) []byte {
	for in.has(1) {
		switch c := in.buf[0]; {
		case c == '\n':
			in.line, in.indent, in.atLineStart = in.line+1, 0, true
			out, in.buf = append(out, c), in.buf[1:]
		case c == ' ' || c == '\t' || c == '\r':
			if in.atLineStart {
				in.indent++
			}
			out, in.buf = append(out, c), in.buf[1:]
		case in.atLineStart && (c == '#' || c == '/' && in.at("//")):
			in.skipLine()
		case c == mark[0] && in.at(mark):
			in.buf = in.buf[len(mark):]
		default:
			return out
		}
	}
	return out
}

// next moves to the next token and shows its first byte.
func (in *input) next() (byte, bool) {
	in.spare = in.blanks(in.spare[:0])
	if !in.has(1) {
		return 0, false
	}
	return in.buf[0], true
}

// skipLine stops before the line break.
func (in *input) skipLine() {
	for in.has(1) {
		if end := bytes.IndexByte(in.buf, '\n'); end >= 0 {
			in.take(end)
			return
		}
		in.take(len(in.buf))
	}
}

// unread puts back text that begins at the start of the given line.
func (in *input) unread(taken []byte, line int) {
	in.buf = append(bytes.Clone(taken), in.buf...)
	in.line, in.indent, in.atLineStart = line, 0, true
}
