package crash

import (
	"flag"
	"fmt"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/fsbackend/fault"
)

var (
	seed    = flag.Uint64("seed", 1, "the first seed")
	failAt  = flag.Int("fail-at", 0, "for TestReplay, the filesystem call that fails; 0 is none")
	full    = flag.Bool("disk-full", false, "for TestReplay, fill the disk at that call")
	crashes = flag.Int("crashes", 0, "for TestSoak, how many crashes to recover from")
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(1000) // thousands of short-lived servers, and next to nothing that lasts
	m.Run()
}

func newTally() *tally { return &tally{calls: map[string]int{}} }

// mustRun returns the number of filesystem calls made.
func mustRun(t *testing.T, p plan, tally *tally) int {
	t.Helper()
	w := newWorld(p, tally)
	if err := w.run(); err != nil {
		t.Fatalf("%v\nreplay: go test ./conformance/crash -run TestReplay -seed %d -fail-at %d -disk-full=%t", err, p.seed, p.failAt, p.diskFull)
	}
	return w.injector.Calls()
}

// failEach fails calls in turn, from first on, once with an error and once with a full disk.
func failEach(t *testing.T, seed uint64, first, last, stride int, tally *tally) {
	t.Helper()
	for call := first; call <= last; call += stride {
		mustRun(t, plan{seed: seed, failAt: call}, tally)
		mustRun(t, plan{seed: seed, failAt: call, diskFull: true}, tally)
		tally.failures += 2
	}
}

func TestCrashAtEveryCall(t *testing.T) {
	t.Parallel()
	tally := newTally()
	for s := range uint64(6) {
		mustRun(t, plan{seed: *seed + s}, tally)
	}
	t.Logf("%d crashes, %d torn tails", tally.crashes, tally.tornTails)
	for _, call := range []string{
		"write log", "preallocate log", "syncfile log", "rename log", "truncate log", "syncdir version-2",
		"write snapshot", "syncfile snapshot", "rename snapshot", "rename state", "read log", "read snapshot",
	} {
		if tally.calls[call] == 0 {
			t.Errorf("no crash came before %q", call)
		}
	}
	if tally.calls["purge log"] == 0 || tally.calls["purge snapshot"] == 0 || tally.tornTails == 0 {
		t.Errorf("the runs reached too little: %+v", tally)
	}
}

func TestErrorAtEveryCall(t *testing.T) {
	t.Parallel()
	tally := newTally()
	for i, stride := range []int{1, 11, 11} { // every call of one seed, and some with each other compression
		s := *seed + uint64(i)
		failEach(t, s, 1, newWorld(plan{seed: s}, tally).countCalls(), stride, tally)
	}
	t.Logf("%d failures, %d of which stopped a running server; %d crashes", tally.failures, tally.stops, tally.crashes)
	if tally.stops == 0 {
		t.Error("no failure stopped the server")
	}
}

// countCalls runs without trying crashes, by planning a failure that never comes.
func (w *world) countCalls() int {
	w.plan.failAt = 1 << 30
	_ = w.run() // the runs that follow report it
	return w.injector.Calls()
}

func TestRemovedSyncIsCaught(t *testing.T) {
	t.Parallel()
	syncOf := func(prefix string) func(_, _ fault.Call) bool {
		return func(call, _ fault.Call) bool {
			return call.Kind == fault.SyncFile && strings.HasPrefix(filepath.Base(call.Path), prefix)
		}
	}
	for name, skip := range map[string]func(call, earlier fault.Call) bool{
		"a log's first batch": syncOf("paddock.log"),
		"a snapshot":          syncOf("paddock.snapshot"),
		"the side file":       syncOf("paddock.state"),
		"a later batch": func(call, earlier fault.Call) bool {
			return syncOf("log.")(call, earlier) && earlier.Kind != fault.Open
		},
		"a recovered log": func(call, earlier fault.Call) bool {
			return syncOf("log.")(call, earlier) && earlier.Kind == fault.Open
		},
		"the directory of a new log": func(call, earlier fault.Call) bool {
			return call.Kind == fault.SyncDir && strings.HasPrefix(filepath.Base(earlier.NewPath), "log.")
		},
		"the directory of the side file": func(call, earlier fault.Call) bool {
			return call.Kind == fault.SyncDir && filepath.Base(earlier.NewPath) == "paddock.state"
		},
		"the directories above": func(call, _ fault.Call) bool {
			return call.Kind == fault.SyncDir && filepath.Base(call.Path) != "version-2"
		},
	} {
		t.Run(name, func(t *testing.T) {
			for s := range uint64(6) {
				if err := newWorld(plan{seed: s + 1, skip: skip}, newTally()).run(); err != nil {
					t.Logf("seed %d: %v", s+1, err)
					return
				}
			}
			t.Error("nothing went wrong without that sync")
		})
	}
}

func TestSeedDecidesTheRun(t *testing.T) {
	t.Parallel()
	outcome := func(seed uint64) string {
		w := newWorld(plan{seed: seed}, newTally())
		return fmt.Sprint(w.countCalls(), w.trace, w.seen, w.history.last().nodes)
	}
	if first := outcome(*seed); first != outcome(*seed) || first == outcome(*seed+1) {
		t.Error("the same seed must give the same calls and tree, and another seed others")
	}
}

func TestReplay(t *testing.T) {
	if !isSet("seed") {
		t.Skip("a failure prints the flags for this test")
	}
	mustRun(t, plan{seed: *seed, failAt: *failAt, diskFull: *full}, newTally())
}

func isSet(name string) (set bool) {
	flag.Visit(func(f *flag.Flag) { set = set || f.Name == name })
	return set
}

func TestSoak(t *testing.T) {
	if *crashes == 0 {
		t.Skip("run it with make soak")
	}
	const stride = 10 // a share of each seed's failures, and so more seeds
	tally, s := newTally(), *seed
	for ; tally.crashes < *crashes; s++ {
		failEach(t, s, 1+int(s%stride), mustRun(t, plan{seed: s}, tally), stride, tally)
	}
	t.Logf("seeds %d to %d: %d crashes, %d with a torn tail, and %d failed calls", *seed, s-1, tally.crashes, tally.tornTails, tally.failures)
}
