package store

import (
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/pkg/errors"
	"github.com/spf13/afero"
)

// Originals returns the folders, one in each version-2, for the files that a repair resuming at zxid replaces.
func (d Dir) Originals(zxid int64) []string {
	folders := d.folders()
	for i, folder := range folders {
		folders[i] = originalsIn(folder, zxid)
	}
	return folders
}

func originalsIn(folder string, zxid int64) string {
	return filepath.Join(folder, fmt.Sprintf("paddock.originals.%x", zxid))
}

// HasLockFile reports whether a Paddock has ever run on the directory, and so might be running.
func (d Dir) HasLockFile() bool {
	_, err := d.Fs.Stat(filepath.Join(d.SnapshotDir, lockName))
	return err == nil
}

// Repair replaces all logs and snapshots with one new snapshot, and moves them to
// Originals. The caller holds the lock.
//
// The snapshot comes first, and has a higher zxid than every other file. So a crash leaves the
// directory as damaged as it was, or one that UnfinishedRepair recognises.
func (d Dir) Repair(r Resumption) error {
	for _, originals := range d.Originals(r.Zxid) {
		if err := d.Fs.MkdirAll(originals, dirMode); err != nil {
			return errors.Wrap(err, "cannot make a folder for the originals")
		}
		if err := syncDir(d.Fs, filepath.Dir(originals)); err != nil {
			return err
		}
	}
	if err := d.keepSideFile(r.Zxid); err != nil {
		return errors.Wrap(err, "cannot keep a copy of Paddock's state")
	}
	if err := d.resume(r); err != nil {
		return err
	}
	return d.FinishRepair(r.Zxid)
}

// keepSideFile copies it to the originals. One that is undamaged also stays, for its secret.
func (d Dir) keepSideFile(zxid int64) error {
	contents, err := afero.ReadFile(d.Fs, d.StatePath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	kept := filepath.Join(originalsIn(d.SnapshotDir, zxid), sideFileName)
	err = writeDurably(d.Fs, tempSideFileName, kept, privateMode, func(w io.Writer) error {
		_, err := w.Write(contents)
		return err
	})
	if err != nil {
		return err
	}
	_, err = d.readSideFile()
	if IsDamage(err) {
		return d.Fs.Remove(d.StatePath())
	}
	return err
}

// UnfinishedRepair returns a repair that has written its snapshot and has not moved all the originals.
func (d Dir) UnfinishedRepair(files Listing) (r Rewind, found bool) {
	rewinds, _ := d.Rewinds(maxZxid) // files came from the same folder
	for _, r := range rewinds {
		i := slices.IndexFunc(files.Snapshots, func(f File) bool { return f.Zxid == r.Resumed })
		if _, err := d.Fs.Stat(originalsIn(d.SnapshotDir, r.Resumed)); err != nil || i < 0 || len(files.before(r.Resumed)) == 0 {
			continue
		}
		if _, err := d.CheckSnapshot(files.Snapshots[i]); err == nil {
			return r, true
		}
	}
	return Rewind{}, false
}

// FinishRepair moves away the files from before a repair's snapshot. The caller holds the lock.
// A member's record and epochs go too, so that the directory can start a new ensemble as a restored one does.
func (d Dir) FinishRepair(zxid int64) error {
	files, err := d.List()
	if err != nil {
		return err
	}
	for _, path := range slices.Concat(d.memberFiles(), files.Strays, files.before(zxid)) {
		if err := d.Fs.Rename(path, filepath.Join(originalsIn(filepath.Dir(path), zxid), filepath.Base(path))); err != nil {
			return errors.Wrap(err, "cannot move an original aside")
		}
	}
	for _, folder := range slices.Concat(d.Originals(zxid), d.folders()) {
		if err := syncDir(d.Fs, folder); err != nil {
			return err
		}
	}
	return nil
}

func (l Listing) before(zxid int64) (paths []string) {
	for _, file := range slices.Concat(l.Snapshots, l.Logs) {
		if file.Zxid < zxid {
			paths = append(paths, file.Path)
		}
	}
	return paths
}
