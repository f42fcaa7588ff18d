package server

import (
	"time"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/wire"
)

// A client that sent one write is most likely waiting for it, so its goroutine has nothing to read.
// If the Commits lane is idle, that goroutine borrows it for one sync, which saves waking a thread.

func isOneFrame(data []byte) bool {
	d := wire.NewDecoder(data)
	d.Buffer()
	return !d.Failed() && len(d.Rest()) == 0
}

// borrowCommits is called under the lock. Unless it returns nil, runBorrowed must follow.
func (s *Server) borrowCommits(c *conn) (run func()) {
	if _, native := s.engine.(overlapper); !native || s.working[core.Commits] || !s.takesJobs() {
		return nil
	}
	if run = s.engine.Begin(core.Commits); run != nil {
		s.working[core.Commits], s.borrower = true, c
	}
	return run
}

// runBorrowed reports whether another goroutine has become the connection's reader meanwhile.
func (s *Server) runBorrowed(run func()) (relieved bool) {
	began := time.Now()
	run()
	took := time.Since(began)
	s.Drive(func(now core.Time) {
		relieved = s.relieved
		s.working[core.Commits], s.borrower, s.relieved = s.finishJob(core.Commits, took, now), nil, false
		s.idle.Broadcast()
	})
	return relieved
}

// relieveBorrower is called at each tick, so that a stalled disk hides neither a client's pings nor its death.
func (s *Server) relieveBorrower(now core.Time) {
	if s.borrower == nil || s.relieved {
		return
	}
	s.relieved = true
	s.engine.Receive(s.borrower.id, nil, now) // in place of pings that this tick comes too early for
	s.sockets.Go(s.borrower.read)
}

// awaitBorrower is for a server that is stopping, and so lends the lane no more.
func (s *Server) awaitBorrower() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.borrower != nil {
		s.idle.Wait()
	}
}
