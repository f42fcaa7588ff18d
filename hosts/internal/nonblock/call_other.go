//go:build unix && !linux

package nonblock

import "syscall"

// Receive is one read of a socket that is in non-blocking mode.
func Receive(fd int, buf []byte) (int, error) {
	n, err := syscall.Read(fd, buf)
	return max(n, 0), err
}

// Send is one write to such a socket.
func Send(fd int, data []byte) (int, error) {
	n, err := syscall.Write(fd, data)
	return max(n, 0), err
}
