// Package store keeps a state in a ZooKeeper data directory: it restores,
// appends, rolls, snapshots and purges, all through an afero.Fs.
//
// The directory is always one that ZooKeeper can start on. Restore gives every
// acknowledged write, or refuses and says why.
//
// A Store starts no goroutine. Its methods need exclusive use of the Store and
// its state, except WriteBatch and BackgroundJob.Run, which do the slow work. One of
// each may run beside each other and beside the rest.
package store

import (
	"path/filepath"

	"github.com/paddock-zk/paddock/core/internal/fifo"
	"github.com/paddock-zk/paddock/core/session"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/txnlog"
)

// A Store is an open data directory.
type Store struct {
	options Options
	dir     Dir
	unlock  func()
	state   *state.State

	schedule schedule
	batches  fifo.Queue[*Batch] // not yet handed out; only the last can be open
	// lastBatch is the Number of the newest batch, and finishedBatch that of the last one written.
	lastBatch, finishedBatch int64
	spare                    []byte
	uncommitted              Uncommitted

	// log belongs to WriteBatch. It is nil between a roll and the next batch.
	log *txnlog.Writer

	snapshot     *snapshotTask
	snapshotZxid int64  // of the last one begun, or else of the one restored
	unusable     []File // the snapshots that restore skipped
	purgePending bool
	hold         LogHold
	closing      bool
	// snapshotLimit is the last zxid that a snapshot may be written for.
	snapshotLimit     int64
	backgroundRunning bool
	released          bool

	// The batch after a snapshot's last starts a log, with four syncs. Background jobs
	// wait for it, or each sync would wait behind a step of that snapshot.
	snapshotFollows bool // the last batch handed out
	startsLog       *Batch
}

// State returns the state. The caller applies each batch to it.
func (s *Store) State() *state.State { return s.state }

// Dir returns where the files are.
func (s *Store) Dir() Dir { return s.dir }

// Secret returns the key of the session passwords.
func (s *Store) Secret() *session.Secret { return &s.options.Secret }

// Close records how far the log reaches, and releases the directory.
// Batches and background jobs that have not been run are dropped.
func (s *Store) Close() error {
	defer s.Abandon()
	if err := s.closeLog(); err != nil {
		return err
	}
	return s.dir.writeSideFile(&s.options.Secret, s.state.LastZxid)
}

// Abandon releases the directory after a failure, and records nothing as durable.
func (s *Store) Abandon() {
	if s.released {
		return
	}
	s.released = true
	_ = s.closeLog() // the failure that led here is the one to report
	_ = s.dir.Fs.Remove(filepath.Join(s.dir.LogDir, tempLogName))
	s.abandonSnapshot()
	s.unlock()
}
