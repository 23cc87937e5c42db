package statetest

import (
	"fmt"
	"slices"
	"strings"

	"cloudjanitor/shared/state"
)

func rangesIncludeFromAndExcludeTo(s subject) {
	a, b, b1, b2, c := record("a", ""), record("b", ""), record("b/1", ""), record("b/2", ""), record("c", "")
	s.put(c, b2, a, b1, b)
	for _, neighbour := range []string{"ledge", "ledgeq", "ledgerb", "ledger/", "ledges"} {
		s.put(state.Record{Key: state.Key{Partition: neighbour, Name: "b"}})
	}
	s.holds(a, b, b1, b2, c)
	s.lists(state.Range{Partition: partition, From: "b"}, b, b1, b2, c)
	s.lists(state.Range{Partition: partition, To: "b/2"}, a, b, b1)
	s.lists(state.Range{Partition: partition, From: "b", To: "c"}, b, b1, b2)
	s.lists(state.Range{Partition: partition, From: "b", To: "b"})
	s.lists(state.Range{Partition: partition, From: "c", To: "a"})
	s.lists(state.Prefixed(partition, "b/"), b1, b2)
	s.lists(state.Prefixed(partition, ""), a, b, b1, b2, c)
	s.lists(state.Range{Partition: "unused"})
}

func aRangeCanBeReadInParts(s subject) {
	var want, got []state.Record
	for n := range 7 {
		want = append(want, record(fmt.Sprint("entry ", n), ""))
	}
	s.put(want...)
	for r, more := (state.Range{Partition: partition, Enough: 2}), true; more; {
		part, err := s.store.List(s.Context(), r)
		s.must(err)
		if got, more = append(got, part...), r.Filled(part); more {
			r.From = part[len(part)-1].Name + "\x00"
		}
	}
	if !slices.EqualFunc(got, want, same) {
		s.Fatalf("the parts had %q", keysOf(got))
	}
}

func oddKeysKeepIdentityAndOrder(s subject) {
	keysKeepIdentityAndOrder(s,
		"\x00", "a\x00", "a\x00b", "\t", "\r\n", " ", "a", "a ", "A", "Z", "\x7f", "\u0085", "-", ".", "..", "._", "/", "//", "0", "null",
		`\`, "#", "?", "%", "%2F", "+", "&", "!", "!21", "@", "^", "_", "`", "~", "{rowKey}", `"`, "'", "''", "o' or RowKey ne '",
		"é", "e\u0301", "日本", "\uffff", "😀", // The last two change places in UTF-16.
		"arn:aws:elasticloadbalancing:us-east-2:111122223333:targetgroup/web/73e2d6bc24d8a067|10.0.1.5:80",
		"/subscriptions/0000/resourcegroups/mc_rg_(prod)/providers/microsoft.network/loadbalancers/kubernetes",
	)
}

func longKeysKeepIdentityAndOrder(s subject) {
	names := []string{strings.Repeat("/", 900), strings.Repeat("😀", 225)}
	for _, length := range []int{439, 440, 512, 899} {
		for _, last := range []string{"", "/", "a", "b", "z"} {
			names = append(names, strings.Repeat("n", length)+last)
		}
	}
	keysKeepIdentityAndOrder(s, names...)
}

// keysKeepIdentityAndOrder uses each text as a name, as either bound, as a prefix and as a partition.
func keysKeepIdentityAndOrder(s subject, texts ...string) {
	slices.Sort(texts)
	var named, partitioned []state.Record
	for _, text := range texts {
		named = append(named, record(text, text))
		partitioned = append(partitioned, state.Record{Key: state.Key{Partition: text, Name: text}, Value: []byte(text)})
	}
	s.put(slices.Concat(named, partitioned)...)
	s.holds(named...)
	for i, text := range texts {
		s.lists(state.Range{Partition: partition, From: text}, named[i:]...)
		s.lists(state.Range{Partition: partition, To: text}, named[:i]...)
		s.lists(state.Prefixed(partition, text),
			slices.DeleteFunc(slices.Clone(named), func(r state.Record) bool { return !strings.HasPrefix(r.Name, text) })...)
		s.must(s.store.Swap(s.Context(), s.lists(state.Range{Partition: text}, partitioned[i])[0]))
	}
	s.must(s.store.Delete(s.Context(), keysOf(slices.Concat(named, partitioned))...))
	s.holds()
	if left := s.get(keysOf(partitioned)...); len(left) != 0 {
		s.Errorf("Delete left %d records", len(left))
	}
}

func thousandsOfRecordsAreReadWhole(s subject) {
	records := make([]state.Record, 2100)
	for i := range records {
		records[i] = record(fmt.Sprintf("machine/%04d", i), fmt.Sprint(i))
	}
	s.put(records...)
	s.lists(state.Range{Partition: partition}, records...)
	s.lists(state.Range{Partition: partition, From: records[50].Name, To: records[1500].Name}, records[50:1500]...)
	s.must(s.store.Delete(s.Context(), keysOf(records[250:])...))
	s.holds(records[:250]...)
}

func megabytesOfRecordsAreReadWhole(s subject) {
	records := make([]state.Record, 18)
	for i := range records {
		records[i] = noise(fmt.Sprintf("%02d", i), state.MaxValue)
	}
	s.put(records...)
	s.holds(records...)
}
