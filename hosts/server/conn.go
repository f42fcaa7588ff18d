package server

import (
	"net"
	"sync"
	"time"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/hosts/internal/nonblock"
)

const (
	// reportSentBytes is how much may be sent before the engine must be told. Less is reported with the next read.
	reportSentBytes = core.OutputWindow / 8

	lingerTime = core.LingerMs * time.Millisecond
	// closeTimeout is how long a client that has all its output gets to close its own half, and all that it gets once the server stops.
	closeTimeout = time.Second
)

// A conn moves bytes between one socket and the engine. Writing never blocks
// reading, or other connections: what the socket does not take at once goes to a goroutine of its own.
type conn struct {
	server   *Server
	id       core.ConnID
	socket   net.Conn
	tryWrite func([]byte) int  // writes as much as fits without blocking
	deliver  func(core.Output) // post, bound once

	// Only the reader uses these.
	begun    bool // the first bytes have come
	lastRead int  // in an event loop

	mu         sync.Mutex
	changed    sync.Cond // on mu
	outbox     *[]byte   // nil if there is nothing to send
	writing    bool      // someone is in flush
	blocked    bool      // and waits for the socket
	unreported int       // bytes sent that the engine has not been told of
	paused     bool
	closing    bool // nothing more will be posted
	finished   bool // nothing more will be written
}

func newConn(server *Server, socket net.Conn) *conn {
	c := &conn{server: server, socket: socket, tryWrite: nonblock.Writer(socket)}
	c.changed.L, c.deliver = &c.mu, c.post
	return c
}

func (c *conn) end() {
	// A client may have closed only its own half, as nc does after a four-letter word.
	// The engine must go on counting its output until that has left.
	c.mu.Lock()
	if !c.closing {
		_ = c.socket.SetDeadline(time.Now().Add(lingerTime)) // fails only if it is closed already
	}
	c.mu.Unlock()
	for sending := true; sending; {
		c.await(c.isIdle)
		sending = false
		c.server.Drive(func(core.Time) {
			c.mu.Lock()
			sending = !c.isIdle()
			c.mu.Unlock()
			if !sending {
				c.server.engine.Disconnect(c.id)
			}
		})
	}
	c.post(core.Output{Close: true})
	c.flush()
	c.await(func() bool { return c.finished })
	_ = c.socket.Close() // all that could be sent has been
	c.takeUnreported()
	c.server.Drive(func(core.Time) { delete(c.server.conns, c.id) })
	c.server.sockets.Done()
}

// isIdle is called under c.mu.
func (c *conn) isIdle() bool { return !c.writing && c.outbox == nil }

func (c *conn) await(condition func() bool) {
	c.mu.Lock()
	for !condition() {
		c.changed.Wait()
	}
	c.mu.Unlock()
}

func (c *conn) takeUnreported() (n int) {
	c.mu.Lock()
	n, c.unreported = c.unreported, 0
	c.mu.Unlock()
	c.server.buffers.countUnreported(n, 0)
	return n
}

// post takes an Output from the engine. flush must follow.
func (c *conn) post(output core.Output) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if output.Discard && !c.finished {
		c.outbox, c.closing = nil, true
		_ = c.socket.SetDeadline(time.Now()) // which fails a write that is blocked
		c.changed.Broadcast()
	}
	if c.closing {
		return
	}
	if len(output.Data) > 0 {
		if c.outbox == nil {
			c.outbox = takeOutbox(len(output.Data), c.blocked)
		}
		*c.outbox = append(*c.outbox, output.Data...)
	}
	if output.Close {
		_ = c.socket.SetDeadline(time.Now().Add(lingerTime)) // fails only if it is closed already
	}
	if output.Close || output.Paused != c.paused {
		c.closing, c.paused = output.Close, output.Paused
		c.changed.Broadcast()
	}
}

// flush sends what was posted, without blocking.
func (c *conn) flush() {
	c.mu.Lock()
	if c.writing || c.finished {
		c.mu.Unlock()
		return
	}
	box := c.outbox
	c.writing, c.outbox = true, nil
	c.mu.Unlock()

	if box != nil {
		if written := c.tryWrite(*box); written < len(*box) {
			go c.keepWriting(box, written)
			return
		}
	}
	if next, report := c.advance(box); next != nil || report {
		go c.keepWriting(next, 0)
	}
}

// keepWriting writes the rest of box, and whatever is posted meanwhile.
func (c *conn) keepWriting(box *[]byte, written int) {
	for report := box == nil; box != nil || report; box, report = c.advance(box) {
		if report {
			c.reportSent()
		}
		if box != nil {
			box = c.write(box, written)
		}
		written = 0
	}
}

// write blocks until the rest of box is sent, or the connection has failed. It returns the box to release.
func (c *conn) write(box *[]byte, written int) *[]byte {
	c.mu.Lock()
	c.blocked = true
	c.mu.Unlock()
	box = trimOutbox(box)
	if _, err := c.socket.Write((*box)[written:]); err != nil {
		c.reset() // which ends read
		c.post(core.Output{Close: true, Discard: true})
		return nil
	}
	return box
}

// reset closes the socket so that the kernel, too, drops what it has not sent.
func (c *conn) reset() {
	socket := underlying(c.socket)
	if tcp, ok := socket.(interface{ SetLinger(seconds int) error }); ok {
		_ = tcp.SetLinger(0) // fails only if it is closed already
	}
	_ = socket.Close()
}

// reportSent reports for all connections, if together they have much to report.
func (c *conn) reportSent() {
	s := c.server
	sent := c.takeUnreported() // not inside Drive, which does nothing once the server has stopped
	s.Drive(func(now core.Time) {
		s.engine.Sent(c.id, sent, now)
		if s.buffers.mustReport() {
			s.reportAllSent(now)
		}
	})
}

// advance releases a box that has been sent, and returns what the writer must do next.
// If that is nothing, the caller is no longer the writer.
func (c *conn) advance(sent *[]byte) (next *[]byte, report bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if sent != nil {
		c.server.buffers.countUnreported(c.unreported, c.unreported+len(*sent))
		c.unreported += len(*sent)
		releaseOutbox(sent)
	}
	next, c.outbox = c.outbox, nil
	report = c.unreported >= reportSentBytes || (c.unreported > 0 && (c.paused || c.server.buffers.mustReport()))
	c.writing, c.blocked = next != nil || report, false
	if c.writing {
		return next, report
	}
	c.changed.Broadcast()
	if c.closing {
		c.finished = true
		c.closeWrite()
	}
	return nil, false
}

// closeWrite closes only our half where it can. Closing both with input unread
// would reset the connection, and the client could lose the last reply.
func (c *conn) closeWrite() {
	_ = c.socket.SetDeadline(time.Now().Add(closeTimeout))
	if half, ok := c.socket.(interface{ CloseWrite() error }); !ok || half.CloseWrite() != nil {
		_ = c.socket.Close()
	}
}
