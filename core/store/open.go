package store

import (
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core/session"
	"github.com/paddock-zk/paddock/core/snapshot"
)

// Options configures a Store.
type Options struct {
	Dir     Dir
	Restore RestoreOptions
	// CreateDirs makes the data directories if they are missing.
	CreateDirs bool
	// RequireData refuses a standalone server's directory that holds neither data nor the initialize file.
	RequireData bool

	ForceSync     bool
	PreAllocBytes int64
	// SnapCount and SnapBytes bound the log between snapshots, LogBytes that in one file. 0 bytes is no bound.
	SnapCount           int
	SnapBytes, LogBytes int64
	Format              snapshot.Format

	RetainSnapshots    int
	PurgeAfterSnapshot bool

	// Random chooses the points at which to snapshot.
	Random *rand.Rand
	// Secret is stored if the directory has none.
	Secret session.Secret
	Logger *slog.Logger
}

// Open locks the directory, restores its state, and prepares it for appending.
func Open(options Options) (*Store, error) {
	if err := options.Dir.Create(options.CreateDirs); err != nil {
		return nil, err
	}
	unlock, err := options.Dir.Lock()
	if err != nil {
		return nil, err
	}
	s := &Store{options: options, dir: options.Dir, unlock: unlock, snapshotLimit: math.MaxInt64}
	if err := s.recover(); err != nil {
		unlock()
		return nil, err
	}
	return s, nil
}

func (s *Store) standalone() bool { return s.options.Restore.CommittedZxid == nil }

func (s *Store) recover() error {
	files, err := s.dir.List()
	if err != nil {
		return err
	}
	for _, stray := range files.Strays {
		s.options.Logger.Warn("ignoring a file that is not named as a log or snapshot is; move it away, since ZooKeeper may load it", "file", stray)
	}
	if s.standalone() && s.options.RequireData {
		if err := s.dir.RequireData(files); err != nil {
			return err
		}
	}
	restored, err := s.dir.Restore(files, s.options.Restore)
	if err != nil {
		return err
	}
	s.state, s.uncommitted, s.snapshotZxid = restored.State, restored.Uncommitted, restored.Snapshot.Zxid
	s.report(restored)
	for _, skipped := range restored.Skipped {
		s.unusable = append(s.unusable, skipped.File)
	}
	if err := s.makeDurable(restored); err != nil {
		return errors.Wrap(err, "cannot prepare the data directory")
	}
	if s.standalone() {
		// Only now that a snapshot is durable, so that a crash during the first start does not use the file up.
		if _, err := s.dir.RemoveInitializeFile(); err != nil {
			return err
		}
	}
	s.schedule = newSchedule(&s.options, restored.Replayed, restored.ReplayedBytes)
	// ZooKeeper cannot start on all that it writes, nor on all the damage that Paddock can skip.
	if restored.FromZooKeeper || len(restored.Skipped) > 0 {
		s.schedule.chooseNextSnapshot()
		s.BeginSnapshot()
		s.snapshot.started = true // ahead of any purge, which can then count it
	}
	return nil
}

func (s *Store) report(restored *Restored) {
	log := s.options.Logger
	for _, skipped := range restored.Skipped {
		log.Warn("skipped an unusable snapshot; the logs hold its transactions", "file", skipped.Path, "reason", skipped.Reason)
	}
	for _, note := range restored.Notes {
		log.Warn("found a harmless irregularity in the data files", "detail", note)
	}
	// A restore or a repair leaves only a snapshot, at the start of an epoch. So does a member's refill, anywhere.
	if restored.Tail == nil && uint32(restored.State.LastZxid) > 0 && s.standalone() {
		log.Warn("found a snapshot but no log; if the logs are elsewhere, stop now and set dataLogDir", "logDir", s.dir.LogDir)
	}
}

// makeDurable makes all that was restored durable, before any of it is served. A
// killed process leaves writes that can be read and that a power cut would still lose.
func (s *Store) makeDurable(restored *Restored) error {
	for _, temp := range []string{
		filepath.Join(s.dir.LogDir, tempLogName),
		filepath.Join(s.dir.SnapshotDir, tempSnapshotName),
		filepath.Join(s.dir.SnapshotDir, tempSideFileName),
	} {
		if err := s.dir.Fs.Remove(temp); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return errors.WithStack(err)
		}
	}
	if restored.Tail != nil {
		if err := s.truncateTail(restored.Tail); err != nil {
			return err
		}
	}
	if s.standalone() {
		if err := s.leaveEnsemble(); err != nil {
			return err
		}
	}
	for _, folder := range s.dir.folders() {
		if err := syncDir(s.dir.Fs, folder); err != nil {
			return err
		}
		if err := syncAncestors(s.dir.Fs, folder); err != nil {
			return err
		}
	}
	orphans := s.state.DropOrphans()
	for _, id := range orphans {
		s.options.Logger.Warn("deleted the ephemeral nodes of a session that is not open", "session", fmt.Sprintf("%#x", uint64(id)))
	}
	// No transaction records those deletions, so no log may follow them until a snapshot does.
	if len(orphans) > 0 || restored.Snapshot.Path == "" {
		if err := s.dir.WriteSnapshot(s.state, s.options.Format); err != nil {
			return err
		}
	}
	side, err := s.dir.readSideFile()
	if err != nil {
		return err
	}
	copy(s.options.Secret[:], side.Secret)
	return s.dir.writeSideFile(&s.options.Secret, restored.lastLogged())
}

// truncateTail ends the newest log at its last good record, and saves any torn bytes in another file.
func (s *Store) truncateTail(tail *Tail) error {
	file, err := s.dir.Fs.OpenFile(tail.Path, os.O_RDWR, 0)
	if err != nil {
		return errors.WithStack(err)
	}
	if tail.TornEnd > 0 {
		err = s.saveTornBytes(tail, file)
	}
	if err == nil && tail.Keep > 0 {
		err = file.Truncate(tail.Keep)
	}
	if closeErr := syncAndClose(file); err == nil {
		err = closeErr
	}
	if err == nil && tail.Keep == 0 {
		s.options.Logger.Info("removing the newest log, which holds no transaction", "file", tail.Path)
		err = s.dir.Fs.Remove(tail.Path)
	}
	return errors.WithStack(err)
}

func (s *Store) saveTornBytes(tail *Tail, log io.ReaderAt) error {
	size := tail.TornEnd - tail.Keep
	aside := filepath.Join(s.dir.LogDir, fmt.Sprintf("%s%s.%d", droppedPrefix, filepath.Base(tail.Path), tail.Keep))
	s.options.Logger.Warn("dropping an interrupted write at the end of the newest log",
		"file", tail.Path, "offset", tail.Keep, "bytes", size, "afterZxid", fmt.Sprintf("%#x", s.state.LastZxid), "keptIn", aside)
	return writeDurably(s.dir.Fs, tempLogName, aside, fileMode, func(w io.Writer) error {
		_, err := io.Copy(w, io.NewSectionReader(log, tail.Keep, size))
		return err
	})
}
