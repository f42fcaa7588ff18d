package store

import (
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/pkg/errors"
	"github.com/spf13/afero"
)

// Paddock's own files. ZooKeeper ignores them, since no name starts with "log" or "snapshot".
const (
	lockName      = "paddock.lock"
	sideFileName  = "paddock.state"
	droppedPrefix = "paddock.dropped."

	// A file is written under a temporary name and renamed once it is synced, so
	// no crash leaves a partial one under a name that either server would load.
	tempLogName      = "paddock.log.tmp"
	tempSnapshotName = "paddock.snapshot.tmp"
	tempSideFileName = "paddock.state.tmp"
)

// Logs and snapshots have ZooKeeper's mode, so that it can read them whichever user it runs as.
const (
	dirMode     = 0o750
	fileMode    = 0o644
	privateMode = 0o600
)

func createFile(fs afero.Fs, path string, mode os.FileMode) (afero.File, error) {
	file, err := fs.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, mode)
	return file, errors.WithStack(err)
}

// syncAndClose closes the file even if the sync fails.
func syncAndClose(file afero.File) error {
	err := file.Sync()
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	return errors.WithStack(err)
}

// syncDir makes the folder's entries durable.
func syncDir(fs afero.Fs, folder string) error {
	dir, err := fs.Open(folder)
	if err != nil {
		return errors.WithStack(err)
	}
	return syncAndClose(dir)
}

// publish gives a synced file its real name, durably.
func publish(fs afero.Fs, temp, path string) error {
	if err := fs.Rename(temp, path); err != nil {
		return errors.WithStack(err)
	}
	return syncDir(fs, filepath.Dir(path))
}

// writeDurably makes path hold what fill writes, or leaves it as it was.
func writeDurably(fs afero.Fs, tempName, path string, mode os.FileMode, fill func(io.Writer) error) error {
	temp := filepath.Join(filepath.Dir(path), tempName)
	file, err := createFile(fs, temp, mode)
	if err != nil {
		return err
	}
	if err := fill(file); err != nil {
		_ = file.Close()
		_ = fs.Remove(temp) // the next start tries again
		return errors.WithStack(err)
	}
	if err := syncAndClose(file); err != nil {
		return err
	}
	return publish(fs, temp, path)
}

// syncAncestors makes the way to a folder durable. Whoever made it, a user or a
// start that crashed, may not have synced it. An ancestor that cannot be synced,
// such as one we may not read, is not one that we made, and ends the loop.
func syncAncestors(fs afero.Fs, folder string) error {
	for parent := filepath.Dir(folder); parent != folder; folder, parent = parent, filepath.Dir(parent) {
		if err := syncDir(fs, parent); errors.Is(err, os.ErrPermission) || errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.EROFS) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return nil
}
