package crash

import (
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/conformance/internal/direct"
	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/fsbackend/fault"
	"github.com/paddock-zk/paddock/fsbackend/mem"
)

const (
	steps = 160
	// stepsAfterRecovery ends a run with a failure once it has shown that the server works again.
	stepsAfterRecovery = 10
	// waysToTear is how many power cuts are tried on a batch that is written and not synced.
	waysToTear = 30
	// forEverMs outlasts a run, so sessions end, and nodes go, only when the model says so.
	forEverMs = math.MaxInt32
	hourMs    = 3_600_000
)

var harmlessCalls = []fault.Kind{fault.Open, fault.Stat, fault.Read, fault.Readdir, fault.Close}

// A plan decides a run.
type plan struct {
	seed uint64
	// failAt, if above 0, is the filesystem call that fails. A full disk stays so until the server has stopped.
	failAt   int
	diskFull bool
	// skip, if set, picks calls that do nothing and report success. It also gets the call before the last.
	skip func(call, earlier fault.Call) bool
}

// A tally shows what runs have reached.
type tally struct {
	crashes, tornTails, failures, stops int
	calls                               map[string]int // by kind, and the first part of the file's name
}

type world struct {
	plan         plan
	tally        *tally
	random       *rand.Rand
	settings     core.Settings
	largestValue int

	fs       *mem.Fs
	injector fault.Injector
	skipper  skipper
	previous fault.Kind
	trace    uint32 // a checksum of all calls

	host     *direct.Host // nil while the server is down
	now      core.Time
	finished [2]bool // by lane: a job has run, and awaits Finish
	inJobs   int
	crashed  bool // the server is still in a call, on a filesystem that is gone

	users   [3]user
	history history
	seen    int64 // the latest zxid that any client knows of

	seenAtLastTry int64
	recovered     bool // from the planned failure
	err           error
}

// The first six seeds cover each compression with one directory and with two.
func newWorld(p plan, t *tally) *world {
	w := &world{plan: p, tally: t, random: rand.New(rand.NewPCG(p.seed, 0)), fs: mem.New(), history: newHistory(), skipper: skipper{skip: p.skip}}
	s := core.DefaultSettings()
	s.DataDir, s.DataLogDir = "/var/data", []string{"", "/fast/logs"}[p.seed%2]
	s.SnapshotCompression = []string{"", "gz", "snappy"}[p.seed%3]
	s.SnapCount, s.PreAllocKB, s.LogSizeLimitKB = 4+w.random.IntN(12), pick[int64](w, 0, 1, 8), pick[int64](w, 0, 0, 3)
	s.PurgeAfterSnapshot, s.PurgeIntervalHours = pick(w, true, true, false), 1
	s.WriteDigests, s.ListClosedEphemerals = pick(w, true, true, true, false), pick(w, true, true, false)
	s.MaxSessionTimeoutMs, s.ReapIntervalMs = forEverMs, forEverMs
	w.settings, w.largestValue = s, 5000
	if p.seed%7 == 0 { // so that a snapshot takes several steps
		w.largestValue, w.settings.LogSizeLimitKB = 270_000, 0
	}
	w.now.WallMs = 1_700_000_000_000
	w.injector.SetHook(w.beforeCall)
	if p.diskFull {
		w.injector.FailFrom(p.failAt, fault.ErrShortWrite,
			fault.Create, fault.Mkdir, fault.Write, fault.Preallocate, fault.Rename, fault.SyncFile, fault.SyncDir)
	} else if p.failAt > 0 {
		w.injector.FailAt(p.failAt, fault.ErrIO)
	}
	return w
}

func (w *world) run() error {
	for left := steps; left > 0 && w.err == nil; left-- {
		switch {
		case w.host == nil:
			w.start()
		case w.host.Engine.Err() != nil || w.random.IntN(120) == 0:
			w.stop()
		default:
			w.step()
		}
		if w.crashed {
			w.crashed = false
			w.forgetServer()
		}
		if w.recovered {
			left = min(left, stepsAfterRecovery)
		}
	}
	if w.err == nil {
		w.fail(errors.Wrap(w.tryCrashes(w.plan.seed, true), "at the end"))
	}
	return w.err
}

func (w *world) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

// failing reports whether the planned failure has come, and the server has not been started since.
func (w *world) failing() bool {
	return w.plan.failAt > 0 && w.injector.Calls() >= w.plan.failAt && !w.recovered
}

