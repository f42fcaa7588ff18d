package epoll

import (
	"errors"
	"iter"
	"net"
	"os"
	"runtime"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// maxEvents bounds a round, and so how long its first socket waits for the end of it.
	maxEvents = 64
	// maxBusyTime is how long rounds may follow one another while other goroutines are ready to run. Go itself allows 10 ms or more.
	maxBusyTime = 2 * time.Millisecond

	inputEnded = unix.EPOLLRDHUP | unix.EPOLLHUP | unix.EPOLLERR
)

// A Poller watches sockets, each of which has an owner of type T.
type Poller[T any] struct {
	fd     int
	stopFD int // an eventfd

	busySince time.Time // only Rounds uses it

	mu      sync.Mutex
	sockets map[int32]*Socket[T] // by descriptor
}

// New returns a Poller. Its sockets work only while a goroutine ranges over Rounds.
func New[T any]() (*Poller[T], error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	p := &Poller[T]{fd: fd, sockets: map[int32]*Socket[T]{}}
	p.stopFD, err = unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err == nil {
		err = unix.EpollCtl(fd, unix.EPOLL_CTL_ADD, p.stopFD, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(p.stopFD)})
	}
	if err != nil {
		p.release()
		return nil, os.NewSyscallError("eventfd", err)
	}
	return p, nil
}

// Adopt closes tcp, which nobody may be using, and returns the same connection as a Socket. After an error tcp is as it was.
func (p *Poller[T]) Adopt(tcp *net.TCPConn, owner T) (*Socket[T], error) {
	s := &Socket[T]{Owner: owner, poller: p, local: tcp.LocalAddr(), remote: tcp.RemoteAddr()}
	s.changed.L = &s.mu
	raw, _ := tcp.SyscallConn() // fails only for a nil connection
	var dupErr error
	err := raw.Control(func(fd uintptr) { s.fd, dupErr = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	if err != nil || dupErr != nil {
		return nil, errors.Join(err, dupErr)
	}
	p.mu.Lock()
	p.sockets[int32(s.fd)] = s
	p.mu.Unlock()
	if err := p.watch(unix.EPOLL_CTL_ADD, s.fd); err != nil {
		p.closeSocket(s.fd)
		return nil, err
	}
	_ = tcp.Close() // only the descriptor: the copy keeps the connection open
	return s, nil
}

// watch asks for each change of a socket. It also queues an event if the socket is ready already.
func (p *Poller[T]) watch(operation, fd int) error {
	event := unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLOUT | unix.EPOLLRDHUP | unix.EPOLLET, Fd: int32(fd)}
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(p.fd, operation, fd, &event))
}

func (p *Poller[T]) closeSocket(fd int) {
	p.mu.Lock()
	delete(p.sockets, int32(fd))
	p.mu.Unlock()
	_ = unix.EpollCtl(p.fd, unix.EPOLL_CTL_DEL, fd, nil) // a child process may hold a copy for a moment
	_ = unix.Close(fd)
}

// Rounds yields, until Stop, the lent sockets that have news, longest waiting first.
// Each of them needs a call of TryRead or TakeBack.
func (p *Poller[T]) Rounds() iter.Seq[[]*Socket[T]] {
	return func(yield func([]*Socket[T]) bool) {
		defer p.release()
		var events [maxEvents]unix.EpollEvent
		var ready []*Socket[T]
		for {
			n := p.wait(&events)
			clear(ready)
			ready = ready[:0]
			for _, event := range events[:n] {
				if int(event.Fd) == p.stopFD {
					return
				}
				// An event may be for a socket that has closed since, and whose descriptor another now has. That does no harm.
				if s := p.find(event.Fd); s != nil && s.notify(event.Events) {
					ready = append(ready, s)
				}
			}
			if !yield(ready) {
				return
			}
		}
	}
}

// wait lets the goroutines run that the last rounds have woken, before it blocks and after maxBusyTime.
func (p *Poller[T]) wait(events *[maxEvents]unix.EpollEvent) int {
	n := p.poll(events)
	if n > 0 && time.Since(p.busySince) < maxBusyTime {
		return n
	}
	runtime.Gosched()
	if n == 0 {
		n, _ = unix.EpollWait(p.fd, events[:], -1) // only a signal can make it fail
	}
	p.busySince = time.Now()
	return max(n, 0)
}

// poll cannot block, so Go's scheduler is not told of it.
func (p *Poller[T]) poll(events *[maxEvents]unix.EpollEvent) int {
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(p.fd), uintptr(unsafe.Pointer(events)), maxEvents, 0, 0, 0)
	if errno != 0 {
		return 0
	}
	return int(n)
}

func (p *Poller[T]) find(fd int32) *Socket[T] {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.sockets[fd]
}

// Stop ends Rounds. Call it once, when all sockets are closed.
func (p *Poller[T]) Stop() {
	_, _ = unix.Write(p.stopFD, []byte{1, 1, 1, 1, 1, 1, 1, 1}) // any count will do
}

func (p *Poller[T]) release() {
	_ = unix.Close(p.stopFD)
	_ = unix.Close(p.fd)
}
