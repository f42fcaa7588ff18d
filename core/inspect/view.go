// Package inspect answers questions about a data directory, Paddock's or ZooKeeper's:
// whether its files are undamaged, what the tree was at any moment, and who changed what.
//
// It only reads, takes no lock, and works beside a running server. Whether a directory
// starts, and what it then holds, is decided by the replay that the server uses. Like the
// rest of the core it reads no clock, starts no goroutine and needs only an afero.Fs.
package inspect

import (
	"fmt"
	"io"
	"slices"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txnlog"
)

// openAttempts is far more than a server needs: it must roll or purge within the instant that each takes.
const openAttempts = 1000

// Options tunes a View.
type Options struct {
	// TrustEmptySnapshot and SkipDigests are those of the server.
	TrustEmptySnapshot, SkipDigests bool
	// Progress, if set, is told how far into a file each read gets.
	Progress func(path string, offset, size int64)
}

// A View is a directory as it was at one instant. It holds every file open, so a
// purge takes nothing from it, and it sees nothing that is appended later.
// It is not safe for concurrent use.
type View struct {
	dir     store.Dir // on frozen
	frozen  *frozenFs
	files   store.Listing
	restore store.RestoreOptions
}

// Open takes a view of a directory.
func Open(dir store.Dir, options Options) (*View, error) {
	v := &View{dir: dir, restore: store.RestoreOptions{TrustEmptySnapshot: options.TrustEmptySnapshot, SkipDigests: options.SkipDigests}}
	for range openAttempts {
		v.frozen = newFrozenFs(dir.Fs, options.Progress)
		v.dir.Fs = v.frozen
		stable, err := v.holdFiles(dir)
		if stable && err == nil {
			err = v.fixEndOfLog()
			if err == nil {
				return v, nil
			}
		}
		v.Close()
		if err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("the files in %q keep changing before they can be opened: check for a broken link, or inspect a copy", dir.SnapshotDir)
}

// Close releases the files. It may be called more than once.
func (v *View) Close() { v.frozen.release() }

// MayLackLogs reports whether there is no log, and no restore or repair to explain it.
// A separate log directory is easy to forget.
func (v *View) MayLackLogs() bool {
	reached := v.dir.Reached(v.files)
	return len(v.files.Logs) == 0 && (reached == 0 || isTransaction(reached))
}

// Dir returns the directory as the view sees it. It is only for reading.
func (v *View) Dir() store.Dir { return v.dir }

// Files returns the logs and snapshots that the view holds.
func (v *View) Files() store.Listing { return v.files }

// holdFiles opens them in the order in which they confirm each other: what
// a side file or a snapshot says was written is in the logs by then.
func (v *View) holdFiles(live store.Dir) (stable bool, err error) {
	if _, err := v.frozen.hold(live.MemberPath()); err != nil {
		return false, err
	}
	hasState, err := v.frozen.hold(live.StatePath())
	if err != nil {
		return false, err
	}
	v.files, err = live.List()
	if err != nil {
		return false, err
	}
	paths := pathsOf(v.files)
	for _, path := range paths {
		if exists, err := v.frozen.hold(path); !exists {
			return false, err
		}
	}
	again, err := live.List()
	if err != nil || !slices.Equal(paths, pathsOf(again)) {
		return false, err
	}
	if len(paths) == 0 && !hasState {
		return false, fmt.Errorf("%q holds no log or snapshot: name a dataDir, its version-2 folder, or a zoo.cfg", live.SnapshotDir)
	}
	return true, nil
}

func pathsOf(files store.Listing) (paths []string) {
	for _, file := range slices.Concat(files.Snapshots, files.Logs) {
		paths = append(paths, file.Path)
	}
	return paths
}

// fixEndOfLog hides what is still being written to the newest log. A reader that overtakes the
// writer sees a gap with records after it, as damage does. But damage is in the same place when read again.
func (v *View) fixEndOfLog() error {
	if len(v.files.Logs) == 0 {
		return nil
	}
	log := &v.files.Logs[len(v.files.Logs)-1]
	held := v.frozen.held[log.Path]
	for before := (extent{firstGap: noGap}); ; {
		now, err := measure(held, log.Zxid)
		switch {
		case err != nil:
			return errors.Wrap(err, "cannot read a log")
		case now.firstGap == noGap || now == before:
			held.end, log.Size = now.end, held.size
			return nil
		case before.firstGap != noGap && now.firstGap > before.firstGap:
			held.end, log.Size = now.firstGap, held.size
			return nil
		}
		before = now
	}
}

const noGap = -1

// An extent is where a log's records first stop, and where all but its padding ends.
type extent struct{ firstGap, end int64 }

func measure(log *heldFile, firstZxid int64) (extent, error) {
	if err := log.refresh(); err != nil {
		return extent{}, err
	}
	found := extent{firstGap: noGap}
	for reader := txnlog.NewReader(log, log.size, firstZxid); ; {
		_, err := reader.Next()
		var gap *txnlog.Gap
		found.end = reader.Offset()
		switch {
		case err == nil:
		case errors.Is(err, io.EOF):
			return found, nil
		case !errors.As(err, &gap):
			return found, err
		case found.firstGap == noGap:
			found.firstGap = gap.Start
		}
	}
}
