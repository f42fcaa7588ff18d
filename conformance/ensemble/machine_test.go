package ensemble

import (
	"context"
	"encoding/binary"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/ensemble"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/roster"
)

// A machine outlasts the processes that run on it.
type machine struct {
	zooKeepersEpoch int64 // in the directory that writeAsZooKeeper made

	w    *world
	id   roster.ID
	file roster.Roster // as its zoo.cfg has it
	disk disk
	// process is nil while none runs.
	process *process
	// enabled has a supervisor start the process whenever it ends.
	enabled bool
	// refilling is true from a wipe until the member serves again.
	refilling bool
	// mayFail lets the process end with an error, which is then kept in err.
	mayFail bool
	err     error
}

// A process is one run of a member, and its host.
type process struct {
	*machine
	engine    *core.Engine
	member    *ensemble.Member
	startedAt int64
	// clockPercent is the speed of its clock.
	clockPercent int64
	peers        []roster.Server
	conns        []*conn // by id
	jobs         [2]*job // by lane
	stopping     bool

	paused  bool
	backlog []func()
}

func (m *machine) report() *monitor.Report { return m.process.engine.Report(0, m.process.clock()) }

func (m *machine) mode() string {
	if m.process == nil || m.process.member == nil {
		return "down"
	}
	return m.report().Mode
}

func (m *machine) serves() bool {
	return slices.Contains([]string{"leader", "follower", "observer"}, m.mode())
}

func (m *machine) String() string {
	if m.mode() == "down" {
		return fmt.Sprintf("{%d down}", m.id)
	}
	r := m.report()
	return fmt.Sprintf("{%d %q term=%d leader=%d zxid=%#x}", m.id, r.Mode, r.Member.Term, r.Member.LeaderID, r.Zxid)
}

func (m *machine) enable() {
	m.enabled = true
	m.start()
}

func (m *machine) start() {
	if m.process != nil {
		return
	}
	w := m.w
	w.note(m.id, "start")
	p := &process{machine: m, startedAt: w.now, clockPercent: 100}
	if w.clockDrift {
		p.clockPercent += pick[int64](w, -maxDriftPercent, 0, maxDriftPercent)
	}
	m.process = p
	options := core.Options{Settings: w.settings, Fs: p.mount(), Logger: slog.New(logCounter{p})}
	binary.BigEndian.PutUint64(options.Entropy[:], w.random.Uint64())
	m.disk.opening = true
	engine, member, err := ensemble.Open(options, ensemble.Config{
		ID: m.id, Roster: m.file, SyncLimit: syncLimit, InitLimit: 2 * syncLimit, ReadOnlyMode: w.readOnlyMode, Network: p, Timer: p,
	})
	m.disk.opening = false
	if err != nil {
		p.exit(err)
		return
	}
	p.engine, p.member = engine, member
	if p.alive() {
		p.tick()
		w.network.mend(w)
	}
}

func (p *process) alive() bool { return p.process == p }

// clock starts anew in each process, as a monotonic clock does.
func (p *process) clock() core.Time {
	return core.Time{WallMs: 1_700_000_000_000 + p.w.now/ms, ElapsedMs: (p.w.now - p.startedAt) * p.clockPercent / 100 / ms}
}

func (p *process) Elapsed() time.Duration { return time.Duration(p.w.now) * time.Millisecond / ms }

func (p *process) WakeAfter(wait time.Duration) {
	p.w.after(int64(wait*ms/time.Millisecond)+1, func() { p.drive(func(core.Time) {}) })
}

// drive makes a call on the member, and then does what a host must.
func (p *process) drive(call func(now core.Time)) {
	if !p.alive() {
		return
	}
	if p.paused {
		p.backlog = append(p.backlog, func() { p.drive(call) })
		return
	}
	call(p.clock())
	if !p.alive() {
		return
	}
	p.engine.Drain(p.output)
	p.checkLocks()
	if err := p.engine.Err(); err != nil || (p.stopping && p.jobs == [2]*job{}) {
		p.shutDown(err)
	} else if p.alive() && !p.stopping {
		p.beginJobs()
	}
}

func (p *process) tick() {
	p.drive(func(now core.Time) {
		next := p.engine.Tick(now)
		p.w.after(max(next-now.ElapsedMs, 1)*ms, p.tick)
	})
}

func (p *process) pause(duration int64) {
	if p.paused {
		return
	}
	p.w.note(p.id, "pause", duration/ms)
	p.paused = true
	p.w.after(duration, func() {
		backlog := p.backlog
		p.paused, p.backlog = false, nil
		for _, call := range backlog {
			call()
		}
	})
}

// stop is what a signal does: a leader hands over first.
func (p *process) stop() {
	p.w.note(p.id, "stop")
	p.drive(p.member.HandOver)
	deadline := p.w.now + 2*second
	var poll func()
	poll = func() {
		p.drive(func(core.Time) {
			p.stopping = p.stopping || p.member.HandedOver() || p.w.now > deadline
			if !p.stopping {
				p.w.after(2*ms, poll)
			}
		})
	}
	poll()
}

func (p *process) shutDown(err error) {
	if err == nil {
		err = p.engine.Close(p.clock())
		p.engine.Drain(p.output)
	}
	p.exit(err)
}

func (p *process) exit(err error) {
	if !p.alive() {
		return
	}
	p.err = err
	if err != nil {
		p.w.note(p.id, "failed", err)
		if !p.mayFail && !p.disk.hasFailed {
			p.w.failf("member %d stopped by itself: %v", p.id, err)
		}
	}
	p.kill()
}

// kill ends the process. Its peers and clients hear of that, and its unsynced writes stay.
func (m *machine) kill() {
	if m.process != nil {
		m.disk.fs = m.disk.fs.Kill()
		m.end(0)
	}
}

// cutPower tears unsynced writes. The others may not notice for a while.
func (m *machine) cutPower() {
	m.w.note(m.id, "power cut")
	m.disk.fs = m.disk.fs.Crash(m.w.random.Uint64())
	if m.process != nil {
		m.end(pick[int64](m.w, 0, 0, 2*silence))
	}
}

func (m *machine) end(noticedAfter int64) {
	w, p := m.w, m.process
	w.note(m.id, "end")
	m.process, m.disk.failIn, m.disk.hasFailed = nil, 0, false
	p.abandonJobs()
	w.network.processEnded(p, noticedAfter)
	for _, c := range p.conns {
		w.after(noticedAfter+c.latency, c.hangUp)
	}
	w.after(0, m.checkDirectory)
	w.after(pick(w, 10*ms, w.upTo(second), w.upTo(2*silence)), func() {
		if m.enabled {
			m.start()
		}
	})
}

// halt stops a member for good, or until it is enabled again.
func (m *machine) halt() {
	m.enabled = false
	if m.process != nil {
		m.process.stop()
	}
	m.w.await("a member to stop", func() bool { return m.process == nil })
}

// A logCounter tallies a member's log by message.
type logCounter struct{ p *process }

func (l logCounter) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelInfo || l.p.w.verbose
}
func (l logCounter) WithAttrs([]slog.Attr) slog.Handler { return l }
func (l logCounter) WithGroup(string) slog.Handler      { return l }

func (l logCounter) Handle(_ context.Context, record slog.Record) error {
	var details []any
	for attr := range record.Attrs {
		details = append(details, attr)
		if record.Message == "expiring a session" && attr.Key == "session" {
			l.p.w.noteExpiring(attr.Value.String())
		}
	}
	if l.p.alive() {
		l.p.w.note(l.p.id, record.Message, details...)
	}
	return nil
}
