package server

import (
	"net"
	"runtime"
	"sync"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/hosts/internal/epoll"
)

// Waking a goroutine for each request costs more than the request does, and Go takes them in no fair order.
// So an event loop on each core reads plain sockets in turn. A loop does only the usual:
// a connection has a goroutine of its own at first, and again when it pauses, fails or ends.

const (
	// loopBufferBytes holds a round's input, until the engine has taken it.
	loopBufferBytes = 2 * maxReadBuffer
	// maxDelayedBytes is the largest outbox that waits for the rest of its round. A larger one is sent, and used again, while it is in the cache.
	maxDelayedBytes = 4 << 10
)

// loops are a server's event loops, each of which starts when it is first needed.
type loops struct {
	mu      sync.Mutex
	pollers []*epoll.Poller[*conn]
	next    int
	running sync.WaitGroup
}

// choose takes the loops in turn.
func (l *loops) choose(s *Server) (*epoll.Poller[*conn], error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.pollers) < runtime.GOMAXPROCS(0) {
		poller, err := epoll.New[*conn]()
		if err != nil {
			return nil, err
		}
		l.pollers = append(l.pollers, poller)
		l.running.Go(func() { s.runLoop(poller) })
	}
	l.next = (l.next + 1) % len(l.pollers)
	return l.pollers[l.next], nil
}

// stop is called once all connections have ended.
func (l *loops) stop() {
	for _, poller := range l.pollers {
		poller.Stop()
	}
	l.running.Wait()
}

// lendToLoop is called by the connection's reader, and reports whether a loop has taken its place.
func (c *conn) lendToLoop() (lent bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.paused || c.closing {
		return false
	}
	// The sockets of a caller's own listener stay what they are.
	if tcp, ok := c.socket.(*net.TCPConn); ok && !c.writing && c.server.options.Listener == nil {
		c.adopt(tcp)
	}
	socket, ok := c.socket.(*epoll.Socket[*conn])
	return ok && socket.Lend()
}

// adopt is called under c.mu. If descriptors have run out, the connection stays as it is.
func (c *conn) adopt(tcp *net.TCPConn) {
	poller, err := c.server.loops.choose(c.server)
	if err != nil {
		return
	}
	if socket, err := poller.Adopt(tcp, c); err == nil {
		c.socket, c.tryWrite = socket, socket.TryWrite
	}
}

// readInLoop reports false if the connection has to go back to a goroutine. Reads grow gradually,
// so that the engine can pause a connection before it holds much of a large request.
func (c *conn) readInLoop(socket *epoll.Socket[*conn], free []byte) (n int, ok bool) {
	c.mu.Lock()
	ok = !c.paused && !c.closing
	c.mu.Unlock()
	if ok {
		n, ok = socket.TryRead(free[:min(max(2*c.lastRead, freeReadBuffer), maxReadBuffer)])
		c.lastRead = n
	}
	return n, ok
}

// runLoop does each step for all sockets of a round before the next, which is cheaper than taking each socket through all steps.
func (s *Server) runLoop(poller *epoll.Poller[*conn]) {
	buffer, pending := make([]byte, loopBufferBytes), round{server: s}
	for sockets := range poller.Rounds() {
		free := buffer
		for _, socket := range sockets {
			if len(free) < maxReadBuffer {
				pending.serve()
				free = buffer
			}
			c := socket.Owner
			n, ok := c.readInLoop(socket, free)
			if !ok {
				socket.TakeBack()
				go c.read()
			} else if n > 0 {
				pending.inputs, free = append(pending.inputs, input{c, free[:n], c.takeUnreported()}), free[n:]
			}
		}
		pending.serve()
	}
}

// A round is the input that a loop has read and not yet served.
type round struct {
	server   *Server
	inputs   []input
	answered []*conn // scratch
}

// serve answers the plain reads, and then gives the engine all else together.
func (r *round) serve() {
	s, rest := r.server, r.inputs[:0]
	for _, in := range r.inputs {
		if in.answerReads() {
			if in.conn.outboxCapacity() > maxDelayedBytes {
				in.conn.flush()
			} else {
				r.answered = append(r.answered, in.conn)
			}
		}
		if len(in.data) > 0 {
			rest = append(rest, in)
		}
	}
	flushAll(r.answered)
	if len(rest) > 0 {
		s.Drive(func(now core.Time) { s.receiveAll(rest, now) })
	}
	clear(r.inputs)
	clear(r.answered)
	r.inputs, r.answered = r.inputs[:0], r.answered[:0]
}

func (c *conn) outboxCapacity() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.outbox == nil {
		return 0
	}
	return cap(*c.outbox)
}
