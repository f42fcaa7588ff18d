// Package server runs a ZooKeeper server inside a Go program, on any afero.Fs.
//
// It gives the engine what the engine lacks: sockets, a clock and
// goroutines. An event loop, or else the connection's own goroutine, hands the engine
// all that one read returned and writes out all the replies in one call. The log is
// synced and snapshots are written outside the engine's lock, in two lanes.
package server

import (
	"cmp"
	"crypto/rand"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/sasl"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/fsbackend/disk"
	"github.com/paddock-zk/paddock/hosts/internal/machine"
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
	// TLS, if set, adds a secure port.
	TLS *TLS
	// Expiries, if set, adds the certificates of the caller's own ports to the metrics.
	Expiries Expiries
	// SASL, if set, is offered in place of DIGEST-MD5. Only the native engine takes it.
	SASL sasl.Mechanism
	// Logger may be nil, for silence.
	Logger *slog.Logger
	// Clock, if set, replaces the machine's clocks, and must be safe for concurrent use. Time then takes effect only when Tick is called.
	Clock func() core.Time
	// SlowSync is how long a sync of the log may take before a warning is logged. 0 is one second.
	SlowSync time.Duration
	// OpenEngine may be nil, for OpenNative.
	OpenEngine func(core.Options) (Engine, error)
	// WrapEngine, if set, is given the engine, also an ensemble member's, and returns the one to drive.
	// It must not call the Server, which has not started yet.
	WrapEngine func(*Server, Engine) Engine
	// Flush, if set, follows each use of the engine, outside its lock. An ensemble's member sends its messages there.
	Flush func()
	// Predecessor, if set, is a running server on the same ports and directory. Start returns it,
	// with this OpenEngine and Flush, so that clients which its engine has suspended keep their connections.
	Predecessor *Server
}

// A Server is a running standalone server.
type Server struct {
	listeners  []net.Listener // the plain one first
	tls        clientTLS
	handshakes struct{ running, failed atomic.Int64 } // of TLS
	auditor    auditor
	logger     *slog.Logger
	clock      func() core.Time
	options    Options
	dir        store.Dir
	buffers    buffers
	inbox      inbox
	loops      loops

	// mu guards the engine and the fields below it. A conn's lock may be taken under it.
	mu       sync.RWMutex
	engine   Engine
	expiries Expiries
	conns    map[core.ConnID]*conn
	lastID   core.ConnID
	closed   bool
	toFlush  []*conn           // collected by deliver, within one call of Drive
	deliver  func(core.Output) // s.collect, bound once
	idle     *sync.Cond        // on mu: a job has finished
	working  [2]bool           // by lane: a goroutine is running its jobs

	committer     *conn // the connection whose goroutine is running a commit, if one is
	readerSpawned bool  // another goroutine reads from it
	reopening     int   // calls of Reopen that wait for the lanes, which take no job meanwhile
	syncs         syncStats
	loads         monitor.Timer

	wake     [2]chan struct{} // by lane
	stop     chan struct{}
	stopOnce sync.Once
	workers  sync.WaitGroup // all but the connections' goroutines
	sockets  sync.WaitGroup // the connections
	done     chan struct{}
	err      error
}

// Start restores the data directory and begins to serve.
func Start(options Options) (*Server, error) {
	if s := options.Predecessor; s != nil {
		return s, s.takeOver(options)
	}
	s := &Server{
		logger: cmp.Or(options.Logger, slog.New(slog.DiscardHandler)), clock: options.Clock, expiries: options.Expiries,
		conns: map[core.ConnID]*conn{}, stop: make(chan struct{}), done: make(chan struct{}),
		wake: [2]chan struct{}{make(chan struct{}, 1), make(chan struct{}, 1)},
	}
	options.Settings.MemoryLimitBytes = cmp.Or(options.Settings.MemoryLimitBytes, machine.MemoryLimit())
	s.buffers.setLimits(&options.Settings)
	s.deliver, s.idle = s.collect, sync.NewCond(&s.mu)
	// The ports come first: if a ZooKeeper still holds one, its directory must not be touched.
	if err := s.listen(&options); err != nil {
		return nil, err
	}
	if err := s.openEngine(options, nil); err != nil {
		s.auditor.log("serverStart", "failure")
		s.closeListeners()
		return nil, err
	}
	s.auditor.log("serverStart", "success")
	s.options, s.syncs.threshold = options, options.SlowSync
	s.dir = store.NewDir(cmp.Or[afero.Fs](options.Fs, disk.New()), options.Settings.DataDir, options.Settings.DataLogDir)
	if s.clock == nil {
		s.clock = machineClock()
		s.workers.Go(s.runTicks)
	} else {
		s.Tick()
	}
	s.workers.Go(func() { s.work(core.Commits) })
	s.workers.Go(func() { s.work(core.Background) })
	for _, listener := range s.listeners {
		s.workers.Go(func() { s.accept(listener) })
	}
	go s.shutDownWhenStopped()
	return s, nil
}

func (s *Server) openEngine(options Options, predecessor *core.Engine) (err error) {
	engineOptions := core.Options{Settings: options.Settings, Fs: options.Fs, Logger: s.logger, SASL: options.SASL, Predecessor: predecessor}
	if engineOptions.Fs == nil {
		engineOptions.Fs = disk.New()
	}
	s.auditor, err = newAuditor(&engineOptions.Settings.Security, s.logger)
	if err != nil {
		return err
	}
	_, _ = rand.Read(engineOptions.Entropy[:]) // never fails
	if options.OpenEngine == nil {
		options.OpenEngine = OpenNative
	}
	began := time.Now()
	s.engine, err = options.OpenEngine(engineOptions)
	s.loads.Add(time.Since(began))
	if err == nil && options.WrapEngine != nil {
		s.engine = options.WrapEngine(s, s.engine)
	}
	return err
}

func machineClock() func() core.Time {
	start := time.Now()
	return func() core.Time {
		now := time.Now()
		return core.Time{WallMs: now.UnixMilli(), ElapsedMs: now.Sub(start).Milliseconds()}
	}
}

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
	if parts&monitor.Timings != 0 {
		s.refreshHostMetrics()
	}
	s.Drive(func(now core.Time) {
		report = s.engine.Report(parts, now)
		if report != nil {
			s.markSecure(report.Connections)
		}
	})
	return report
}

// ExpireSession ends a session as if it had timed out. It reports false if there is no such session.
func (s *Server) ExpireSession(id int64) (found bool) {
	s.Drive(func(now core.Time) { found = s.engine.ExpireSession(id, now) })
	return found
}

// Tick makes the server look at Options.Clock, and do what has become due.
func (s *Server) Tick() { s.Drive(func(now core.Time) { s.tick(now) }) }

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
	s.closeListeners()
	s.awaitInlineCommit()
	s.workers.Wait()
	s.Drive(func(now core.Time) {
		s.err, s.closed = s.engine.Close(now), true
		s.idle.Broadcast()
	})
	// An engine that has trapped cannot list its connections.
	s.mu.Lock()
	for _, c := range s.conns {
		c.post(core.Output{Close: true})
		_ = c.socket.SetDeadline(time.Now().Add(closeTimeout)) // fails only if it is closed already
		go c.flush()
	}
	s.mu.Unlock()
	s.sockets.Wait()
	s.loops.stop()
	s.auditor.log("serverStop", "invoked")
	close(s.done)
}
