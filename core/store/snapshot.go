package store

import (
	"fmt"
	"io"
	"path/filepath"

	"github.com/pkg/errors"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/snapshot"
	"github.com/paddock-zk/paddock/core/state"
)

const (
	// snapshotStepBytes bounds how long a snapshot keeps requests waiting: for the lock while a
	// step is encoded, and for the disk, since a sync of the log waits behind that of the step.
	snapshotStepBytes = 256 << 10
	// idleStepsPerSync applies when no request waits for the disk. Else each step is synced.
	idleStepsPerSync = 16
)

// A snapshotTask is a snapshot under way.
type snapshotTask struct {
	encoder *snapshot.Encoder
	started bool
	steps   int

	// These belong to the running background job.
	chunk  []byte
	file   afero.File
	writer *snapshot.Writer
}

// BeginSnapshot starts a snapshot of the state as it is, unless one is under way.
func (s *Store) BeginSnapshot() {
	if s.snapshot != nil {
		s.options.Logger.Warn("skipping a snapshot: the last one is still being written", "zxid", fmt.Sprintf("%#x", s.state.LastZxid))
		return
	}
	s.snapshot, s.snapshotZxid = &snapshotTask{encoder: snapshot.NewEncoder(s.state)}, s.state.LastZxid
}

// LatestSnapshot returns the last snapshot begun, or else the zxid of the one restored, and whether it is complete.
func (s *Store) LatestSnapshot() (file File, complete bool) {
	format := s.options.Format
	return File{Path: s.dir.snapshotPath(s.snapshotZxid, format), Zxid: s.snapshotZxid, Compression: format.Compression}, s.snapshot == nil
}

func (s *Store) snapshotStep() *BackgroundJob {
	task, last := s.snapshot, false
	task.started, task.steps = true, task.steps+1
	sync := (s.options.ForceSync && !s.closing) || task.steps%idleStepsPerSync == 0
	task.chunk, last = task.encoder.Step(snapshotStepBytes, task.chunk)
	return &BackgroundJob{
		store: s,
		run:   func() error { return errors.Wrap(s.writeChunk(task, sync, last), "cannot write a snapshot") },
		finish: func() {
			if last {
				s.options.Logger.Debug("wrote a snapshot", "zxid", fmt.Sprintf("%#x", task.encoder.Zxid()))
				s.snapshot, s.purgePending = nil, s.purgePending || s.options.PurgeAfterSnapshot
			}
		},
	}
}

func (s *Store) writeChunk(task *snapshotTask, sync, last bool) (err error) {
	temp := filepath.Join(s.dir.SnapshotDir, tempSnapshotName)
	if task.writer == nil {
		task.file, err = createFile(s.dir.Fs, temp, fileMode)
		if err != nil {
			return err
		}
		task.writer = task.encoder.NewWriter(task.file, s.options.Format)
	}
	if err := task.writer.Write(task.chunk); err != nil {
		return err
	}
	if !last {
		if sync {
			return task.file.Sync()
		}
		return nil
	}
	if err := task.writer.Finish(); err != nil {
		return err
	}
	file := task.file
	task.file = nil
	if err := syncAndClose(file); err != nil {
		return err
	}
	return publish(s.dir.Fs, temp, s.dir.snapshotPath(task.encoder.Zxid(), s.options.Format))
}

func (s *Store) abandonSnapshot() {
	task := s.snapshot
	s.snapshot = nil
	if task == nil {
		return
	}
	task.encoder.Abandon()
	if task.file != nil {
		_ = task.file.Close() // what it holds is about to be removed
	}
	_ = s.dir.Fs.Remove(filepath.Join(s.dir.SnapshotDir, tempSnapshotName)) // else the next start does
}

func (d Dir) snapshotPath(zxid int64, format snapshot.Format) string {
	return filepath.Join(d.SnapshotDir, SnapshotName(zxid, format.Compression))
}

// WriteSnapshot durably writes a snapshot of a state that is not changing, in
// place of any other at its zxid. The caller holds the lock.
func (d Dir) WriteSnapshot(s *state.State, format snapshot.Format) error {
	path := d.snapshotPath(s.LastZxid, format)
	err := writeDurably(d.Fs, tempSnapshotName, path, fileMode, func(w io.Writer) error { return snapshot.Write(w, s, format) })
	if err != nil {
		return errors.Wrap(err, "cannot write a snapshot")
	}
	files, err := d.List()
	for _, twin := range files.Snapshots {
		if err == nil && twin.Zxid == s.LastZxid && twin.Path != path {
			err = errors.WithStack(d.Fs.Remove(twin.Path))
		}
	}
	return err
}
