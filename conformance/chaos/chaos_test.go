//go:build chaos && unix

package chaos

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/conformance/internal/launch"
)

var (
	duration  = flag.Duration("duration", 30*time.Minute, "how long new rounds begin")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first round")
)

const faultTime = 55 * time.Second

func TestMain(m *testing.M) { launch.Main(m) }

// TestPlantedLossIsFound puts every member back to a copy of its directory, which no ensemble can survive.
func TestPlantedLossIsFound(t *testing.T) {
	r := newRound(t, *firstSeed, 3)
	defer r.end()
	err := r.run(func() {
		r.stopAll()
		for _, m := range r.members {
			r.must(os.CopyFS(filepath.Join(m.config.DataDir, "copy"), os.DirFS(m.files())))
		}
		r.repair()
		r.awaitWrites()
		r.stopAll()
		for _, m := range r.members {
			r.must(os.RemoveAll(m.files()))
			r.must(os.Rename(filepath.Join(m.config.DataDir, "copy"), m.files()))
		}
	})
	if !errors.Is(err, errLostWrite) || !errors.Is(err, errNotLinearizable) {
		t.Errorf("the loss was judged as: %v", err)
	}
}

func TestChaos(t *testing.T) {
	total := map[string]int{}
	for seed, began := *firstSeed, time.Now(); time.Since(began) < *duration && !t.Failed(); seed++ {
		size := []int{5, 3}[seed%2]
		t.Run(fmt.Sprintf("seed %d, %d members", seed, size), func(t *testing.T) {
			r := newRound(t, seed, size)
			defer r.end()
			r.must(r.run(func() {
				for began := time.Now(); time.Since(began) < faultTime; {
					r.step()
				}
			}))
			t.Log(r.tally)
			for what, count := range r.tally {
				total[what] += count
			}
		})
	}
	for _, what := range slices.Sorted(maps.Keys(total)) {
		t.Logf("%8d  %s", total[what], what)
	}
}
