package event

import (
	"encoding/base64"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
)

func b64(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }

func TestEveryFileFormGivesTheSameSignals(t *testing.T) {
	a, b := sample(t, "aws-eventbridge-terminated"), sample(t, "azure-cloudevent")
	pretty := indented("[" + a + "," + b + "]")
	powershell, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(pretty, "\n", "\r\n"))
	for name, file := range map[string]string{
		"array":             pretty,
		"unindented":        strings.ReplaceAll(pretty, "  ", ""),
		"trailing comma":    "[" + a + "," + b + ",]",
		"arrays in arrays":  "[[" + a + "],[],[[" + b + "]]]",
		"lines":             "\n" + a + "\r\n\r\n" + b + "\r\n",
		"run together":      a + b,
		"pretty in a row":   indented(a) + "\n" + indented(b),
		"joined with marks": "\ufeff" + a + "\n\ufeff" + b,
		"comments":          "# saved\n" + strings.ReplaceAll(pretty, "\n", "\n  // a \"[note\n") + "\n#",
		"PowerShell":        powershell,
		"gzip":              string(gzipped(strings.NewReader(pretty))),
		"base64 lines":      b64(a) + "\n" + b64("\ufeff"+b),
		"base64 twice":      b64(b64(pretty)),
		"quoted":            quoted(quoted(b64(quoted(a + "\n" + b)))),
		"pages":             `{"nextLink":"x","value":[` + a + `]}{"value":[` + b + `],"nextLink":null}`,
		"clouds mixed": `{"Records":[{"eventSource":"aws:sqs","body":` +
			quoted(`{"Data":{"x":`+quoted(pretty)+`},"Metadata":{}}`) + `}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			wantSignals(t, DecodeBytes([]byte(file)), awsSignal(Gone), azureSignal(Gone, scaleSet))
			wantSignals(t, Decode(iotest.OneByteReader(strings.NewReader(file))), awsSignal(Gone), azureSignal(Gone, scaleSet))
		})
	}
}

func TestAnEmptyListIsNoProblem(t *testing.T) {
	for _, file := range []string{"[]", `{"Records": []}`, `{"records":[ ]}`, `{"Events":[],"NextToken":"x"}`,
		`{"value":[]}`, `{"janitor":1}`} {
		if d := decodeText(file); d.Err() != nil || d.Ignored+len(d.Signals) != 0 {
			t.Errorf("%s: %+v", file, d)
		}
	}
}

func TestWhatIsNoEventIsOneProblem(t *testing.T) {
	for file, words := range map[string]string{
		"":                   "empty",
		" \n# nothing\n":     "empty",
		`""`:                 "line 1: the payload is empty",
		"not JSON at all":    `line 1: expected an event in JSON, found "not"`,
		"null":               `found "null"`,
		`{"hello": "world"}`: `its members are "hello"`,
		"\n\n{}":             "line 3: not an event",
		"}":                  "unexpected '}'",
		`{"Records": 1}`:     "not an event",
		`{"Records": [] x}`:  "bad JSON",
		"PK\x03\x04":         `expected an event in JSON, found "PK`,
	} {
		wantProblem(t, decodeText(file), 0, words)
	}
}

func TestABadRecordIsNamedAndCostsOnlyItself(t *testing.T) {
	good := sample(t, "aws-eventbridge-terminated")
	pretty := indented(good)
	for _, c := range []struct{ name, file, words string }{
		{"unknown line", "G\n{\"hello\":1}\nG", "line 2: not an event"},
		{"prose line", "G\nsome words\n  G", "line 2: expected an event"},
		{"number in an array", "[G,42,G]", "line 1, [1]: expected an event"},
		{"bad literal", `{"Records":[G,{"a":tru},G]}`, "line 1, Records[1]: bad JSON"},
		{"cut element", "{\"Records\":[\nG,\n{\"a\":\"b\nG\n]}", "line 3, Records[1]: the JSON is cut short"},
		{"wrong bracket", "[\n  G,\n  {\n    \"a\": [\n  },\n  G\n]", "line 3, [1]: the JSON has an unexpected '}'"},
		{"missing comma", "[\nG\nG\n]", "line 1: the list lacks a comma"},
		{"commas between lines", "G,\nG,", "line 1: the JSON has an unexpected ','"},
		{"cut file", `{"Records":[G,G,{"a`, "line 1, Records[2]: the JSON is cut short"},
		{"cut pretty value", pretty[:len(pretty)/2] + "\n" + pretty + "\n" + pretty, "line 1: "},
		{"deep line", "G\n" + strings.Repeat(`{"a":`, 999) + "\nG", "line 2: the JSON is nested deeper"},
		{"bad body", "G\n" + `{"Records":[{"eventSource":"aws:sqs","body":"\n\noops"},G]}`, "line 2, Records[0].body: expected"},
		{"lines after a comment", "{\"a\":\n# note\nG\nG", "line 1: the JSON is cut short"},
	} {
		t.Run(c.name, func(t *testing.T) { wantProblem(t, decodeText(strings.ReplaceAll(c.file, "G", good)), 2, c.words) })
	}
}

func TestALineCutAnywhereLosesNoOtherLine(t *testing.T) {
	good, later := sample(t, "aws-eventbridge-terminated"), sample(t, "aws-eventbridge-shutting-down")
	for _, name := range []string{"aws-eventbridge-run-instances", "aws-sqs-receive-message", "azure-eventgrid-vm-written"} {
		line := sample(t, name)
		for cut := 1; cut < len(line); cut++ {
			for _, before := range []int{0, 1} {
				for _, after := range []int{0, 1, 3} {
					d := decodeText(strings.Repeat(good+"\n", before) + line[:cut] + strings.Repeat("\r\n"+later, after))
					kept := 0
					for _, s := range d.Signals {
						if s.Kind == Leaving {
							kept++
						}
					}
					if kept != after || len(d.Signals) < before+after || len(d.Problems) != 1 ||
						!strings.HasPrefix(d.Problems[0].Position, []string{"line 1", "line 2"}[before]) {
						t.Fatalf("%s cut at %d, %d lines before and %d after: kept %d, %v", name, cut, before, after, kept, d.Err())
					}
				}
			}
		}
	}
}

func TestLinesAreStillCountedRightAfterABreak(t *testing.T) {
	d := decodeText("{\"a\":\n\n{}\n{}\n# note\n{}")
	var got []string
	for _, p := range d.Problems {
		got = append(got, p.Position)
	}
	if changes := diff([]string{"line 1", "line 3", "line 4", "line 6"}, got); changes != "" {
		t.Error(changes)
	}
}

func TestAFailedReadKeepsWhatCameBeforeAndIsReportedOnce(t *testing.T) {
	broken := errors.New("connection reset")
	good := sample(t, "aws-eventbridge-terminated")
	d := Decode(io.MultiReader(strings.NewReader("["+good+","+good+","+good[:50]), iotest.ErrReader(broken)))
	wantProblem(t, d, 2, "connection reset")
	if !errors.Is(d.Err(), broken) {
		t.Errorf("%v does not wrap the reader's error", d.Err())
	}
}
