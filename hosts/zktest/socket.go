package zktest

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"sync"

	"github.com/paddock-zk/paddock/core"
)

// A socket is a client's connection, as the server gets it.
type socket struct {
	*net.TCPConn
	port *clientPort
	id   core.ConnID // guarded by port.mu
}

func (s *socket) peer() netip.AddrPort { return s.RemoteAddr().(*net.TCPAddr).AddrPort() }

// Read holds back the end of input during a stall, or the server would answer it by closing.
func (s *socket) Read(buffer []byte) (int, error) {
	n, err := s.TCPConn.Read(buffer)
	if errors.Is(err, io.EOF) {
		s.port.mu.Lock()
		defer s.port.mu.Unlock()
		for s.port.network.IsStalled(s.id) {
			s.port.changed.Wait()
		}
	}
	return n, err
}

func (s *socket) Close() error {
	s.port.mu.Lock()
	defer s.port.mu.Unlock()
	if s.port.sockets[s.peer()] == s {
		delete(s.port.sockets, s.peer())
	}
	return s.TCPConn.Close()
}

// A runListener is the listener for one run of the server. Closing it leaves the port open.
type runListener struct {
	addr      net.Addr
	conns     chan net.Conn
	closed    chan struct{}
	closeOnce sync.Once
}

func newRunListener(addr net.Addr) *runListener {
	return &runListener{addr: addr, conns: make(chan net.Conn), closed: make(chan struct{})}
}

// offer reports whether the server accepted the connection.
func (l *runListener) offer(conn net.Conn) bool {
	select {
	case l.conns <- conn:
		return true
	case <-l.closed:
		return false
	}
}

func (l *runListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *runListener) Close() error {
	l.closeOnce.Do(func() { close(l.closed) })
	return nil
}

func (l *runListener) Addr() net.Addr { return l.addr }
