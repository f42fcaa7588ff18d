package ensemble

import (
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/fsbackend/fault"
	"github.com/paddock-zk/paddock/fsbackend/mem"
)

var changingCalls = []fault.Kind{fault.Create, fault.Write, fault.Truncate, fault.Rename, fault.Remove, fault.SyncFile, fault.SyncDir}

type disk struct {
	fs *mem.Fs
	// slowness is about how long a job takes.
	slowness int64
	// failIn, if above 0, counts down the calls that change the disk. The last gets failWith.
	failIn    int
	failWith  func() error
	hasFailed bool // a call has had an error, so the process may stop
	// watch, if set, sees each call first, and may fail or drop it.
	watch func(fault.Call) error

	opening bool
	running *job
}

func newDisk() disk { return disk{fs: mem.New(), slowness: ms} }

// A job runs whole, or else as a coroutine that the rest of the world overtakes between its calls.
type job struct {
	resume func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool
}

func (p *process) mount() afero.Fs {
	var injector fault.Injector
	injector.SetHook(p.beforeCall)
	return injector.Wrap(p.disk.fs)
}

func (p *process) beforeCall(call fault.Call) error {
	d, changes := &p.disk, slices.Contains(changingCalls, call.Kind)
	if j := d.running; p.alive() && changes && j != nil && j.yield != nil {
		j.yield(struct{}{})
	}
	if !p.alive() {
		return nil // its filesystem is gone
	}
	if d.watch != nil {
		if err := d.watch(call); err != nil {
			return err
		}
	}
	if strings.HasPrefix(filepath.Base(call.Path), "log.") && !d.opening {
		if call.Kind == fault.Open && d.running == nil {
			p.w.note(p.id, readLogs)
		} else if call.Kind == fault.Read && d.running != nil {
			p.w.note(p.id, "cut a log")
		}
	}
	if !changes {
		return nil
	}
	if p.w.oneIn(300) {
		p.checkDirectory()
	}
	d.failIn--
	if d.failIn == 0 {
		p.w.note(p.id, "fault in a disk call", call)
		return d.failWith()
	}
	return nil
}

// crashIn has the power fail, or the process die, before the nth call from now that changes the disk.
func (m *machine) crashIn(n int) {
	m.disk.failIn, m.disk.failWith = n, func() error {
		pick(m.w, m.kill, m.cutPower, m.cutPower)()
		return nil
	}
}

func (m *machine) failDiskIn(n int) {
	m.disk.failIn, m.disk.failWith = n, func() error {
		m.disk.hasFailed = true
		return pick(m.w, fault.ErrIO, fault.ErrShortWrite)
	}
}

func (p *process) beginJobs() {
	for _, lane := range []core.Lane{core.Commits, core.Background} {
		if p.jobs[lane] != nil {
			continue
		}
		run := p.engine.Begin(lane)
		if run == nil {
			continue
		}
		j := &job{resume: func() (struct{}, bool) { run(); return struct{}{}, false }}
		if p.w.oneIn(4) {
			j.resume, j.stop = iter.Pull(func(yield func(struct{}) bool) { j.yield = yield; run() })
		}
		p.jobs[lane] = j
		p.w.after(p.w.upTo(p.disk.slowness), func() { p.continueJob(lane) })
	}
}

func (p *process) continueJob(lane core.Lane) {
	p.drive(func(core.Time) {
		p.disk.running = p.jobs[lane]
		_, more := p.disk.running.resume()
		p.disk.running = nil
		if more {
			p.w.after(p.w.upTo(p.disk.slowness/8), func() { p.continueJob(lane) })
			return
		}
		p.w.after(p.w.upTo(p.disk.slowness), func() {
			p.drive(func(now core.Time) {
				p.jobs[lane] = nil
				if lane == core.Commits && !p.stopping && p.w.oneIn(2) {
					p.beginJobs() // ahead of the Finish
				}
				p.engine.Finish(lane, now)
			})
		})
	})
}

// abandonJobs lets coroutines run out, on a filesystem that is gone.
func (p *process) abandonJobs() {
	for _, j := range p.jobs {
		if j != nil && j.stop != nil && j != p.disk.running {
			j.stop()
		}
	}
}
