package script

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/hosts/server"
)

// startWallMs is when each script begins: 2026-01-01, at midnight UTC.
const startWallMs = 1_767_225_600_000

// A machine is an engine with a clock, a disk and a network that do only what the script says.
type machine struct {
	host      Host
	dir       *Dir
	settings  core.Settings // for the next start
	cutsPower bool          // in a crash; otherwise only the process dies

	engine  server.Engine // nil while it is down
	stopped bool          // by the script, so only restart may start it
	starts  int
	held    [2]bool // by lane

	sinceStartMs, bootMs int64 // on the script's clock: now, and when the engine started
	nextTickMs           int64 // on the engine's

	conns      map[core.ConnID]*engineConn
	lastConn   core.ConnID
	transcript []byte // each frame that a client has read
}

func newMachine(host Host, dir *Dir) *machine {
	settings := core.DefaultSettings()
	settings.TickMs, settings.PreAllocKB = 2000, 16
	return &machine{host: host, dir: dir, settings: settings, conns: map[core.ConnID]*engineConn{}}
}

func (m *machine) now() core.Time {
	return core.Time{WallMs: startWallMs + m.sinceStartMs, ElapsedMs: m.sinceStartMs - m.bootMs}
}

// ensureUp starts the engine at its first use, and at the first after a crash, so that a script can prepare for it.
func (m *machine) ensureUp() error {
	switch {
	case m.engine != nil:
		return nil
	case m.stopped:
		return errors.New("the server is stopped: restart it first")
	}
	if err := m.open(); err != nil {
		return fmt.Errorf("the server did not start: %w", err)
	}
	return m.tick()
}

func (m *machine) open() error {
	options := core.Options{Settings: m.settings, Fs: m.dir.Fs}
	options.Settings.DataDir = filepath.Join(m.dir.Path, dataFolder)
	options.Settings.DataLogDir = filepath.Join(m.dir.Path, cmp.Or(m.settings.DataLogDir, dataFolder))
	m.starts++
	copy(options.Entropy[:], fmt.Sprint("start ", m.starts))
	engine, err := m.host.Open(options)
	m.stopped = err != nil
	if err == nil {
		m.engine, m.bootMs, m.held = engine, m.sinceStartMs, [2]bool{}
	}
	return err
}

func (m *machine) restart() ([]outcome, error) {
	if m.engine != nil {
		if err := m.stop(); err != nil {
			return nil, err
		}
	}
	if err := m.open(); err != nil {
		return []outcome{{words: []string{"refused"}, facts: map[string]string{saysFact: err.Error()}}}, nil //nolint:nilerr // a script may expect it
	}
	return succeeded, m.tick()
}

func (m *machine) stop() error {
	err := m.engine.Close(m.now())
	m.engine.Drain(m.deliver)
	m.engine, m.stopped = nil, true
	if len(m.conns) > 0 && err == nil {
		return fmt.Errorf("the engine closed, and left %d connections open", len(m.conns))
	}
	return err
}

func (m *machine) crash() (err error) {
	switch engine, inModule := m.engine.(moduleEngine); {
	case inModule:
		err = engine.files.cutPower()
	case m.cutsPower:
		m.dir = m.dir.cutPower()
	default:
		m.dir, err = m.dir.copyTo(m.host)
	}
	m.abandon()
	return err
}

// fileNames lists the logs and snapshots as they are now.
func (m *machine) fileNames() ([]string, error) {
	if engine, inModule := m.engine.(moduleEngine); inModule {
		if err := engine.files.copyOut(); err != nil {
			return nil, err
		}
	}
	return m.dir.names()
}

// changeFiles edits the directory, as an operator would between two runs.
func (m *machine) changeFiles(change func(*Dir) error) ([]outcome, error) {
	if m.engine != nil {
		return nil, errors.New("the server is running: stop or crash it first")
	}
	return succeeded, change(m.dir)
}

// abandon frees the engine, if there is one, and ignores its last replies and writes.
func (m *machine) abandon() {
	if m.engine != nil {
		_ = m.engine.Close(m.now())
	}
	for id := range m.conns {
		m.deliver(core.Output{Conn: id, Close: true})
	}
	m.engine = nil
}

// advance ticks only when the engine asked for it, so a host that misreports that moment fails.
func (m *machine) advance(ms int64) error {
	end := m.sinceStartMs + ms
	for m.nextTickMs <= end-m.bootMs {
		m.sinceStartMs = m.bootMs + m.nextTickMs
		if err := m.tick(); err != nil {
			return err
		}
	}
	m.sinceStartMs = end
	return nil
}

func (m *machine) tick() error {
	now := m.now()
	m.nextTickMs = m.engine.Tick(now)
	if m.nextTickMs <= now.ElapsedMs {
		return cmp.Or(m.engine.Err(), fmt.Errorf("at %d ms, Tick asked for the next one at %d ms", now.ElapsedMs, m.nextTickMs))
	}
	return m.settle()
}

// settle does the disk work that is not held, background jobs first so that no snapshot is skipped, and collects the output.
func (m *machine) settle() error {
	for m.step(core.Background) || m.step(core.Commits) {
		continue
	}
	m.engine.Drain(m.deliver)
	return m.engine.Err()
}

func (m *machine) step(lane core.Lane) (worked bool) {
	if m.held[lane] || !m.engine.Ready(lane) {
		return false
	}
	run := m.engine.Begin(lane)
	if run != nil {
		run()
		m.engine.Finish(lane, m.now())
	}
	return run != nil
}

func (m *machine) expire(session int64) ([]outcome, error) {
	if err := m.ensureUp(); err != nil {
		return nil, err
	}
	if !m.engine.ExpireSession(session, m.now()) {
		return only("unknown"), nil
	}
	return succeeded, m.settle()
}

func (m *machine) report() ([]outcome, error) {
	if err := m.ensureUp(); err != nil {
		return nil, err
	}
	r := m.engine.Report(monitor.Sessions|monitor.Connections, m.now())
	if r == nil {
		return nil, cmp.Or(m.engine.Err(), errors.New("the engine gave no report"))
	}
	return []outcome{{words: []string{ok}, facts: map[string]string{
		"zxid": fmt.Sprintf("%#x", r.Zxid), "ephemerals": fmt.Sprint(r.EphemeralCount), "watches": fmt.Sprint(r.WatchCount),
		"sessions": fmt.Sprint(len(r.Sessions)), "connections": fmt.Sprint(len(r.Connections)),
	}}}, nil
}
