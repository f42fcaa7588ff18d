package epoll

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/paddock-zk/paddock/hosts/internal/nonblock"
)

// A Socket is a TCP connection that a Poller watches. It has one deadline, for reads and writes alike, and none can follow one that has passed.
type Socket[T any] struct {
	Owner T

	poller        *Poller[T]
	local, remote net.Addr

	// mu is held for each system call, none of which blocks. So no event is missed, and no closed descriptor is used.
	mu       sync.Mutex
	changed  sync.Cond // on mu
	fd       int       // -1 once closed
	lent     bool
	ending   bool  // an event has shown the end of the input, and no other will
	failure  error // of all further calls
	deadline *time.Timer
}

// notify reports whether the Poller's goroutine has to read.
func (s *Socket[T]) notify(events uint32) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changed.Broadcast()
	s.ending = events&inputEnded != 0
	return s.lent && events&(unix.EPOLLIN|inputEnded) != 0
}

// Lend makes the Poller's goroutine the reader, unless it reports false.
func (s *Socket[T]) Lend() (lent bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lent = s.failure == nil && !s.ending
	if s.lent {
		s.requeue()
	}
	return s.lent
}

// requeue gives another event for input that is waiting.
func (s *Socket[T]) requeue() {
	_ = s.poller.watch(unix.EPOLL_CTL_MOD, s.fd) // cannot fail for a socket that is watched
}

// TakeBack ends a loan. Only the Poller's goroutine may call it, so that bytes are passed on in order.
func (s *Socket[T]) TakeBack() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lent = false
	s.closeIfAsked()
}

// TryRead reads a lent socket without blocking. If it reports false, take the socket back: Read gives the rest, and the error.
func (s *Socket[T]) TryRead(buf []byte) (n int, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ending {
		return 0, false
	}
	n, err := s.transfer(nonblock.Receive, buf)
	if n == len(buf) { // the rest waits for a later round; a shorter read has emptied the socket
		s.requeue()
	}
	return n, n > 0 || errors.Is(err, unix.EAGAIN)
}

// TryWrite writes as much as fits without blocking. It leaves errors to the Write that follows a short one.
func (s *Socket[T]) TryWrite(data []byte) (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n, _ = s.transfer(nonblock.Send, data)
	return n
}

func (s *Socket[T]) transfer(call func(fd int, buf []byte) (int, error), buf []byte) (int, error) {
	if s.failure != nil {
		return 0, s.failure
	}
	return call(s.fd, buf)
}

func (s *Socket[T]) awaitTransfer(call func(fd int, buf []byte) (int, error), buf []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		if n, err := s.transfer(call, buf); !errors.Is(err, unix.EAGAIN) {
			return n, err
		}
		s.changed.Wait()
	}
}

// Read is for a socket that is not lent.
func (s *Socket[T]) Read(buf []byte) (int, error) {
	n, err := s.awaitTransfer(nonblock.Receive, buf)
	if n == 0 && err == nil && len(buf) > 0 {
		return 0, io.EOF
	}
	return n, err
}

// Write blocks until all is written.
func (s *Socket[T]) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		var n int
		n, err = s.awaitTransfer(nonblock.Send, data[written:])
		written += n
	}
	return written, err
}

// fail is called under mu.
func (s *Socket[T]) fail(cause error) {
	s.failure = cause
	s.changed.Broadcast()
	if s.lent {
		_ = unix.Shutdown(s.fd, unix.SHUT_RD) // which gives an event; if it fails, a reset has given one
	}
}

// Close takes effect on a lent socket when that is taken back.
func (s *Socket[T]) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fail(net.ErrClosed)
	s.closeIfAsked()
	return nil
}

func (s *Socket[T]) closeIfAsked() {
	if s.lent || s.fd < 0 || !errors.Is(s.failure, net.ErrClosed) {
		return
	}
	if s.deadline != nil {
		s.deadline.Stop()
	}
	s.poller.closeSocket(s.fd)
	s.fd = -1
}

func (s *Socket[T]) control(call func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fd < 0 {
		return net.ErrClosed
	}
	return call()
}

// CloseWrite is as for a net.TCPConn.
func (s *Socket[T]) CloseWrite() error {
	return s.control(func() error { return unix.Shutdown(s.fd, unix.SHUT_WR) })
}

// SetLinger is as for a net.TCPConn, with seconds that are not negative.
func (s *Socket[T]) SetLinger(seconds int) error {
	linger := unix.Linger{Onoff: 1, Linger: int32(seconds)}
	return s.control(func() error { return unix.SetsockoptLinger(s.fd, unix.SOL_SOCKET, unix.SO_LINGER, &linger) })
}

// SetDeadline replaces the deadline.
func (s *Socket[T]) SetDeadline(at time.Time) error {
	return s.control(func() error {
		if s.deadline != nil {
			s.deadline.Stop()
		}
		if !at.IsZero() {
			s.deadline = time.AfterFunc(time.Until(at), s.expire)
		}
		return nil
	})
}

func (s *Socket[T]) expire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure == nil {
		s.fail(os.ErrDeadlineExceeded)
	}
}

// SetReadDeadline is SetDeadline.
func (s *Socket[T]) SetReadDeadline(at time.Time) error { return s.SetDeadline(at) }

// SetWriteDeadline is SetDeadline.
func (s *Socket[T]) SetWriteDeadline(at time.Time) error { return s.SetDeadline(at) }

// LocalAddr implements net.Conn.
func (s *Socket[T]) LocalAddr() net.Addr { return s.local }

// RemoteAddr implements net.Conn.
func (s *Socket[T]) RemoteAddr() net.Addr { return s.remote }
