package store

import (
	"slices"

	"github.com/pkg/errors"
)

// SchedulePurge makes a purge one of the next background jobs.
func (s *Store) SchedulePurge() { s.purgePending = true }

// purge never fails the Store: files that are left only take room.
func (s *Store) purge(hold LogHold) error {
	removed, err := s.dir.purge(s.options.RetainSnapshots, hold, s.unusable)
	if err != nil {
		s.options.Logger.Warn("could not purge old files", "error", err)
	} else if removed > 0 {
		s.options.Logger.Debug("purged old files", "files", removed)
	}
	return nil
}

// purge keeps the newest retain snapshots that read back whole, the damaged ones among
// and after them, and the logs that the oldest needs. With fewer good ones it keeps everything.
// The snapshots in unusable have been found not to load, though their checksums may be good.
func (d Dir) purge(retain int, hold LogHold, unusable []File) (removed int, err error) {
	files, err := d.List()
	if err != nil || len(files.Snapshots) < retain {
		return 0, err
	}
	oldestKept, good := len(files.Snapshots), 0
	for oldestKept > 0 && good < retain {
		oldestKept--
		file := files.Snapshots[oldestKept]
		if _, err := d.CheckSnapshot(file); err == nil && !slices.Contains(unusable, file) {
			good++
		}
	}
	if good < retain {
		return 0, errors.Errorf("only %d of %d snapshots are usable, so all files are kept", good, len(files.Snapshots))
	}
	staleSnapshots := files.Snapshots[:oldestKept]
	staleLogs := files.Logs[:len(files.Logs)-len(files.LogsFrom(files.Snapshots[oldestKept].Zxid))]
	// Snapshots go first, so that an interruption leaves none without its logs.
	for _, stale := range [][]File{staleSnapshots, hold.deletable(staleLogs, files)} {
		for _, file := range stale {
			if err := d.Fs.Remove(file.Path); err != nil {
				return removed, errors.WithStack(err)
			}
			removed++
		}
	}
	return removed, nil
}
