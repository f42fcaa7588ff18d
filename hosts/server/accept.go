package server

import (
	"errors"
	"net"
	"net/netip"
	"time"

	"github.com/paddock-zk/paddock/core"
)

const (
	// acceptRetry is the pause after Accept fails, as it does when file descriptors run out.
	acceptRetry = 250 * time.Millisecond
	// fewConnections is the most that are served faster by a goroutine each than by event loops.
	fewConnections = 24
)

func (s *Server) accept(listener net.Listener) {
	for {
		socket, err := listener.Accept()
		if err == nil {
			s.register(socket)
			continue
		}
		if errors.Is(err, net.ErrClosed) {
			s.requestStop()
		}
		select {
		case <-s.stop:
			return
		default:
			s.logger.Warn("cannot accept a connection", "error", err)
			time.Sleep(acceptRetry)
		}
	}
}

func (s *Server) register(socket net.Conn) {
	c, registered := newConn(s, socket), false
	s.Drive(func(now core.Time) {
		s.lastID++
		for s.conns[s.lastID] != nil { // ids wrap around
			s.lastID++
		}
		c.id, s.conns[s.lastID] = s.lastID, c
		s.engine.Connect(c.id, addrPortOf(socket.RemoteAddr()), now)
		s.noteCrowding()
		registered = true
	})
	if !registered { // the engine has closed, so nothing else would end it
		_ = socket.Close()
		return
	}
	s.sockets.Add(1)
	go c.serve()
}

func (s *Server) unregister(c *conn) {
	s.Drive(func(core.Time) {
		delete(s.conns, c.id)
		s.noteCrowding()
	})
	s.sockets.Done()
}

// noteCrowding is called under the lock. The sockets of a caller's own listener stay what they are.
func (s *Server) noteCrowding() {
	s.crowded.Store(len(s.conns) > fewConnections && s.options.Listener == nil)
}

// addrPortOf gives an address that is not TCP's the unspecified one, which no client's ip ACL is meant for.
func addrPortOf(addr net.Addr) netip.AddrPort {
	if tcp, ok := addr.(*net.TCPAddr); ok {
		return tcp.AddrPort()
	}
	return netip.AddrPortFrom(netip.IPv4Unspecified(), 0)
}
