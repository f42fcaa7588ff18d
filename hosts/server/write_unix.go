//go:build unix

package server

import (
	"net"
	"syscall"
)

// nonBlockingWriter returns a function that writes what the socket has room for, and reports
// how much that was. Errors are left for the blocking write that follows a short one.
func nonBlockingWriter(socket net.Conn) func([]byte) int {
	tcp, ok := socket.(*net.TCPConn)
	if !ok {
		return func([]byte) int { return 0 }
	}
	raw, _ := tcp.SyscallConn() // fails only for a nil connection
	var (
		data    []byte
		written int
	)
	attempt := func(fd uintptr) bool {
		written, _ = syscall.Write(int(fd), data)
		return true
	}
	return func(b []byte) int {
		data, written = b, 0
		_ = raw.Write(attempt)
		data = nil
		return max(written, 0)
	}
}
