package disk

import (
	"errors"

	"golang.org/x/sys/unix"
)

// Datasync implements fsbackend.Datasyncer. On macOS os.File.Sync issues
// F_FULLFSYNC, the only call that empties the drive's cache.
func (f file) Datasync() error { return f.Sync() }

func (f file) reserve(size int64) error {
	err := f.control("preallocate", func(fd uintptr) error {
		var stat unix.Stat_t
		if err := unix.Fstat(int(fd), &stat); err != nil {
			return err
		}
		// F_PEOFPOSMODE counts from the end of what is already allocated.
		const statBlockSize = 512
		missing := size - stat.Blocks*statBlockSize
		if missing <= 0 {
			return nil
		}
		return unix.FcntlFstore(fd, unix.F_PREALLOCATE, &unix.Fstore_t{
			Flags:   unix.F_ALLOCATEALL,
			Posmode: unix.F_PEOFPOSMODE,
			Length:  missing,
		})
	})
	if errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}
