// Simulate plays N hostile histories, from SEED on, and prints the shrunk story of any that breaks a promise.
package main

import (
	"cmp"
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

const (
	// storiesShown keeps a broken build from printing thousands.
	storiesShown = 3
	// enoughForAll is a number of histories in which every move, way in, fault and write must occur.
	enoughForAll = 1000
)

type totals struct {
	sync.Mutex
	histories, violations, failed int
	counts                        hostile.Counts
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
	t := totals{counts: hostile.Counts{}}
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

	t.printCounts()
	var missing []hostile.Count
	if t.histories >= enoughForAll {
		missing = t.counts.Missing()
	}
	for _, what := range missing {
		fmt.Printf("never occurred, among the %s: %s\n", what.Group, what.Name)
	}
	fmt.Printf("%d histories, %d writes, %d violations\n", t.histories, t.counts.Total(hostile.Write), t.violations)
	if t.violations+len(missing) > 0 {
		os.Exit(1)
	}
}

func (t *totals) printCounts() {
	all := slices.SortedFunc(maps.Keys(t.counts), func(a, b hostile.Count) int { return cmp.Compare(a.Name, b.Name) })
	for _, group := range hostile.Groups() {
		fmt.Printf("%s: %d\n", group, t.counts.Total(group))
		for _, what := range all {
			if what.Group == group {
				fmt.Printf("%9d  %s\n", t.counts[what], what.Name)
			}
		}
	}
}

func (t *totals) play(seed uint64, brief bool) (failed bool) {
	history := hostile.Generate(seed)
	result := hostile.Play(history)
	t.Lock()
	defer t.Unlock()
	t.histories, t.violations = t.histories+1, t.violations+len(result.Violations)
	t.counts.Add(result.Counts)
	if len(result.Violations) == 0 {
		return false
	}
	fmt.Printf("seed %d: %s\n", seed, result.Violations[0])
	t.failed++
	if !brief && t.failed <= storiesShown {
		fmt.Printf("  %s\n\n", strings.Join(hostile.Play(hostile.Shrink(history)).Story, "\n  "))
	}
	return true
}
