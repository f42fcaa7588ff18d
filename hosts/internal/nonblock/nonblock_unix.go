//go:build unix

package nonblock

import (
	"errors"
	"io"
	"net"
	"syscall"
)

// Writer returns a function that writes what the socket has room for, and reports
// how much that was. Errors are left for the blocking write that follows a short one.
func Writer(socket net.Conn) func([]byte) int {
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
		written, _ = Send(int(fd), data)
		return true
	}
	return func(b []byte) int {
		data, written = b, 0
		_ = raw.Write(attempt)
		data = nil
		return written
	}
}

// Reader returns the socket's Read, for one goroutine. It waits as that does, and then calls Receive.
func Reader(socket net.Conn) func([]byte) (int, error) {
	tcp, ok := socket.(*net.TCPConn)
	if !ok {
		return socket.Read
	}
	raw, _ := tcp.SyscallConn() // fails only for a nil connection
	var (
		buf     []byte
		n       int
		failure error
	)
	attempt := func(fd uintptr) bool {
		n, failure = Receive(int(fd), buf)
		for errors.Is(failure, syscall.EINTR) {
			n, failure = Receive(int(fd), buf)
		}
		return !errors.Is(failure, syscall.EAGAIN)
	}
	return func(b []byte) (int, error) {
		buf = b
		err := raw.Read(attempt)
		buf = nil
		switch {
		case err != nil:
			return 0, err
		case n == 0 && failure == nil && len(b) > 0:
			return 0, io.EOF
		}
		return n, failure
	}
}

// HasEnded reports whether the client has closed a socket that has nothing more to read. It does not block, and takes no bytes.
func HasEnded(socket net.Conn) (ended bool) {
	tcp, ok := socket.(*net.TCPConn)
	if !ok {
		return false
	}
	raw, _ := tcp.SyscallConn() // fails only for a nil connection
	_ = raw.Read(func(fd uintptr) bool {
		n, _, err := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK)
		ended = (err == nil && n == 0) || errors.Is(err, syscall.ECONNRESET)
		return true
	})
	return ended
}
