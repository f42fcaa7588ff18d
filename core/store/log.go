package store

import (
	"os"
	"path/filepath"

	"github.com/pkg/errors"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/txnlog"
)

// maxBatchBytes bounds how long one sync, and the applying after it, can take.
const maxBatchBytes = 4 << 20

// A Batch is transactions that are written and synced together, after the steps that were queued before them.
type Batch struct {
	// Number counts the batches from 1.
	Number int64
	// Records is for txnlog.Payloads. It may be empty.
	Records []byte
	// Count is how many they are.
	Count int64

	steps               []func() error
	firstZxid, lastZxid int64
	then                afterBatch
}

// Append adds the payload of the next transaction to a batch.
func (s *Store) Append(payload []byte) {
	batch := s.openBatch(func(last *Batch) bool { return last.then == keepAppending && len(last.Records) < maxBatchBytes })
	zxid, before := txn.PeekZxid(payload), len(batch.Records)
	batch.Count++
	if before == 0 {
		batch.Records, batch.firstZxid = s.spare[:0], zxid
		s.spare = nil
	}
	batch.Records, batch.lastZxid = txnlog.AppendRecord(batch.Records, payload, before == 0 && s.options.ForceSync), zxid
	batch.then = s.schedule.count(len(batch.Records) - before)
}

// Enqueue has the log's writer run step after all that is appended so far, and before the rest. That orders side files with the log.
func (s *Store) Enqueue(step func() error) {
	batch := s.openBatch(func(last *Batch) bool { return len(last.Records) == 0 })
	batch.steps = append(batch.steps, step)
}

// openBatch returns the newest batch if it can take more, and otherwise begins one.
func (s *Store) openBatch(takesMore func(last *Batch) bool) *Batch {
	if s.batches.Len() == 0 || !takesMore(*s.batches.Back()) {
		s.lastBatch++
		s.batches.Push(&Batch{Number: s.lastBatch})
	}
	return *s.batches.Back()
}

// LastBatch returns the Number of the batch that completes all that is appended or queued so far.
func (s *Store) LastBatch() int64 { return s.lastBatch }

// Writing reports whether a batch has been handed out and not yet finished.
func (s *Store) Writing() bool { return s.lastBatch-int64(s.batches.Len()) > s.finishedBatch }

// Durable reports whether all that is appended or queued has been written.
func (s *Store) Durable() bool { return s.finishedBatch == s.lastBatch }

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
	for _, step := range batch.steps {
		if err := step(); err != nil {
			return err
		}
	}
	if len(batch.Records) == 0 {
		return nil
	}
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
	s.finishedBatch = batch.Number
	if batch.Records != nil {
		s.spare = batch.Records
	}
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
	// A member keeps the cache, since a leader searches its log for a follower that is behind.
	if s.options.ForceSync && s.standalone() {
		s.log.BypassCache()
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
