package server

import (
	"errors"
	"net"
	"net/netip"
	"time"

	"github.com/paddock-zk/paddock/core"
)

// acceptRetry is the pause after Accept fails, as it does when file descriptors run out.
const acceptRetry = 250 * time.Millisecond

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
		registered = true
	})
	if !registered { // the engine has closed, so nothing else would end it
		_ = socket.Close()
		return
	}
	s.sockets.Add(1)
	go c.serve()
}

// addrPortOf gives an address that is not TCP's the unspecified one, which no client's ip ACL is meant for.
func addrPortOf(addr net.Addr) netip.AddrPort {
	if tcp, ok := addr.(*net.TCPAddr); ok {
		return tcp.AddrPort()
	}
	return netip.AddrPortFrom(netip.IPv4Unspecified(), 0)
}
