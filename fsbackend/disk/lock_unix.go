//go:build unix

package disk

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/paddock-zk/paddock/fsbackend"
)

// lockDescriptor uses flock because fcntl's locks belong to the process, and
// so would let two servers in one program share a directory.
func lockDescriptor(fd uintptr) error {
	err := unix.Flock(int(fd), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return fsbackend.ErrLocked
	}
	return err
}

func unlockDescriptor(fd uintptr) error { return unix.Flock(int(fd), unix.LOCK_UN) }
