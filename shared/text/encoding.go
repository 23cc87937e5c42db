package text

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

func starts(head []byte, magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }

func isGzip(head []byte) bool { return starts(head, "\x1f\x8b") }

// refuseFormat names the formats that people hand over by mistake, so that they know what to do about it.
func refuseFormat(head []byte) error {
	if isUTF32(head) {
		return errors.New("this is UTF-32 text: save it as UTF-8 or UTF-16")
	}
	for _, format := range []struct{ magic, name string }{
		{"PK\x03\x04", "a zip archive"},
		{"PK\x05\x06", "a zip archive"},
		{"\x1f\x8b", "gzip data inside gzip data"},
		{"\x28\xb5\x2f\xfd", "zstd data"},
		{"\xfd7zXZ\x00", "xz data"},
	} {
		if starts(head, format.magic) {
			return fmt.Errorf("this is %s: unpack it first", format.name)
		}
	}
	const tarMagicAt = 257
	if len(head) > tarMagicAt && head[tarMagicAt-1] == 0 && starts(head[tarMagicAt:], "ustar") {
		return errors.New("this is a tar archive: unpack it first")
	}
	return nil
}

func isUTF32(head []byte) bool {
	if len(head) < 4 {
		return false
	}
	return starts(head, "\xff\xfe\x00\x00") || starts(head, "\x00\x00\xfe\xff") ||
		isPlain(head[0]) && starts(head[1:], "\x00\x00\x00") || starts(head, "\x00\x00\x00") && isPlain(head[3])
}

// toUTF8 tells UTF-16 without a mark by its first character: JSON and YAML start in ASCII, so one of its bytes is zero.
func toUTF8(in *bufio.Reader, head []byte) io.Reader {
	var order unicode.Endianness
	switch {
	case starts(head, "\xef\xbb\xbf"):
		_, _ = in.Discard(3) // It cannot fail: the bytes are in the buffer.
		return in
	case starts(head, "\xff\xfe"), len(head) >= 2 && isPlain(head[0]) && head[1] == 0:
		order = unicode.LittleEndian
	case starts(head, "\xfe\xff"), len(head) >= 2 && head[0] == 0 && isPlain(head[1]):
		order = unicode.BigEndian
	default:
		return in
	}
	return transform.NewReader(in, unicode.UTF16(order, unicode.UseBOM).NewDecoder())
}

func isPlain(b byte) bool { return b < 0x7f && !isControl(b) }

func isControl(b byte) bool { return b < ' ' && b != '\t' && b != '\n' && b != '\r' }

// isBinary lets a stray control character pass, so that one damaged record does not cost the whole file.
// About one random byte in nine is a control character.
func isBinary(head []byte) bool {
	controls := 0
	for _, b := range head {
		if isControl(b) {
			controls++
		}
	}
	return controls*20 > len(head)
}
