// Package epoll lets one goroutine read many TCP sockets in turn, on Linux.
//
// A Socket is taken away from Go's own poller, which would otherwise wake a thread for each packet.
// It is still a net.Conn, so a goroutine can read it too. It has one reader at a time: from Lend
// until TakeBack, that is the goroutine that ranges over the Poller.
package epoll
