// Package server runs a ZooKeeper server inside a Go program, on any afero.Fs.
//
// It gives the engine what the engine does without: sockets, a clock and
// goroutines. Each connection has one goroutine, which hands the engine all that
// one read returned and writes out all the replies in one call. Two more
// goroutines sync the log and write snapshots, outside the engine's lock.
package server

import (
	"cmp"
	"crypto/rand"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/fsbackend/disk"
)

// Options configures a Server. Only Settings is required.
type Options struct {
	// Settings starts from core.DefaultSettings, and needs a DataDir.
	Settings core.Settings
	// Fs holds the data directory. Nil is the real disk.
	Fs afero.Fs
	// Listen is a host:port. Empty is a free port on 127.0.0.1.
	Listen string
	// Listener, if set, is used in place of Listen. The Server closes it.
	Listener net.Listener
	// Logger may be nil, for silence.
	Logger *slog.Logger
	// Clock, if set, replaces the machine's clocks. Time then takes effect only when Tick is called.
	Clock func() core.Time
	// OpenEngine may be nil, for OpenNative.
	OpenEngine func(core.Options) (Engine, error)
}

// A Server is a running standalone server.
type Server struct {
	listener net.Listener
	logger   *slog.Logger
	clock    func() core.Time

	// mu guards the engine and the fields below it. A conn's lock may be taken under it.
	mu      sync.Mutex
	engine  Engine
	conns   map[core.ConnID]*conn
	lastID  core.ConnID
	closed  bool
	toFlush []*conn           // collected by deliver, within one call of Drive
	deliver func(core.Output) // s.collect, bound once
	idle    *sync.Cond        // on mu: a job has finished
	working [2]bool           // by lane: its goroutine is awake

	wake     [2]chan struct{} // by lane
	stop     chan struct{}
	stopOnce sync.Once
	workers  sync.WaitGroup // all but the connections' goroutines
	sockets  sync.WaitGroup
	done     chan struct{}
	err      error
}

// Start restores the data directory and begins to serve.
func Start(options Options) (*Server, error) {
	// The port comes first: if a ZooKeeper still holds it, its directory must not be touched.
	listener := options.Listener
	if listener == nil {
		var err error
		if listener, err = net.Listen("tcp", cmp.Or(options.Listen, "127.0.0.1:0")); err != nil {
			return nil, errors.Wrap(err, "cannot listen for clients: stop what holds the address, or choose another")
		}
	}
	s := &Server{
		listener: listener, logger: cmp.Or(options.Logger, slog.New(slog.DiscardHandler)), clock: options.Clock,
		conns: map[core.ConnID]*conn{}, stop: make(chan struct{}), done: make(chan struct{}),
		wake: [2]chan struct{}{make(chan struct{}, 1), make(chan struct{}, 1)},
	}
	s.deliver, s.idle = s.collect, sync.NewCond(&s.mu)
	if err := s.openEngine(options); err != nil {
		_ = listener.Close() // it never served
		return nil, err
	}
	if s.clock == nil {
		s.clock = machineClock()
		s.workers.Go(s.keepTime)
	} else {
		s.Tick()
	}
	s.workers.Go(func() { s.work(core.Commits) })
	s.workers.Go(func() { s.work(core.Chores) })
	s.workers.Go(s.accept)
	go s.shutDownWhenStopped()
	return s, nil
}

func (s *Server) openEngine(options Options) (err error) {
	engineOptions := core.Options{Settings: options.Settings, Fs: options.Fs, Logger: s.logger}
	if engineOptions.Fs == nil {
		engineOptions.Fs = disk.New()
	}
	engineOptions.Settings.ClientPort = int(addrPortOf(s.listener.Addr()).Port())
	_, _ = rand.Read(engineOptions.Entropy[:]) // never fails
	if options.OpenEngine == nil {
		options.OpenEngine = OpenNative
	}
	s.engine, err = options.OpenEngine(engineOptions)
	return err
}

func machineClock() func() core.Time {
	start := time.Now()
	return func() core.Time {
		now := time.Now()
		return core.Time{WallMs: now.UnixMilli(), ElapsedMs: now.Sub(start).Milliseconds()}
	}
}

// Addr returns the host:port on which the server listens.
func (s *Server) Addr() string { return s.listener.Addr().String() }

// Done is closed once the server has stopped, by Close or by a failure of its disk. Close says which.
func (s *Server) Done() <-chan struct{} { return s.done }

// Close stops the server: it commits what is pending, answers it, and releases the
// directory. Sessions stay open for the next start. It may be called more than once.
func (s *Server) Close() error {
	s.requestStop()
	<-s.done
	return s.err
}

// Report describes the server, or returns nil if it has stopped.
func (s *Server) Report(parts monitor.Parts) (report *monitor.Report) {
	s.Drive(func(now core.Time) { report = s.engine.Report(parts, now) })
	return report
}

// ExpireSession ends a session as if it had timed out. It reports false if there is no such session.
func (s *Server) ExpireSession(id int64) (found bool) {
	s.Drive(func(now core.Time) { found = s.engine.ExpireSession(id, now) })
	return found
}

// Tick makes the server look at Options.Clock, and do what has become due.
func (s *Server) Tick() { s.Drive(func(now core.Time) { s.engine.Tick(now) }) }

// AwaitCommits returns once the server has no write left to commit.
func (s *Server) AwaitCommits() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.working[core.Commits] && !s.closed {
		s.idle.Wait()
	}
}

func (s *Server) requestStop() { s.stopOnce.Do(func() { close(s.stop) }) }

func (s *Server) shutDownWhenStopped() {
	<-s.stop
	_ = s.listener.Close() // which ends accept
	s.workers.Wait()
	s.Drive(func(now core.Time) {
		s.err, s.closed = s.engine.Close(now), true
		s.idle.Broadcast()
	})
	// An engine that has trapped cannot name its connections.
	s.mu.Lock()
	for _, c := range s.conns {
		c.post(core.Output{Close: true})
		_ = c.socket.SetDeadline(time.Now().Add(partingTime)) // fails only if it is closed already
		go c.flush()
	}
	s.mu.Unlock()
	s.sockets.Wait()
	close(s.done)
}
