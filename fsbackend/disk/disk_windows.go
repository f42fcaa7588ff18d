package disk

import (
	"errors"
	"math"
	"os"

	"golang.org/x/sys/windows"

	"github.com/paddock-zk/paddock/fsbackend"
)

// Rename replaces newname, and returns only when the change is on the disk.
func (filesystem) Rename(oldname, newname string) error {
	from, fromErr := windows.UTF16PtrFromString(oldname)
	to, toErr := windows.UTF16PtrFromString(newname)
	err := errors.Join(fromErr, toErr)
	if err == nil {
		err = windows.MoveFileEx(from, to, windows.MOVEFILE_REPLACE_EXISTING|windows.MOVEFILE_WRITE_THROUGH)
	}
	if err != nil {
		return &os.LinkError{Op: "rename", Old: oldname, New: newname, Err: err}
	}
	return nil
}

// Sync skips directories: FlushFileBuffers refuses a handle opened for reading.
func (f file) Sync() error {
	if info, err := f.Stat(); err == nil && info.IsDir() {
		return nil
	}
	return f.File.Sync()
}

// lockedByte lies far past the end of the file. Locks on Windows also block
// reads, and a backup must be able to copy the whole directory.
func lockedByte() *windows.Overlapped { return &windows.Overlapped{OffsetHigh: math.MaxInt32} }

func lockDescriptor(fd uintptr) error {
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	err := windows.LockFileEx(windows.Handle(fd), flags, 0, 1, 0, lockedByte())
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return fsbackend.ErrLocked
	}
	return err
}

func unlockDescriptor(fd uintptr) error {
	return windows.UnlockFileEx(windows.Handle(fd), 0, 1, 0, lockedByte())
}
