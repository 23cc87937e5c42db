package kube

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"cloudjanitor/shared/text"
)

// The YAML library builds a tree of all that it is given, at some 400 bytes for each mark. So it is given the text in pieces.
const (
	// A piece that has reached one of these ends before the next item or document.
	pieceMarks = 20_000
	pieceSize  = 1 << 20
	// One that has reached one of these, having had no place to end, is refused.
	maxPieceMarks = 500_000
	maxPieceSize  = 16 << 20
)

// yamlPiece is a part of a text that parses alone. A cut in a wrong place, as inside quotes, leaves one that does not.
type yamlPiece struct {
	text []byte
	// linesBefore turns a line of the piece into a line of the file.
	linesBefore int
	// continued says that the next piece has the rest of this one's last document.
	continued bool
}

// cutYAML hands over pieces that end between documents, or between the items of a list laid out as kubectl does.
func cutYAML(r io.Reader, each func(yamlPiece) error) error {
	in, layout := bufio.NewReader(r), newYAMLLayout()
	var piece yamlPiece
	var line []byte
	for number, marks := 1, 0; ; number++ {
		var err error
		if line, err = readLine(in, line[:0]); err != nil {
			return err
		} else if len(line) == 0 {
			return each(piece)
		}
		if item, document := layout.starts(line); (item || document) && (marks >= pieceMarks || len(piece.text) >= pieceSize) {
			piece.continued = item
			if err := each(piece); err != nil {
				return err
			}
			piece, marks = yamlPiece{text: piece.text[:0], linesBefore: number - 1}, 0
			if item {
				piece.text = append(piece.text, "items:\n"...)
				piece.linesBefore--
			}
		}
		if marks += countMarks(line); marks > maxPieceMarks || len(piece.text)+len(line) > maxPieceSize {
			return fmt.Errorf("by line %d, more of it is in one piece than can be read as YAML (the limit is %d keys, "+
				"entries and comments, or %s), so it has to be JSON",
				number, maxPieceMarks, text.Size(maxPieceSize))
		}
		piece.text = append(piece.text, line...)
	}
}

// readLine gives nothing at the end of the text, and stops in a line that is too long for any piece.
func readLine(in *bufio.Reader, line []byte) ([]byte, error) {
	for len(line) <= maxPieceSize {
		part, err := in.ReadSlice('\n')
		line = append(line, part...)
		if err == nil || errors.Is(err, io.EOF) {
			break
		} else if !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
	}
	return line, nil
}

// countMarks counts the characters that can start a key, an entry or a comment. Each adds about two nodes to the tree at most.
func countMarks(line []byte) (marks int) {
	for i, c := range line {
		switch c {
		case ':', ',', '[', '{', '?', '#', '%':
			marks++
		case '-':
			// Within a name it is only a hyphen.
			if i+1 == len(line) || line[i+1] <= ' ' || line[i+1] > '~' {
				marks++
			}
		}
	}
	return marks
}

// yamlLayout follows a text by its lines, to find where it may be cut.
type yamlLayout struct {
	itemsKey, anchor *regexp.Regexp
	inItems          bool
	// indent is that of the items' dashes, or -1 before the first.
	indent int
	// whole is set once the rest of the document may refer to something before it.
	whole, afterDirective bool
}

func newYAMLLayout() *yamlLayout {
	return &yamlLayout{itemsKey: regexp.MustCompile(`(?i)^items:(\s+#.*)?\s*$`), anchor: regexp.MustCompile(`(^|[-:?,\[{]|!\S*)\s*&[\w-]`)}
}

// starts reports whether the text may be cut before the line, which then starts an item or a document.
func (l *yamlLayout) starts(line []byte) (item, document bool) {
	rest := bytes.TrimLeft(line, " ")
	indent := len(line) - len(rest)
	switch trimmed := bytes.TrimSpace(rest); {
	case len(trimmed) == 0 || trimmed[0] == '#':
		return false, false
	case startsWithWord(line, "---"):
		document = !l.afterDirective
		l.inItems, l.whole, l.afterDirective = false, l.afterDirective, false
	case line[0] == '%':
		l.inItems, l.afterDirective = false, true
	case l.inItems && startsWithWord(rest, "-") && (l.indent < 0 || indent == l.indent):
		item = l.indent >= 0 && !l.whole
		l.indent = indent
	case indent == 0:
		l.inItems, l.indent = l.itemsKey.Match(line), -1
	case l.indent < 0:
		l.inItems = false
	}
	l.whole = l.whole || bytes.IndexByte(line, '&') >= 0 && l.anchor.Match(line)
	return item, document
}

func startsWithWord(line []byte, word string) bool {
	rest, found := bytes.CutPrefix(line, []byte(word))
	return found && (len(rest) == 0 || strings.IndexByte(" \t\r\n", rest[0]) >= 0)
}
