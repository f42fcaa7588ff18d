package store

import (
	"bytes"
	"cmp"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core/session"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/txnlog"
)

// MemberFileName is the side file of an ensemble's member, in SnapshotDir.
const MemberFileName = "paddock.raft"

// Uncommitted is the end of a member's log, which restore has checked and not applied.
type Uncommitted struct {
	Payloads [][]byte // without batch marks
	// Unmarked is true if some are in a log whose batches are not marked, as ZooKeeper's are not.
	Unmarked bool
}

// keepUncommitted keeps a transaction from the state if it is past CommittedZxid.
func (r *replayer) keepUncommitted(c *logCursor, t *txn.Txn, payload []byte) bool {
	if r.options.CommittedZxid == nil || t.Zxid <= *r.options.CommittedZxid {
		return false
	}
	r.Uncommitted.Payloads = append(r.Uncommitted.Payloads, bytes.Clone(t.Unmarked(payload)))
	r.Uncommitted.Unmarked = r.Uncommitted.Unmarked || !c.marked
	return true
}

// lastLogged returns the zxid at which the logs end, applied or not.
func (r *Restored) lastLogged() int64 {
	if held := r.Uncommitted.Payloads; len(held) > 0 {
		return txn.PeekZxid(held[len(held)-1])
	}
	return r.State.LastZxid
}

// TakeUncommitted hands over what restore did not apply.
func (s *Store) TakeUncommitted() Uncommitted {
	taken := s.uncommitted
	s.uncommitted = Uncommitted{}
	return taken
}

// leaveEnsemble is for a member's directory that is served standalone. The
// member's record would take the writes to come for entries of the ensemble's log.
func (s *Store) leaveEnsemble() error {
	err := s.dir.Fs.Remove(filepath.Join(s.dir.SnapshotDir, MemberFileName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	s.options.Logger.Warn("serving an ensemble member's directory standalone; it has now left that ensemble", "directory", s.dir.SnapshotDir)
	return errors.WithStack(err)
}

// Truncate removes the transactions after zxid. Like WriteBatch it runs in the
// place of a batch. Files go newest first, so that a crash leaves a prefix of the log.
func (s *Store) Truncate(zxid int64) error {
	if err := s.closeLog(); err != nil {
		return err
	}
	if err := s.dir.writeSideFile(&s.options.Secret, zxid); err != nil {
		return err
	}
	files, err := s.dir.List()
	for _, log := range slices.Backward(files.Logs) {
		if log.Zxid <= zxid {
			return errors.Wrap(s.dir.cutLog(log, zxid), "cannot truncate the transaction log")
		}
		if err := s.dir.RemoveDurably(log.Path); err != nil {
			return errors.Wrap(err, "cannot truncate the transaction log")
		}
	}
	return err
}

func (d Dir) cutLog(log File, zxid int64) error {
	file, err := d.Fs.OpenFile(log.Path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	reader := txnlog.NewReader(file, log.Size, log.Zxid)
	for err == nil {
		var record txnlog.Record
		var gap *txnlog.Gap
		record, err = reader.Next()
		if errors.As(err, &gap) {
			err = nil // restore has found it harmless
		} else if err == nil && record.Zxid() > zxid {
			err = cmp.Or(file.Truncate(record.Offset), io.EOF)
		}
	}
	if closeErr := syncAndClose(file); errors.Is(err, io.EOF) {
		return closeErr
	}
	return err
}

// Sync makes the names in SnapshotDir durable.
func (d Dir) Sync() error { return syncDir(d.Fs, d.SnapshotDir) }

// RemoveDurably removes a file, if it is there, so that no crash brings it back.
func (d Dir) RemoveDurably(path string) error {
	if err := d.Fs.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return errors.WithStack(err)
	}
	return syncDir(d.Fs, filepath.Dir(path))
}

// WriteSmallFile durably replaces a file in SnapshotDir. Calls must not overlap with one another or with WriteBatch.
func (d Dir) WriteSmallFile(name string, contents []byte, secret bool) error {
	mode := os.FileMode(fileMode)
	if secret {
		mode = privateMode
	}
	return writeDurably(d.Fs, tempSideFileName, filepath.Join(d.SnapshotDir, name), mode, func(w io.Writer) error {
		_, err := w.Write(contents)
		return err
	})
}

// Replace makes a synced snapshot, from another server, all that the directory holds.
// With no snapshot path it leaves the directory empty. The old files are deleted, or
// moved to a folder of that name. After a crash, calling it again completes it.
func (d Dir) Replace(incoming File, secret *session.Secret, keepIn string) error {
	if incoming.Path != "" {
		if _, err := d.Fs.Stat(incoming.Path); errors.Is(err, fs.ErrNotExist) {
			return d.Sync() // renaming it was the last step
		}
	}
	files, err := d.List()
	if err != nil {
		return err
	}
	if err := syncDir(d.Fs, d.LogDir); err != nil { // a process that was killed here may have just removed a log
		return err
	}
	// One at a time, logs first and newest first, so that a crash leaves an earlier state and not a broken one.
	for _, old := range slices.Backward(slices.Concat(files.Snapshots, files.Logs)) {
		if err := d.removeOrMove(old.Path, keepIn); err != nil {
			return errors.WithStack(err)
		}
	}
	if err := d.writeSideFile(secret, incoming.Zxid); err != nil || incoming.Path == "" {
		return err
	}
	return publish(d.Fs, incoming.Path, filepath.Join(d.SnapshotDir, SnapshotName(incoming.Zxid, incoming.Compression)))
}

func (d Dir) removeOrMove(path, keepIn string) error {
	if keepIn == "" {
		return d.RemoveDurably(path)
	}
	folder := filepath.Join(filepath.Dir(path), keepIn)
	if err := d.Fs.MkdirAll(folder, dirMode); err != nil {
		return err
	}
	if err := syncDir(d.Fs, filepath.Dir(path)); err != nil { // or the folder could vanish with the file in it
		return err
	}
	if err := publish(d.Fs, path, filepath.Join(folder, filepath.Base(path))); err != nil {
		return err
	}
	return syncDir(d.Fs, filepath.Dir(path))
}
