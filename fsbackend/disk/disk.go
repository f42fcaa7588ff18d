// Package disk is the operating system's filesystem, with real preallocation,
// data syncs and locks.
//
// Invariant: a file's bytes survive a power cut once its Sync or Datasync has
// returned nil, and its name once its directory has been opened and synced.
// Windows has no directory sync: there that call does nothing, Rename writes
// through, and NTFS commits a new file's name with the file's first sync.
package disk

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/fsbackend/internal/osfs"
)

// New returns a filesystem that takes the operating system's paths. It is an
// fsbackend.Locker, and on Linux and Windows a WriterFinder; its files are
// fsbackend.Preallocators and Datasyncers, and on Linux CacheBypassers.
func New() afero.Fs { return filesystem{} }

type filesystem struct{ osfs.Fs[file] }

func (filesystem) Name() string { return "disk" }

type file struct{ *os.File }

// Preallocate implements fsbackend.Preallocator.
func (f file) Preallocate(size int64) error {
	if size <= 0 {
		return nil
	}
	if err := f.reserve(size); err != nil {
		return err
	}
	info, err := f.Stat()
	if err != nil || info.Size() >= size {
		return err
	}
	return f.Truncate(size)
}

// control runs a system call on the descriptor, which stays open meanwhile,
// and repeats it if a signal interrupts it.
func (f file) control(op string, call func(fd uintptr) error) error {
	conn, err := f.SyscallConn()
	if err != nil {
		return err
	}
	closed := conn.Control(func(fd uintptr) {
		err = call(fd)
		for errors.Is(err, syscall.EINTR) {
			err = call(fd)
		}
	})
	if closed != nil {
		err = fs.ErrClosed // Control's own error is private to the runtime
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: f.Name(), Err: err}
	}
	return nil
}
