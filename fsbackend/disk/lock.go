package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
)

// Lock implements fsbackend.Locker.
func (filesystem) Lock(name string) (io.Closer, error) {
	f, err := openLockFile(name)
	if err != nil {
		return nil, err
	}
	if err := f.control("lock", lockDescriptor); err != nil {
		_ = f.Close() // nothing was written
		return nil, err
	}
	return lock{f}, nil
}

// openLockFile asks for write access, which NFS needs for an exclusive lock,
// but falls back to reading a file that another user's run left behind.
func openLockFile(name string) (file, error) {
	f, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE, 0o644)
	if errors.Is(err, fs.ErrPermission) {
		if readOnly, readErr := os.Open(name); readErr == nil {
			return file{readOnly}, nil
		}
	}
	return file{f}, err
}

type lock struct{ file file }

// Close unlocks before closing: a child process holds a copy of the descriptor
// between fork and exec, and Windows drops a closed handle's locks lazily.
func (l lock) Close() error {
	return errors.Join(l.file.control("unlock", unlockDescriptor), l.file.Close())
}
