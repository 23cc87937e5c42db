package event

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func randomWork(r *rand.Rand) Work {
	words := func() string { return strings.Repeat([]string{"a", "é", "<", `"`, "\n"}[r.IntN(5)], r.IntN(40)) }
	w := Work{Hop: r.IntN(12), Depth: r.IntN(12)}
	for range r.IntN(30) {
		s := []Signal{
			awsSignal(Gone), launched(), azureSignal(Changed, scaleSet), failedWrite(Cause{"A", words()}),
			{Cloud: AWS, Kind: Sweep, Account: account, Region: region}, {Cloud: Azure, Kind: Sweep, Account: subscription},
		}[r.IntN(6)]
		if !s.Time.IsZero() {
			s.Time = s.Time.Add(time.Duration(r.Int64N(int64(time.Hour))))
		}
		w.Signals = append(w.Signals, s)
	}
	for i := range 1 + r.IntN(30) {
		place := []string{"aws/" + account + "/" + region, "azure/" + subscription}[r.IntN(2)]
		w.Refs = append(w.Refs, Ref{Rule: "dead-targets", Place: place, Resource: fmt.Sprint("r", i), Item: words(), Owner: instance})
	}
	return w
}

func TestEncodedWorkComesBackWholeInFullMessages(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		want, limit := randomWork(r), 900+r.IntN(4000)
		messages, err := Encode(want, limit)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		got := DecodeBytes(bytes.Join(messages, []byte("\n")))
		if changes := diff(want, got.Work); changes != "" || got.Err() != nil {
			t.Fatalf("seed %d: %v\n%s", seed, got.Err(), changes)
		}
		for i, m := range messages {
			part := DecodeBytes(m).Work
			if len(m) > limit || part.Hop != want.Hop || part.Depth != want.Depth {
				t.Fatalf("seed %d, limit %d: %s", seed, limit, m)
			}
			if i == len(messages)-1 {
				break
			}
			if next := DecodeBytes(messages[i+1]); len(next.Signals) > 0 {
				part.Signals = append(part.Signals, next.Signals[0])
			} else {
				part.Refs = append(part.Refs, next.Refs[0])
			}
			if fuller, _ := Encode(part, math.MaxInt); len(fuller[0]) <= limit {
				t.Fatalf("seed %d: message %d had room for the next item", seed, i)
			}
		}
	}
}

func TestAnItemFitsToTheByteOrIsAnError(t *testing.T) {
	const want = `{"janitor":1,"signals":[{"cloud":"aws","kind":"sweep"}],"hop":2,"depth":3}`
	w := Work{Signals: []Signal{{Cloud: AWS, Kind: Sweep}}, Hop: 2, Depth: 3}
	if got, err := Encode(w, len(want)); err != nil || len(got) != 1 || string(got[0]) != want {
		t.Errorf("got %q, %v", got, err)
	}
	if got, err := Encode(w, len(want)-1); got != nil || err == nil {
		t.Errorf("one byte short: got %q, %v", got, err)
	}
}

func TestNoWorkGivesNoMessage(t *testing.T) {
	if got, err := Encode(Work{Hop: 1}, 1000); len(got) != 0 || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestHopAndDepthAreTheHighestSeen(t *testing.T) {
	if d := decodeText(`{"janitor":1,"hop":5,"depth":1}{"janitor":1,"hop":2,"depth":7}{"janitor":1}`); d.Hop != 5 || d.Depth != 7 {
		t.Errorf("got %+v", d)
	}
}

func TestAMessageThatCannotBeTrustedIsRefusedWhole(t *testing.T) {
	for old, c := range map[string]struct{ new, words string }{
		`"janitor":1`: {`"janitor":27`, "version 27"},
		`"hop":1`:     {`"hop":-1`, "out of range"},
		`"depth":1`:   {`"depth":9223372036854775807`, "out of range"},
	} {
		wantProblem(t, decodeText(sample(t, "aws-janitor-follow-up", old, c.new)), 0, c.words)
	}
}

func TestQueuedSignalsAreCheckedLikeAnyOther(t *testing.T) {
	const aws = `"cloud":"aws","account":"` + account + `","region":"` + region + `","resource":"` + instance + `"`
	const azure = `"cloud":"azure","resource":"` + vm + `"`
	for signal, words := range map[string]string{
		`"cloud":"gcp","kind":"sweep"`:                                                          "unknown cloud",
		`"cloud":"aws","kind":"sweep","region":"x"`:                                             "malformed region",
		`"cloud":"azure","kind":"sweep","account":"/"`:                                          "malformed subscription",
		`"cloud":"aws","kind":"gone","resource":"` + instance + `"`:                             "account is missing",
		aws + `,"kind":"sweep"`:                                                                 "names no resource",
		aws + `,"kind":"changed"`:                                                               "unknown kind",
		aws + `,"kind":"gone","launch":{}`:                                                      "has a launch",
		aws + `,"kind":"appeared","launch":{"holdings":[{"vpc":"vpc-1","prefix":"0.0.0.0/0"}]}`: "holding",
		aws + `,"kind":"appeared","launch":{"holdings":[{"prefix":"10.0.0.1/32"}]}`:             "VPC ID is missing",
		azure + `,"kind":"leaving"`:                                                             "unknown kind",
		azure + `,"kind":"gone","account":"other"`:                                              "not in subscription",
		azure + `,"kind":"failed"`:                                                              "has a failure",
		azure + `,"kind":"failed","failure":{"operation":"x"}`:                                  "no compute or network write",
		`"cloud":"azure","kind":"gone","resource":"` + providers + `Microsoft.Sql/servers/a"`:   "no scale set",
	} {
		d := decodeText(`{"janitor":1,"signals":[{` + signal + `},{` + aws + `,"kind":"gone"}]}`)
		wantProblem(t, d, 1, words)
		wantProblem(t, d, 1, "line 1, signals[0]: ")
	}
}

func TestARefNeedsARuleAResourceAndASoundPlace(t *testing.T) {
	for _, ref := range []Ref{
		{Place: "azure/s", Resource: "r"},
		{Place: "azure/s", Rule: "r"},
		{Place: "azure/s/x", Rule: "r", Resource: "r"},
		{Place: "aws/" + account + "/example.com", Rule: "r", Resource: "r"},
		{Place: "azure/s", Rule: "r", Resource: strings.Repeat("r", maxID+1)},
	} {
		messages, _ := Encode(Work{Refs: []Ref{ref}}, 1<<20)
		if d := DecodeBytes(messages[0]); len(d.Refs) != 0 || len(d.Problems) != 1 || d.Problems[0].Position != "line 1, refs[0]" {
			t.Errorf("%.100v: %.200v", ref, d.Err())
		}
	}
}
