// Package fsbackend names the optional methods of a filesystem backend. The
// backends themselves are the packages below it.
//
// The engine runs on any afero.Fs. It finds these methods by type assertion,
// and does without the ones that are missing. Package fstest checks a backend.
package fsbackend

import (
	"io"
	"io/fs"
)

// A Preallocator is a file that can reserve space before it is written.
type Preallocator interface {
	// Preallocate makes the file at least size bytes long, padding it with
	// zeros, and reserves space for all of them where the filesystem can. It
	// never shrinks the file, but a failed call may have grown it. Do not call
	// it during a write beyond size.
	Preallocate(size int64) error
}

// A Datasyncer is a file with a sync that may be cheaper than Sync.
type Datasyncer interface {
	// Datasync makes the file's bytes and length durable, but not its times.
	Datasync() error
}

// A CacheBypasser is a file that may be written without the system's cache.
type CacheBypasser interface {
	// BypassCache returns a writer that appends to a file which is open for
	// reading too, if the system has one. Each write also zeroes the rest of
	// its last block of 4 KiB, and still needs a sync. The file's own reads and
	// writes may fail from then on.
	BypassCache() (writer io.WriterAt, ok bool)
}

// A Locker is a filesystem that can keep a second server out of a directory.
type Locker interface {
	// Lock takes an exclusive lock on the named file, creating it if needed.
	// If the lock is held, even by this process, it fails at once with
	// ErrLocked. Keep the result until closing it, which releases the lock, as
	// does the death of the process. The file stays behind.
	Lock(name string) (io.Closer, error)
}

// A WriterFinder is a filesystem that can notice a server which takes no lock.
type WriterFinder interface {
	// FindWriter describes another process that has the named file open for
	// writing. It finds none where the system cannot tell.
	FindWriter(name string) (writer string, found bool)
}

// ErrLocked reports a lock that is already held. It also matches fs.ErrExist,
// so that callers can recognise it without importing this package.
var ErrLocked error = lockedError{}

type lockedError struct{}

func (lockedError) Error() string        { return "already locked" }
func (lockedError) Is(target error) bool { return target == fs.ErrExist }
