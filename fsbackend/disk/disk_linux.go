package disk

import (
	"errors"

	"golang.org/x/sys/unix"
)

// Datasync implements fsbackend.Datasyncer.
func (f file) Datasync() error {
	return f.control("fdatasync", func(fd uintptr) error { return unix.Fdatasync(int(fd)) })
}

// reserve starts at offset 0, so that it also fills any holes.
func (f file) reserve(size int64) error {
	err := f.control("fallocate", func(fd uintptr) error { return unix.Fallocate(int(fd), 0, 0, size) })
	if errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}
