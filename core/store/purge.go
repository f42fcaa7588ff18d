package store

import "github.com/pkg/errors"

// SchedulePurge makes a purge one of the next chores.
func (s *Store) SchedulePurge() { s.purgeOwed = true }

// purge never fails the Store: files that are left only take room.
func (s *Store) purge(hold LogHold) error {
	removed, err := s.dir.purge(s.options.RetainSnapshots, hold)
	if err != nil {
		s.options.Logger.Warn("could not purge old files", "error", err)
	} else if removed > 0 {
		s.options.Logger.Debug("purged old files", "files", removed)
	}
	return nil
}

// purge keeps retain snapshots, counted from the newest that reads back whole,
// and the logs that the oldest of them needs. Newer, damaged ones stay too.
func (d Dir) purge(retain int, hold LogHold) (removed int, err error) {
	files, err := d.List()
	if err != nil || len(files.Snapshots) < retain {
		return 0, err
	}
	newestGood := len(files.Snapshots) - 1
	for ; newestGood >= 0; newestGood-- {
		if _, err := d.CheckSnapshot(files.Snapshots[newestGood]); err == nil {
			break
		}
	}
	if newestGood < 0 {
		return 0, errors.New("no snapshot reads back whole, so all files are kept")
	}
	oldestKept := max(newestGood+1-retain, 0)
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
