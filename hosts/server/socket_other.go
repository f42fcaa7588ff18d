//go:build !unix

package server

import "net"

// nonBlockingWriter leaves all writing to a goroutine, since sockets here cannot be tried without blocking.
func nonBlockingWriter(net.Conn) func([]byte) int { return func([]byte) int { return 0 } }

// hasEnded cannot tell here.
func hasEnded(net.Conn) bool { return false }
