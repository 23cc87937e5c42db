package handler

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"cloudjanitor/shared/engine"
)

func flood(n int) (findings []engine.Finding) {
	for i := range n {
		findings = append(findings, engine.Finding{
			ID: fmt.Sprintf("%012x", i), Rule: "dead-targets", Name: fmt.Sprint("grüppe\n", i), Resource: fmt.Sprint(i),
			Outcome: engine.Outcomes()[i%7],
			Reason:  "it is dead", Evidence: []string{strings.Repeat("évidence ", 500)},
		})
	}
	return findings
}

func TestALetterKeepsWithinWhatSNSAccepts(t *testing.T) {
	subject, body, err := letter(&engine.Engine{}, strings.Repeat("stack", 11), false, flood(2000))
	if err != nil || len(subject) >= 100 || strings.ContainsFunc(subject, func(r rune) bool { return r < ' ' || r > '~' }) {
		t.Errorf("subject: %q", subject)
	}
	if len(body) > 256<<10 || !strings.Contains(body, "2000 findings") {
		t.Errorf("the body has %d bytes, and starts %.200q", len(body), body)
	}
}

func TestAReplyKeepsWithinWhatLambdaAcceptsAndSaysWhenItIsCut(t *testing.T) {
	for n, cut := range map[int]bool{10: false, 2000: true} {
		body, err := reply(engine.Report{Findings: flood(n)})
		var r engine.Report
		if err == nil {
			err = json.Unmarshal(body, &r)
		}
		if err != nil || len(body) > 6<<20 || len(r.Findings) == 0 || (len(r.Findings) < n) != cut || (len(r.Notes) > 0) != cut {
			t.Errorf("%d findings gave %d in %d bytes, with notes %q and error %v", n, len(r.Findings), len(body), r.Notes, err)
		}
	}
}
