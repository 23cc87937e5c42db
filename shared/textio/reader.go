// Package textio reads text as people save it, and writes JSON that is safe to show.
package textio

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"

	"cloudjanitor/shared/text"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader gives the text of r as UTF-8 without a byte-order mark, whether it was gzipped or saved as UTF-16 with one.
// Reading past limit bytes of that text is an error, so that a small archive cannot fill the memory.
func NewReader(r io.Reader, limit int64) (io.Reader, error) {
	in := bufio.NewReader(r)
	head, err := in.Peek(2)
	if bytes.Equal(head, []byte("\x1f\x8b")) {
		unzipped, gzipErr := gzip.NewReader(in)
		if gzipErr != nil {
			return nil, reword(gzipErr)
		}
		in = bufio.NewReader(unzipped)
		head, err = in.Peek(2)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, reword(err)
	}
	if bytes.Contains(head, []byte{0}) {
		return nil, errors.New("this is not text, or is UTF-16 without a byte-order mark; save it as UTF-8")
	}
	decoded := transform.NewReader(in, unicode.BOMOverride(transform.Nop))
	return rewording{http.MaxBytesReader(nil, io.NopCloser(decoded), limit)}, nil
}

// ReadAll reads the whole of NewReader. After an error it gives no text, since a part could pass for the whole.
func ReadAll(r io.Reader, limit int64) (all []byte, err error) {
	if r, err = NewReader(r, limit); err == nil {
		all, err = io.ReadAll(r)
	}
	if err != nil {
		return nil, err
	}
	return all, nil
}

type rewording struct{ io.Reader }

func (r rewording) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	return n, reword(err)
}

// reword keeps a bare "unexpected EOF" from being blamed on the text inside an archive.
func reword(err error) error {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fmt.Errorf("the text is larger than the limit of %s", text.Size(tooLarge.Limit))
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the gzip data is cut short")
	}
	return err
}
