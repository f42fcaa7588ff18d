package nonblock

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// These calls never block, so Go's scheduler is not told of them. It would wake its monitor
// thread, and hand the caller's work to another if the kernel ran the other end first.

// Receive is one read of a socket that is in non-blocking mode.
func Receive(fd int, buf []byte) (int, error) { return transfer(unix.SYS_RECVFROM, fd, buf) }

// Send is one write to such a socket.
func Send(fd int, data []byte) (int, error) { return transfer(unix.SYS_SENDTO, fd, data) }

func transfer(call uintptr, fd int, buf []byte) (int, error) {
	n, _, errno := unix.RawSyscall6(call, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(buf))), uintptr(len(buf)), 0, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
