package transport

import (
	"net"
	"sync"

	"github.com/paddock-zk/paddock/hosts/internal/nonblock"
)

// A queuedSocket keeps what the socket does not take at once, so that a write need not block, even through TLS.
type queuedSocket struct {
	net.Conn
	read     func([]byte) (int, error)
	tryWrite func([]byte) int

	mu     sync.Mutex // held for the whole of a write
	queues bool       // false during the handshake, when writes block
	rest   []byte
}

func newQueuedSocket(socket net.Conn) *queuedSocket {
	return &queuedSocket{Conn: socket, read: nonblock.Reader(socket), tryWrite: nonblock.Writer(socket)}
}

func (s *queuedSocket) Read(buf []byte) (int, error) { return s.read(buf) }

func (s *queuedSocket) beginQueueing() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queues = true
}

// Write leaves any error to drain.
func (s *queuedSocket) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.queues {
		return s.Conn.Write(data)
	}
	written := 0
	if len(s.rest) == 0 {
		written = s.tryWrite(data)
	}
	s.rest = append(s.rest, data[written:]...)
	return len(data), nil
}

func (s *queuedSocket) isDrained() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.rest) == 0
}

// drain blocks until the socket has taken everything.
func (s *queuedSocket) drain() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.rest) > 0 {
		_, err = s.Conn.Write(s.rest)
		s.rest = nil
	}
	return err
}
