package ensemble

import (
	"flag"
	"maps"
	"runtime/debug"
	"slices"
	"testing"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seeds     = flag.Uint64("seeds", 0, "for TestSoak, how many seeds to run")
	narrate   = flag.Bool("narrate", false, "print all that happens")
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(1000) // many short-lived servers, and next to nothing that lasts
	m.Run()
}

func runSeeds(t *testing.T, count uint64) tally {
	t.Helper()
	reached := tally{}
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		if err := simulate(t, seed, reached, randomRun(seed)); err != nil {
			t.Errorf("seed %d: %v\nreplay: go test ./conformance/ensemble -v -run TestSoak -seed %d -seeds 1 -narrate", seed, err, seed)
		}
	}
	return reached
}

// runStory runs a story with several seeds.
func runStory(t *testing.T, seeds uint64, story func(*world)) {
	t.Helper()
	for seed := *firstSeed; seed < *firstSeed+seeds; seed++ {
		if err := simulate(t, seed, tally{}, story); err != nil {
			t.Fatalf("%v\nreplay: go test ./conformance/ensemble -v -run '^%s$' -seed %d -narrate", err, t.Name(), seed)
		}
	}
}

func TestRandomRuns(t *testing.T) {
	reached := runSeeds(t, 12*uint64(len(stories)))
	for _, what := range []string{
		"a write took effect", "a watch fired", "resumed a session", "told of an expiry", "checked a directory",
		"isolate", "one-way partition", "bad network", "break a link", "pause", "power cut", "fault in a disk call", "failed", "wipe", "stop",
		"reconfig", "edited the files", "cut a log", readLogs, installed, "checked a vote", "a lock was lost", "a write outlasted a leader", "hung disk", tookOverVote,
	} {
		if reached[what] == 0 {
			t.Errorf("no run reached %q", what)
		}
	}
}

func TestSeedDecidesTheRun(t *testing.T) {
	traceOf := func(seed uint64) (trace uint32) {
		if err := simulate(t, seed, tally{}, func(w *world) { randomRun(seed)(w); trace = w.trace }); err != nil {
			t.Fatal(err)
		}
		return trace
	}
	for seed := range uint64(len(stories)) {
		if first := traceOf(seed); first != traceOf(seed) || first == 0 {
			t.Errorf("seed %d gave different messages the second time", seed)
		}
	}
}

func TestSoak(t *testing.T) {
	if *seeds == 0 {
		t.Skip("run it with make soak")
	}
	reached := runSeeds(t, *seeds)
	for _, what := range slices.Sorted(maps.Keys(reached)) {
		if !*narrate {
			t.Logf("%9d  %s", reached[what], what)
		}
	}
}
