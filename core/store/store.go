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
	"os"
	"path/filepath"

	"github.com/pkg/errors"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/internal/fifo"
	"github.com/paddock-zk/paddock/core/session"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/txnlog"
)

// maxBatchBytes bounds how long one sync, and the applying after it, can take.
const maxBatchBytes = 4 << 20

// A Store is an open data directory.
type Store struct {
	options Options
	dir     Dir
	unlock  func()
	state   *state.State

	schedule    schedule
	batches     fifo.Queue[*Batch] // not yet handed out; only the last can be open
	spare       []byte
	uncommitted Uncommitted

	// log belongs to WriteBatch. It is nil between a roll and the next batch.
	log *txnlog.Writer

	snapshot     *snapshotTask
	snapshotZxid int64  // of the last one begun, or else of the one restored
	unusable     []File // the snapshots that restore skipped
	purgePending bool
	hold         LogHold
	closing      bool

	// The batch after a snapshot's last starts a log, with four syncs. Background jobs
	// wait for it, or each sync would wait behind a step of that snapshot.
	snapshotFollows bool // the last batch handed out
	startsLog       *Batch
}

// A Batch is transactions that are written and synced together.
type Batch struct {
	// Records is for txnlog.Payloads.
	Records             []byte
	firstZxid, lastZxid int64
	then                afterBatch
}

// State returns the state. The caller applies each batch to it.
func (s *Store) State() *state.State { return s.state }

// Dir returns where the files are.
func (s *Store) Dir() Dir { return s.dir }

// Secret returns the key of the session passwords.
func (s *Store) Secret() *session.Secret { return &s.options.Secret }

// Append adds the payload of the next transaction to a batch.
func (s *Store) Append(payload []byte) {
	zxid := txn.PeekZxid(payload)
	opens := s.batches.Len() == 0
	if !opens {
		last := *s.batches.Back()
		opens = last.then != keepAppending || len(last.Records) >= maxBatchBytes
	}
	if opens {
		s.batches.Push(&Batch{Records: s.spare[:0], firstZxid: zxid})
		s.spare = nil
	}
	batch := *s.batches.Back()
	before := len(batch.Records)
	batch.Records, batch.lastZxid = txnlog.AppendRecord(batch.Records, payload, opens && s.options.ForceSync), zxid
	batch.then = s.schedule.count(len(batch.Records) - before)
}

// HasBatch reports whether NextBatch has something to give.
func (s *Store) HasBatch() bool { return s.batches.Len() > 0 }

// NextBatch hands out the oldest batch, to which nothing more is added. Batches must be written in order.
func (s *Store) NextBatch() *Batch {
	batch := s.batches.Pop()
	if s.snapshotFollows {
		s.startsLog = batch
	}
	s.snapshotFollows = batch.then == rollAndSnapshot && s.snapshot == nil
	return batch
}

// WriteBatch makes a batch durable. After an error the Store can only be closed.
func (s *Store) WriteBatch(batch *Batch) error {
	var err error
	if s.log == nil {
		err = s.startLog(batch)
	} else {
		err = s.log.Append(batch.Records)
		if err == nil && s.options.ForceSync {
			err = s.log.Sync()
		}
	}
	if err == nil && batch.then != keepAppending {
		err = s.closeLog()
	}
	return err
}

// FinishBatch takes back a batch that is written. A snapshot that is due is of the state as it then is.
func (s *Store) FinishBatch(batch *Batch) {
	s.spare = batch.Records
	if batch == s.startsLog {
		s.startsLog = nil
	}
	if batch.then == rollAndSnapshot {
		s.BeginSnapshot()
	}
}

// startLog names a log only once its first batch is durable, since ZooKeeper cannot start on a log without a header.
func (s *Store) startLog(first *Batch) error {
	temp := filepath.Join(s.dir.LogDir, tempLogName)
	file, err := createFile(s.dir.Fs, temp, fileMode)
	if err != nil {
		return errors.Wrap(err, "cannot create a transaction log")
	}
	s.log, err = txnlog.NewWriter(file, s.options.PreAllocBytes)
	if err != nil {
		return err
	}
	if err := s.log.Append(first.Records); err != nil {
		return err
	}
	if err := s.log.Sync(); err != nil {
		return err
	}
	path := filepath.Join(s.dir.LogDir, LogName(first.firstZxid))
	err = s.log.Reopen(func() (afero.File, error) { // Windows renames no open file
		if err := publish(s.dir.Fs, temp, path); err != nil {
			return nil, err
		}
		return s.dir.Fs.OpenFile(path, os.O_RDWR, 0)
	})
	if err != nil {
		return err
	}
	return s.dir.writeSideFile(&s.options.Secret, first.lastZxid)
}

func (s *Store) closeLog() error {
	log := s.log
	s.log = nil
	if log == nil {
		return nil
	}
	return log.Close()
}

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
	_ = s.closeLog() // the failure that led here is the one to report
	_ = s.dir.Fs.Remove(filepath.Join(s.dir.LogDir, tempLogName))
	s.abandonSnapshot()
	s.unlock()
}
