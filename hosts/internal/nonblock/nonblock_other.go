//go:build !unix

package nonblock

import "net"

// Writer leaves all writing to a goroutine, since sockets here cannot be tried without blocking.
func Writer(net.Conn) func([]byte) int { return func([]byte) int { return 0 } }

// Reader returns the socket's Read.
func Reader(socket net.Conn) func([]byte) (int, error) { return socket.Read }

// HasEnded cannot tell here.
func HasEnded(net.Conn) bool { return false }
