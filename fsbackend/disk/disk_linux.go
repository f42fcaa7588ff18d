package disk

import (
	"errors"

	"golang.org/x/sys/unix"
)

// Datasync implements fsbackend.Datasyncer.
func (f file) Datasync() error {
	return f.control("fdatasync", func(fd uintptr) error { return unix.Fdatasync(int(fd)) })
}

// Evict implements fsbackend.Evicter. A size of 0 would mean the whole file to the system.
func (f file) Evict(size int64) {
	if size > 0 {
		_ = f.control("fadvise", func(fd uintptr) error { return unix.Fadvise(int(fd), 0, size, unix.FADV_DONTNEED) }) // only advice
	}
}

// reserve starts at offset 0, so that it also fills any holes.
func (f file) reserve(size int64) error {
	err := f.control("fallocate", func(fd uintptr) error { return unix.Fallocate(int(fd), 0, 0, size) })
	if errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}
