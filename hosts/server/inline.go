package server

import (
	"time"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/wire"
)

// This is for connections that no event loop reads.
// A client that sent one write is most likely waiting for it, so its goroutine has nothing to read.
// If the Commits lane is idle, that goroutine runs one sync itself, inline, which saves waking a thread.

func isOneFrame(data []byte) bool {
	d := wire.NewDecoder(data)
	d.Buffer()
	return !d.Failed() && len(d.Rest()) == 0
}

// beginInlineCommit is called under the lock. Unless it returns nil, runInlineCommit must follow.
func (s *Server) beginInlineCommit(c *conn) (run func()) {
	if _, parallel := s.engine.(parallelEngine); !parallel || s.working[core.Commits] {
		return nil
	}
	run = s.beginJob(core.Commits)
	if run != nil {
		s.working[core.Commits], s.committer = true, c
	}
	return run
}

// runInlineCommit reports whether another goroutine has become the connection's reader meanwhile.
func (s *Server) runInlineCommit(run func()) (readerSpawned bool) {
	began := time.Now()
	run()
	took := time.Since(began)
	s.Drive(func(now core.Time) {
		readerSpawned = s.readerSpawned
		s.working[core.Commits], s.committer, s.readerSpawned = s.finishJob(core.Commits, took, now), nil, false
		s.idle.Broadcast()
	})
	return readerSpawned
}

// spawnReader is called at each tick, so that a stalled disk hides neither a client's pings nor its death.
func (s *Server) spawnReader(now core.Time) {
	if s.committer == nil || s.readerSpawned {
		return
	}
	s.readerSpawned = true
	s.engine.Receive(s.committer.id, nil, now) // stands in for pings that the new reader has not read yet
	go s.committer.read()
}

// awaitInlineCommit is for a server that is stopping, and so begins no more inline commits.
func (s *Server) awaitInlineCommit() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.committer != nil {
		s.idle.Wait()
	}
}
