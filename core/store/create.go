package store

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/pkg/errors"
)

// Create makes the folders that are missing, and if withParents the directories above them too.
func (d Dir) Create(withParents bool) error {
	if err := d.checkDepth(); err != nil {
		return err
	}
	for _, folder := range d.folders() {
		if _, err := d.Fs.Stat(filepath.Dir(folder)); err != nil && !withParents {
			return errors.Wrap(err, "create the data directory, or set datadir.autocreate=true")
		}
		if err := d.Fs.MkdirAll(folder, dirMode); err != nil {
			return errors.Wrap(err, "cannot create the data directory")
		}
	}
	return nil
}

// checkDepth refuses a data directory that is itself the folder of the files. A server
// would make an empty version-2 inside it, and serve an empty tree.
func (d Dir) checkDepth() error {
	for _, folder := range d.folders() {
		named, prefix := filepath.Dir(folder), ""
		if folder != d.SnapshotDir {
			prefix = logPrefix // a dataLogDir may be where the snapshots belong
		}
		name, found := d.findData(named, prefix)
		if !found {
			continue
		}
		if _, inUse := d.findData(folder, ""); inUse {
			continue
		}
		remedy := fmt.Sprintf("move the files into %q", folder)
		if filepath.Base(named) == VersionDir {
			remedy = fmt.Sprintf("name %q in its place", filepath.Dir(named))
		}
		return fmt.Errorf("%q holds %s, but a server looks only in a version-2 folder below it, and would start without that data: %s", named, name, remedy)
	}
	return nil
}

// findData returns a log or a snapshot whose name has the prefix. A folder that cannot be
// listed has none: it may not exist yet, or be hidden from a WebAssembly guest.
func (d Dir) findData(folder, prefix string) (name string, found bool) {
	dir, err := d.Fs.Open(folder)
	if err != nil {
		return "", false
	}
	defer dir.Close() //nolint:errcheck // only read
	names, _ := dir.Readdirnames(-1)
	for _, name := range names {
		if _, _, isProper := parseName(name); isProper && strings.HasPrefix(name, prefix) {
			return name, true
		}
	}
	return "", false
}

// InitializePath names the file by which an operator allows one start with an empty tree.
func (d Dir) InitializePath() string { return filepath.Join(filepath.Dir(d.SnapshotDir), "initialize") }

// RequireData refuses a directory that holds neither data nor the initialize file.
func (d Dir) RequireData(files Listing) error {
	if len(files.Snapshots) > 0 || len(files.Logs) > 0 {
		return nil
	}
	_, err := d.Fs.Stat(d.InitializePath())
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%q holds no data, and db.autocreate is false: check that the right volume is mounted, "+
			"or create the file %q to start with an empty tree", d.SnapshotDir, d.InitializePath())
	}
	return errors.WithStack(err)
}

// RemoveInitializeFile keeps the file from allowing an empty tree later, after the data has been lost.
func (d Dir) RemoveInitializeFile() (found bool, err error) {
	if _, err := d.Fs.Stat(d.InitializePath()); err != nil {
		return false, nil //nolint:nilerr // it is absent, or hidden from a WebAssembly guest, and then allows nothing
	}
	return true, errors.Wrap(d.RemoveDurably(d.InitializePath()), "cannot delete the initialize file")
}
