//go:build chaos && unix

package chaos

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/launch"
)

var previous = flag.String("previous", "", "the absolute path of the paddock `binary` of 0.1.0, for TestUpgrade")

// TestUpgrade follows the steps in CHANGELOG.md, under load.
func TestUpgrade(t *testing.T) {
	if *previous == "" {
		t.Skip("needs the binary of 0.1.0 in -previous")
	}
	for name, upgrade := range map[string]func(*round){"all at once": (*round).upgradeAtOnce, "one at a time": (*round).upgradeInTurn} {
		for _, size := range []int{3, 5} {
			t.Run(fmt.Sprintf("%s, %d members", name, size), func(t *testing.T) {
				r := newRound(t, *firstSeed, size)
				defer r.end()
				for _, m := range r.members {
					m.program = launch.PaddockAt(*previous)
				}
				r.must(r.run(func() { upgrade(r) }))
			})
		}
	}
}

func (r *round) upgradeAtOnce() {
	r.stopAll()
	for _, m := range r.members {
		m.program = launch.Paddock(r.t)
	}
}

// upgradeInTurn requires writes to succeed after each member, since one of the two releases always has a majority.
func (r *round) upgradeInTurn() {
	order := slices.Clone(r.members)
	r.random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	for i, m := range order {
		m.stop()
		m.program = launch.Paddock(r.t)
		m.start()
		if i == 0 {
			m.server.AwaitLog(r.t, "it is Paddock 0.1.0")
			order[1].server.AwaitLog(r.t, "run the same release on both")
		}
		r.awaitWrites()
	}
}
