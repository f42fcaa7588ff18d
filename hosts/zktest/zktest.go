// Package zktest runs a real ZooKeeper server inside a Go test, and makes it
// fail when the test says so.
//
//	server := zktest.Start(t)
//	conn, _, err := zk.Connect([]string{server.Addr()}, 10*time.Second)
//
// The server keeps its files in memory and shares nothing with any other, so
// tests may run in parallel. All methods are safe for concurrent use.
package zktest

import (
	"sync"
	"testing"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/fsbackend/mem"
	"github.com/paddock-zk/paddock/hosts/server"
)

// A Server is a standalone server on a loopback port, which it holds until Close.
type Server struct {
	*clientPort
	config config
	fail   func(error) // for the errors of controls, which return none

	mu      sync.Mutex // held for the whole of a control, so that controls do not overlap
	fs      *mem.Fs
	running *server.Server // nil while the server is down
	closed  bool
}

// Start starts a server that is closed when the test ends. Any failure fails the test.
func Start(t testing.TB, options ...Option) *Server {
	t.Helper()
	s, err := New(options...)
	if err != nil {
		t.Fatal(err)
	}
	s.fail = func(err error) { t.Error(err) }
	t.Cleanup(s.Close)
	return s
}

// New is Start for examples and TestMain, which have no test to fail. The caller
// must call Close. A later failure, such as a misused control, panics.
func New(options ...Option) (*Server, error) {
	s := &Server{config: newConfig(options), fail: func(err error) { panic(err) }}
	var err error
	s.fs, err = s.config.seed()
	if err != nil {
		return nil, errors.Wrap(err, "zktest")
	}
	s.clientPort, err = openClientPort(&s.config, func(err error) { s.fail(err) })
	if err != nil {
		return nil, errors.Wrap(err, "zktest")
	}
	if err := s.start(); err != nil {
		s.release()
		return nil, errors.Wrap(err, "zktest")
	}
	s.config.addStoredSessions(s.running.Report(monitor.Sessions))
	return s, nil
}

func (s *Server) start() error {
	options := server.Options{Settings: s.config.settings, Fs: s.fs, Logger: s.config.logger}
	if s.config.clock != nil {
		options.Clock = s.config.clock.Now
	}
	return s.beginRun(options, func(options server.Options) (err error) {
		s.running, err = server.Start(options)
		return err
	})
}

func (s *Server) stop() {
	if s.running == nil {
		return
	}
	s.endRun()
	err := s.running.Close()
	s.running = nil
	if err != nil {
		s.fail(errors.Wrap(err, "zktest: the server failed"))
	}
}

// Close stops the server permanently, and frees its port. It may be called more than once.
func (s *Server) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.release()
	s.closed = true
	s.stop()
}

// Stop shuts the server down cleanly. Until Restart, every connection is closed
// as it arrives, and no session expires.
func (s *Server) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stop()
}

// Crash is Stop by a power cut: all that was not yet synced is lost.
// Under the default settings that is never a write that was acknowledged.
func (s *Server) Crash() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == nil {
		return
	}
	s.endRun()
	s.fs = s.fs.CrashLosingAll()
	_ = s.running.Close() // it fails, since its filesystem is gone
	s.running = nil
}

// Restart stops the server if it is running, and starts it on the same files and
// address. Sessions and their ephemerals survive, and their timeouts start again.
func (s *Server) Restart() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		s.fail(errors.New("zktest: Restart after Close: use Stop for a server that is to come back"))
		return
	}
	s.stop()
	if err := s.start(); err != nil {
		s.fail(errors.Wrap(err, "zktest: cannot restart"))
	}
}

// ExpireSession ends a session as if it had timed out, and returns once its
// ephemerals are gone. It reports false if there is no such session, or the server is down.
func (s *Server) ExpireSession(id int64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == nil {
		return false
	}
	defer s.running.AwaitCommits()
	return s.running.ExpireSession(id)
}
