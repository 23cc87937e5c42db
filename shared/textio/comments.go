package textio

import (
	"io"

	"golang.org/x/text/transform"
)

// StripComments gives a copy of the JSON text in which whole-line # and // comments are spaces, so that line numbers
// and offsets in a later error still match the file. A JSON string cannot span lines, so none is touched.
func StripComments(json []byte) []byte {
	out := make([]byte, len(json))
	_, _, _ = new(commentBlanker).Transform(out, json, true) // it fails only for want of room or of input
	return out
}

// WithoutComments is StripComments for a text that is too large to hold.
func WithoutComments(json io.Reader) io.Reader { return transform.NewReader(json, new(commentBlanker)) }

// commentBlanker remembers what the current line has held so far.
type commentBlanker struct{ inText, inComment bool }

func (b *commentBlanker) Reset() { *b = commentBlanker{} }

func (b *commentBlanker) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for i, c := range src {
		switch {
		case i == len(dst):
			return i, i, transform.ErrShortDst
		case c == '\n':
			b.Reset()
		case b.inText || b.inComment || c == ' ' || c == '\t':
		case c == '/' && i+1 == len(src) && !atEOF:
			return i, i, transform.ErrShortSrc
		default:
			b.inComment = c == '#' || c == '/' && i+1 < len(src) && src[i+1] == '/'
			b.inText = !b.inComment
		}
		dst[i] = c
		if b.inComment && c != '\r' {
			dst[i] = ' '
		}
	}
	return len(src), len(src), nil
}
