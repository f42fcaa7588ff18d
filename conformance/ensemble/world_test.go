package ensemble

import (
	"container/heap"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"testing"
	"testing/cryptotest"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/roster"
)

// Times are in microseconds.
const (
	ms     = 1000
	second = 1000 * ms

	tickMs    = 400
	syncLimit = 5
	silence   = syncLimit * tickMs * ms
	// patience is how long anything may take once all faults are over.
	patience = 20 * silence

	maxDriftPercent = 4
)

// A tally counts what runs have reached: faults, and the members' log messages.
type tally map[string]int

// The two ways of catching up other than from memory.
const (
	readLogs  = "read a log for a follower"
	installed = "installed the leader's snapshot"
)

const tookOverVote = "a member's new data directory has caught up, and takes over its vote"

type world struct {
	random   *rand.Rand
	settings core.Settings
	tally    tally
	verbose  bool
	trace    uint32 // a checksum of all messages

	now    int64
	events events
	serial int

	machines []*machine // server.1 first
	network  network
	// membership is the latest that any member has applied.
	membership roster.Roster
	// unsettled is true while the membership may be changing, or the first data is still in one place.
	unsettled    bool
	readOnlyMode bool
	// staticFiles leaves the old lines in each zoo.cfg after a reconfig.
	staticFiles bool
	// clockDrift makes each process's clock up to maxDriftPercent fast or slow.
	clockDrift bool

	users   []*user
	holders []*holder
	history history
	rules   raftRules
}

// A failure is the panic that ends a run.
type failure struct{ error }

// simulate runs a story in a new world. Raft's jitter is global, so no two may run at once.
func simulate(t *testing.T, seed uint64, tally tally, story func(*world)) (err error) {
	cryptotest.SetGlobalRandom(t, seed)
	w := &world{random: rand.New(rand.NewPCG(seed, 0)), settings: core.DefaultSettings(), tally: tally, verbose: *narrate}
	s := &w.settings
	s.DataDir, s.TickMs, s.SkipACL, s.PreAllocKB, s.MaxConnsPerAddress = "/data", tickMs, true, 0, 0
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = fmt.Errorf("at %.3fs: %w", float64(w.now)/second, cause.error)
		default:
			err = fmt.Errorf("at %.3fs: panic: %v\n%s", float64(w.now)/second, cause, debug.Stack())
		}
		for _, m := range w.machines {
			m.kill()
		}
	}()
	story(w)
	return nil
}

func (w *world) failf(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

func (w *world) must(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// note counts something that has happened, and shows it under -narrate.
func (w *world) note(who roster.ID, what string, details ...any) {
	w.tally[what]++
	if w.verbose {
		fmt.Printf("%9.4f  %d  %s %v\n", float64(w.now)/second, who, what, details)
	}
}

func (w *world) mixIntoTrace(data []byte) { w.trace = crc32.Update(w.trace, crc32.IEEETable, data) }

type event struct {
	at     int64
	serial int
	do     func()
}

type events []*event

func (e events) Len() int      { return len(e) }
func (e events) Swap(i, j int) { e[i], e[j] = e[j], e[i] }
func (e events) Less(i, j int) bool {
	return e[i].at < e[j].at || (e[i].at == e[j].at && e[i].serial < e[j].serial)
}
func (e *events) Push(x any) { *e = append(*e, x.(*event)) }
func (e *events) Pop() (last any) {
	last, *e = (*e)[len(*e)-1], (*e)[:len(*e)-1]
	return last
}

func (w *world) after(delay int64, do func()) {
	w.serial++
	heap.Push(&w.events, &event{w.now + delay, w.serial, do})
}

func (w *world) sleep(duration int64) {
	end := w.now + duration
	for len(w.events) > 0 && w.events[0].at <= end {
		next := heap.Pop(&w.events).(*event)
		w.now = next.at
		next.do()
	}
	w.now = end
}

// within lets time pass until done is true, and reports whether it became so.
func (w *world) within(limit int64, done func() bool) bool {
	for began := w.now; !done(); w.sleep(ms + (w.now-began)/20) {
		if w.now-began > limit {
			return false
		}
	}
	return true
}

func (w *world) await(what string, done func() bool) {
	if !w.within(patience, done) {
		w.failf("waited in vain for %s; the members are %v", what, w.machines)
	}
}

func (w *world) oneIn(n int) bool { return w.random.IntN(n) == 0 }

func (w *world) upTo(most int64) int64 { return w.random.Int64N(most + 1) }

func pick[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }

func shuffled[T any](w *world, items []T) []T {
	items = slices.Clone(items)
	w.random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func all[T any](items []T, test func(T) bool) bool { return len(filter(items, test)) == len(items) }
