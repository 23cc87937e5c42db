// Simulate plays N hostile histories, from SEED on, and prints the shrunk story of any that breaks a promise.
package main

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"cloudjanitor/shared/sim/hostile"
)

// storiesShown keeps a broken build from printing thousands.
const storiesShown = 3

type totals struct {
	sync.Mutex
	histories, races, taken, violations, failed int
	writes                                      map[string]int
}

func main() {
	stopEarly := flag.Bool("first", false, "stop at the first violation, and print it without its story")
	flag.Parse()
	n, badCount := strconv.ParseUint(flag.Arg(0), 10, 64)
	first, badSeed := strconv.ParseUint(append(flag.Args(), "1", "1")[1], 10, 64)
	if badCount != nil || badSeed != nil || n == 0 || flag.NArg() > 2 {
		fmt.Fprintln(os.Stderr, "usage: simulate.sh N [SEED], with whole numbers and N above 0")
		os.Exit(2)
	}
	// The live heap is tiny, and the SDKs make much garbage.
	debug.SetGCPercent(1600)
	t := totals{writes: map[string]int{}}
	var next atomic.Uint64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < n; i = next.Add(1) - 1 {
				if t.play(first+i, *stopEarly) && *stopEarly {
					next.Store(n)
				}
			}
		})
	}
	workers.Wait()

	writes := 0
	var kinds []string
	for _, kind := range slices.Sorted(maps.Keys(t.writes)) {
		writes, kinds = writes+t.writes[kind], append(kinds, fmt.Sprint(t.writes[kind], " ", kind))
	}
	fmt.Println("writes:", strings.Join(kinds, ", "))
	fmt.Printf("%d writes met a change that came after the last read that could show it; in %d of them an address was taken\n", t.races, t.taken)
	fmt.Printf("%d histories, %d writes, %d violations\n", t.histories, writes, t.violations)
	if t.violations > 0 {
		os.Exit(1)
	}
}

func (t *totals) play(seed uint64, brief bool) (failed bool) {
	history := hostile.Generate(seed)
	result := hostile.Play(history)
	t.Lock()
	defer t.Unlock()
	t.histories, t.races, t.taken, t.violations = t.histories+1, t.races+result.Races, t.taken+result.Taken, t.violations+len(result.Violations)
	for kind, count := range result.Writes {
		t.writes[kind] += count
	}
	if len(result.Violations) == 0 {
		return false
	}
	fmt.Printf("seed %d: %s\n", seed, result.Violations[0])
	if t.failed++; !brief && t.failed <= storiesShown {
		fmt.Printf("  %s\n\n", strings.Join(hostile.Play(hostile.Shrink(history)).Story, "\n  "))
	}
	return true
}
