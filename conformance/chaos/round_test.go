//go:build chaos && unix

package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/conformance/internal/launch"
	"github.com/paddock-zk/paddock/conformance/internal/proxy"
)

const (
	machineCount = 5
	// patience is how long an ensemble without faults may take over anything.
	patience = time.Minute
	pollGap  = 100 * time.Millisecond
)

// Snapshots and purges come every few seconds, so members catch up in each of the ways.
var settings = launch.Config{}.With(
	"tickTime=500", "initLimit=10", "syncLimit=5", "maxClientCnxns=0", "reconfigEnabled=true", "skipACL=yes",
	"snapCount=200", "paddock.purgeAfterSnapshot=true", "preAllocSize=64",
)

// A round is the life of one ensemble. Only the test's goroutine uses it, but for its history.
type round struct {
	t       *testing.T
	seed    uint64
	random  *rand.Rand
	dir     string // kept if the round fails
	network *proxy.Network

	machines []*machine
	members  []*machine
	history  history

	journal strings.Builder
	tally   map[string]int
}

func newRound(t *testing.T, seed uint64, size int) *round {
	r := &round{t: t, seed: seed, random: rand.New(rand.NewPCG(seed, 0)), tally: map[string]int{}}
	r.history.began = time.Now()
	var err error
	r.dir, err = os.MkdirTemp("", fmt.Sprintf("paddock-chaos-%d-", seed))
	r.must(err)
	configs := launch.EnsembleConfigs(t, machineCount, settings)
	var lines []string
	r.network, lines = launch.BehindProxies(t, configs)
	for i, config := range configs {
		m := &machine{round: r, id: i + 1, line: lines[i], config: config, allLines: config.Settings, program: launch.Paddock(t)}
		m.config.DataDir = filepath.Join(r.dir, m.String())
		r.must(os.Mkdir(m.config.DataDir, 0o700))
		r.must(os.WriteFile(filepath.Join(m.config.DataDir, "myid"), []byte(strconv.Itoa(m.id)), 0o600))
		r.machines = append(r.machines, m)
	}
	r.members = slices.Clone(r.machines[:size])
	for _, m := range r.members {
		m.configure(r.members)
	}
	return r
}

// run has clients work while the faults go on and after them, and returns what was wrong.
func (r *round) run(faults func()) error {
	r.repair()
	r.createNodes()
	ctx, stop := context.WithCancel(r.t.Context())
	var users sync.WaitGroup
	defer users.Wait()
	defer stop()
	for id := range userCount {
		u := newUser(r, id)
		users.Go(func() { u.work(ctx) })
	}
	r.awaitWrites()
	faults()
	r.repair()
	r.awaitServing()
	r.awaitWrites()
	stop()
	users.Wait()
	return r.judge()
}

// end keeps all that a failed round leaves.
func (r *round) end() {
	for _, m := range r.machines {
		m.kill()
	}
	if !r.t.Failed() {
		r.must(os.RemoveAll(r.dir))
		return
	}
	r.must(os.WriteFile(filepath.Join(r.dir, "faults.txt"), []byte(r.journal.String()), 0o600))
	r.must(os.WriteFile(filepath.Join(r.dir, "history.txt"), []byte(r.history.String()), 0o600))
	r.t.Logf("the logs, directories, faults and history are in %s\nto try again: make chaos SEED=%d DURATION=1s", r.dir, r.seed)
}

// note counts something that is done to the ensemble, and lists it with a time as the members' logs have.
func (r *round) note(what string, details ...any) {
	r.tally[what]++
	fmt.Fprintln(&r.journal, append([]any{time.Now().Format("15:04:05.000"), what}, details...)...)
}

func (r *round) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *round) await(what string, done func() bool) {
	r.t.Helper()
	for began := time.Now(); !done(); r.sleep(pollGap) {
		if time.Since(began) > patience {
			r.t.Fatalf("with no fault left, waited %v for %s; the members are %q", patience, what, r.modes())
		}
	}
}

// sleep is also when the round notices members that have exited, or have been refilled.
func (r *round) sleep(duration time.Duration) {
	time.Sleep(duration)
	for _, m := range r.machines {
		if m.server != nil && m.server.Exited() {
			m.kill()
			r.t.FailNow()
		}
		if m.lost && m.serves() {
			m.lost = false
			r.note("refilled", m)
		}
	}
}

func (r *round) modes() (modes []string) {
	for _, m := range r.members {
		modes = append(modes, m.String()+" "+m.mode())
	}
	return modes
}

func (r *round) awaitServing() {
	r.await("every member to serve", func() bool { return r.count((*machine).serves) == len(r.members) && r.count((*machine).isLost) == 0 })
}

func (r *round) awaitWrites() {
	const enough = 50
	before := r.history.acknowledged()
	r.await("writes to succeed", func() bool { return r.history.acknowledged() >= before+enough })
}

func (r *round) count(test func(*machine) bool) (count int) {
	for _, m := range r.members {
		if test(m) {
			count++
		}
	}
	return count
}

func (r *round) upTo(most time.Duration) time.Duration {
	return time.Duration(r.random.Int64N(int64(most)))
}

func (r *round) oneIn(n int) bool { return r.random.IntN(n) == 0 }

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }
