package text

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
)

// NewReader gives the text of r as UTF-8 without a byte-order mark, whether it was gzipped or saved as UTF-16.
// Reading past limit bytes of that text is an error, so that a small archive cannot fill the memory.
func NewReader(r io.Reader, limit int64) (io.Reader, error) {
	in, head, err := peek(r)
	if err != nil {
		return nil, err
	}
	if isGzip(head) {
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return nil, gzipError(err)
		}
		if in, head, err = peek(gzipReader{unzipped}); err != nil {
			return nil, err
		}
	}
	if err := refuseFormat(head); err != nil {
		return nil, err
	}
	if in, head, err = peek(toUTF8(in, head)); err != nil {
		return nil, err
	}
	if isBinary(head) {
		return nil, errors.New("this is binary data, not text")
	}
	return &limitedReader{r: in, limit: limit, left: limit}, nil
}

// ReadAll reads the whole of NewReader. After an error it gives no text, since a part could pass for the whole.
func ReadAll(r io.Reader, limit int64) ([]byte, error) {
	in, err := NewReader(r, limit)
	if err != nil {
		return nil, err
	}
	all, err := io.ReadAll(in)
	if err != nil {
		return nil, err
	}
	return all, nil
}

// peek shows the start of r. The head is valid until the next read.
func peek(r io.Reader) (*bufio.Reader, []byte, error) {
	const size = 512
	in := bufio.NewReaderSize(r, size)
	head, err := in.Peek(size)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, nil, err
	}
	return in, head, nil
}

// gzipReader rewords errors: a bare "unexpected EOF" would be blamed on the text inside.
type gzipReader struct{ r io.Reader }

func (g gzipReader) Read(p []byte) (int, error) {
	n, err := g.r.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = gzipError(err)
	}
	return n, err
}

func gzipError(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the gzip data is cut short")
	}
	return fmt.Errorf("the gzip data cannot be read: %w", err)
}

// limitedReader differs from io.LimitedReader in that the limit is an error and not a quiet end.
type limitedReader struct {
	r           io.Reader
	limit, left int64
}

func (l *limitedReader) Read(p []byte) (int, error) {
	if l.left >= 0 {
		if int64(len(p)) > l.left {
			// One byte more tells text of exactly the limit from longer text.
			p = p[:l.left+1]
		}
		n, err := l.r.Read(p)
		if l.left -= int64(n); l.left >= 0 {
			return n, err
		}
		return n - 1, l.tooLarge()
	}
	return 0, l.tooLarge()
}

func (l *limitedReader) tooLarge() error {
	return fmt.Errorf("the text is larger than the limit of %s", Size(l.limit))
}

// Size gives "16 MiB" for a round number of bytes, and the exact count otherwise.
func Size(bytes int64) string {
	for i, unit := range []string{"GiB", "MiB", "KiB"} {
		if one := int64(1) << (30 - 10*i); bytes > 0 && bytes%one == 0 {
			return fmt.Sprintf("%d %s", bytes/one, unit)
		}
	}
	return fmt.Sprintf("%d bytes", bytes)
}