func (w *world) start() {
	if w.failing() {
		w.injector.Heal()
		w.recovered = true
	}
	host, err := direct.Open(w.injector.Wrap(reservingFs{w.fs}), w.settings, [32]byte{byte(w.random.Uint32())}, nil)
	if w.crashed || (err != nil && w.failing()) {
		return
	} else if err != nil {
		w.fail(errors.Wrap(err, "the start was refused"))
		return
	}
	host.Now = w.now
	restored, err := w.momentOf(host, w.seen)
	w.fail(err)
	if err == nil {
		w.host, w.history = host, w.history[:restored.zxid+1]
	}
}

// stop closes the server as its host would, on a signal or after a failure.
func (w *world) stop() {
	w.finish(core.Commits)
	w.finish(core.Background)
	err := w.host.Engine.Close(w.now)
	if w.crashed {
		return
	}
	if err != nil && !w.failing() {
		w.fail(errors.Wrap(err, "the server stopped"))
	} else if err != nil {
		w.tally.stops++
	}
	w.deliver()
	w.forgetServer()
	if pick(w, true, false) {
		w.fs = w.fs.Crash(w.random.Uint64())
	}
}

func (w *world) forgetServer() {
	w.host, w.finished = nil, [2]bool{}
	for i := range w.users {
		w.users[i] = user{session: w.users[i].session}
	}
}

func (w *world) step() {
	switch chance := w.random.IntN(100); {
	case w.host.Engine.Err() != nil:
	case chance < 50:
		w.act(&w.users[w.random.IntN(len(w.users))])
	case chance < 75:
		w.work(core.Commits)
	case chance < 92:
		w.work(core.Background)
	default:
		passed := pick[int64](w, 1, 1, 50, 4000, hourMs)
		w.now = core.Time{WallMs: w.now.WallMs + passed, ElapsedMs: w.now.ElapsedMs + passed}
		w.host.Now = w.now
		w.host.Engine.Tick(w.now)
	}
	w.deliver()
}

// work runs a lane's next job, or finishes the last. Other steps come in between, and during the job.
func (w *world) work(lane core.Lane) {
	if w.finished[lane] {
		w.finish(lane)
	} else if run := w.host.Engine.Begin(lane); run != nil {
		w.inJobs++
		run()
		w.inJobs--
		w.finished[lane] = true
	}
}

func (w *world) finish(lane core.Lane) {
	if w.finished[lane] {
		w.finished[lane] = false
		w.host.Engine.Finish(lane, w.now)
	}
}

func (w *world) deliver() {
	if w.crashed {
		return
	}
	w.host.Deliver()
	for i := range w.users {
		if u := &w.users[i]; u.conn != nil {
			w.fail(w.listen(u))
		}
	}
}

// beforeCall is where the rest of the world gets its turn while the server is at the disk.
func (w *world) beforeCall(call fault.Call) error {
	if over := w.crashed || w.err != nil; over {
		return nil
	}
	previous, skipped := w.previous, w.skipper.skips(call)
	w.previous = call.Kind
	w.trace = crc32.Update(w.trace, crc32.IEEETable, []byte(call.String()))
	if w.inJobs > 0 && w.random.IntN(5) == 0 {
		w.step()
	}
	if w.crashed {
		return nil
	}
	if w.plan.failAt == 0 {
		name, _, _ := strings.Cut(strings.TrimPrefix(filepath.Base(call.Path), "paddock."), ".")
		if call.Kind == fault.Remove && filepath.Ext(call.Path) != ".tmp" {
			w.tally.calls["purge "+name]++
		} else {
			w.tally.calls[fmt.Sprint(call.Kind, " ", name)]++
		}
	}
	// A run with a failure repeats the one without, up to the failure.
	if after := call.N - w.plan.failAt; w.plan.failAt == 0 || (after > 0 && after <= 3) {
		// Runs with a failure are many, so each tries less. So does a call that finds the disk as the last one did.
		everyKind := w.plan.failAt == 0 && (w.seen != w.seenAtLastTry || !slices.Contains(harmlessCalls, previous))
		w.seenAtLastTry = w.seen
		tries := 1
		if everyKind && call.Kind == fault.SyncFile && strings.HasPrefix(filepath.Base(call.Path), "log.") {
			tries = waysToTear
		}
		for try := range tries {
			luck := w.plan.seed<<32 | uint64(call.N*waysToTear+try)
			w.fail(errors.Wrapf(w.tryCrashes(luck, everyKind && try == 0), "before call %d, %v", call.N, call))
		}
	}
	if chance := w.random.IntN(400); chance == 0 {
		w.fs, w.crashed = w.fs.Kill(), true
	} else if chance == 1 {
		w.fs, w.crashed = w.fs.Crash(w.random.Uint64()), true
	}
	if skipped {
		return fault.ErrDrop
	}
	return nil
}
