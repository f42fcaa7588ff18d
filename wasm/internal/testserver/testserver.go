// Package testserver is the module's fixture: one engine after another on the same files, with the
// controls of package fixture. It holds all that a host would otherwise write again in its own language.
package testserver

import (
	"errors"
	"log/slog"
	"math"
	"time"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/fixture"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/fsbackend/mem"
	"github.com/paddock-zk/paddock/wasm/abi"
)

// maxWaitMs keeps a wait within the range of every host's timers.
const maxWaitMs = 3_600_000

// Host is what a Server takes from the instance that holds it.
type Host struct {
	Files   afero.Fs // the preopened directories
	Logger  *slog.Logger
	Now     func() core.Time
	Deliver func(core.Output)
}

// A Server is a standalone server that can be stopped, crashed and started again.
type Server struct {
	*fixture.Network
	host     Host
	settings core.Settings
	sessions fixture.Sessions
	clock    *fixture.ManualClock // nil is the host's
	memory   *mem.Fs              // nil if the files are the host's

	seedNodes  map[string]string
	hasStarted bool

	engine     *core.Engine // nil while the server is down
	nextTickMs int64
	failure    error // what ended the last run, if Stop or Crash did not
}

// New returns a Server that has not started.
func New(options abi.FixtureOptions, host Host) (*Server, error) {
	settings, err := chooseSettings(options)
	if err != nil {
		return nil, err
	}
	s := &Server{host: host, settings: settings, seedNodes: map[string]string{}}
	s.Network = fixture.NewNetwork(fixture.NetworkOptions{
		MaxFrameBytes: settings.MaxFrameBytes, Sessions: &s.sessions, RecordRequests: options.RecordRequests,
	})
	if options.ManualClock {
		s.clock = fixture.NewManualClock(host.Now().WallMs)
	}
	if options.DataDir == nil {
		s.memory = mem.New()
	}
	for _, dir := range options.SeedDataDirs {
		if err := fixture.CopyDataDir(s.memory, host.Files, dir); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// Now reads the server's clock.
func (s *Server) Now() core.Time {
	if s.clock != nil {
		return s.clock.Now()
	}
	return s.host.Now()
}

// Engine returns the running engine, or nil.
func (s *Server) Engine() *core.Engine { return s.engine }

// Err returns the failure that ended the last run, until the next Start.
func (s *Server) Err() error { return s.failure }

// Start stops the server if it is running, and starts it on the same files.
func (s *Server) Start(entropy [32]byte) error {
	s.Stop()
	options := core.Options{Settings: s.settings, Fs: s.host.Files, Entropy: entropy, Logger: s.host.Logger}
	if s.memory != nil {
		options.Fs = s.memory
	}
	if err := fixture.SeedTree(options, s.seedNodes, s.Now()); err != nil {
		return err
	}
	s.seedNodes, s.hasStarted = nil, true
	engine, err := core.Open(options)
	if err != nil {
		return err
	}
	s.engine, s.failure = engine, nil
	s.Attach(engine)
	s.sessions.AddStored(engine.Report(monitor.Sessions, s.Now()).Sessions)
	s.nextTickMs = engine.Tick(s.Now())
	return nil
}

// Stop commits and answers what is pending, and closes the files and all connections.
func (s *Server) Stop() {
	if s.engine == nil {
		return
	}
	s.drain() // a closed engine takes no more input
	s.failure = s.engine.Close(s.Now())
	s.drain()
	s.engine = nil
	s.Detach()
}

// Crash drops the engine and all connections. In memory it is a power cut: seed 0
// loses all that is unsynced, and any other seed loses part of it.
func (s *Server) Crash(seed int64) {
	if s.engine == nil {
		return
	}
	s.engine = nil
	s.Detach()
	if s.memory != nil {
		s.memory = CutPower(s.memory, seed)
	}
}

// Step ticks if that is due, and runs one job on each lane.
func (s *Server) Step() {
	if s.engine == nil {
		return
	}
	now := s.Now()
	if now.ElapsedMs >= s.nextTickMs {
		s.nextTickMs = s.engine.Tick(now)
	}
	fixture.RunJob(s.engine, core.Commits, now)
	fixture.RunJob(s.engine, core.Background, now)
}

// Settle runs jobs until both lanes are idle.
func (s *Server) Settle() {
	if s.engine != nil {
		fixture.Settle(s.engine, s.Now())
	}
}

// Flush delivers all output, and stops an engine that has failed. It returns
// how long the host may wait before the next Step, or -1 if only input can make work.
func (s *Server) Flush() (waitMs int64) {
	if s.engine != nil && s.engine.Err() != nil {
		s.Stop()
	}
	s.drain()
	switch {
	case s.engine == nil:
		return -1
	case s.engine.Ready(core.Commits) || s.engine.Ready(core.Background) || s.engine.Err() != nil:
		return 0
	case s.clock != nil:
		return -1
	}
	return min(max(s.nextTickMs-s.Now().ElapsedMs, 0), maxWaitMs)
}

func (s *Server) drain() { s.Drain(s.Now(), s.host.Deliver) }

// ExpireSession ends a session and removes its ephemerals. It reports false if there is no such session, or the server is down.
func (s *Server) ExpireSession(id int64) bool {
	defer s.Settle()
	return s.engine != nil && s.engine.ExpireSession(id, s.Now())
}

// Advance moves a manual clock forward, and does all that becomes due.
func (s *Server) Advance(ms int64) error {
	if s.clock == nil {
		return errors.New("only a manual clock can be advanced: start the server with the option manualClock")
	}
	const maxMs = math.MaxInt64 / int64(time.Millisecond)
	s.drain()
	s.Settle()
	s.drain() // a handshake that was pending now counts as connected
	return s.clock.Advance(time.Duration(min(max(ms, -maxMs), maxMs))*time.Millisecond, func() {
		if s.engine != nil {
			s.KeepSessionsAlive(s.Now())
			s.nextTickMs = s.engine.Tick(s.Now())
			s.Settle()
		}
	})
}
