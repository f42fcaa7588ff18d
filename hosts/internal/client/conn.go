package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"net"
	"time"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core/wire"
)

const (
	sessionTimeoutMs = 30_000
	// defaultMaxFrame allows for the listing of millions of children, and is below the length that any ASCII text reads as.
	defaultMaxFrame    = 1<<29 - 1
	defaultBufferBytes = 64 << 10
	maxHandshakeFrame  = 1 << 10
	lengthBytes        = 4
)

var errExpired = errors.New("the server refused the session")

// A Conn is a connection that has a session. It starts no goroutine, and allocates nothing for a
// frame that fits its buffer. One goroutine may read, while others write or close it.
type Conn struct {
	socket  net.Conn
	options Options
	server  string
	session wire.ConnectResponse

	buffer       []byte
	unread       []byte    // the part of buffer that is received and not yet parsed
	partialBytes int       // the whole size of the frame that unread starts with, or 0
	renewAt      time.Time // when to move the read deadline
}

// NewConn wraps a socket, and sends no handshake.
func NewConn(socket net.Conn, server string, o Options) *Conn {
	o.MaxFrame, o.BufferBytes = cmp.Or(o.MaxFrame, defaultMaxFrame), cmp.Or(o.BufferBytes, defaultBufferBytes)
	return &Conn{socket: socket, server: server, options: o}
}

// Open connects to one server, and opens a session. The caller authenticates, and keeps the session alive.
func (o Options) Open(ctx context.Context, server string) (*Conn, error) {
	return o.resume(ctx, server, newSessionRequest())
}

func newSessionRequest() wire.ConnectResponse {
	return wire.ConnectResponse{Password: make([]byte, wire.PasswordSize)}
}

func (o Options) resume(ctx context.Context, server string, earlier wire.ConnectResponse) (*Conn, error) {
	socket, err := o.connect(ctx, server)
	if err != nil {
		return nil, err
	}
	c := NewConn(socket, server, o)
	defer context.AfterFunc(ctx, c.Close)()
	if err := c.handshake(earlier); err != nil {
		c.Close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	return c, nil
}

func (c *Conn) handshake(earlier wire.ConnectResponse) error {
	request := wire.ConnectRequest{TimeoutMs: sessionTimeoutMs, SessionID: earlier.SessionID, Password: earlier.Password, HasReadOnly: true}
	out, mark := wire.BeginFrame(nil)
	err := c.Write(wire.EndFrame(request.Append(out), mark))
	var frame []byte
	if err == nil {
		frame, err = c.readFrame(maxHandshakeFrame)
	}
	if err != nil {
		return errors.Errorf("no session (%v): the server may have no quorum, expect TLS or a client certificate, or not be ZooKeeper", err)
	}
	d := wire.NewDecoder(frame)
	c.session = d.ConnectResponse()
	if d.Failed() || c.session.TimeoutMs <= 0 {
		return errExpired
	}
	return nil
}

// Server returns the host:port that it is connected to.
func (c *Conn) Server() string { return c.server }

// Close closes the socket, and leaves the session to expire.
func (c *Conn) Close() { _ = c.socket.Close() } // nothing that was sent matters any more

// Xid returns the xid of a connection's nth request, from 0. It stays positive, as the negative ones are reserved.
func Xid(n uint64) int32 { return int32(n%math.MaxInt32) + 1 }

// Write sends whole frames. It has no deadline: a silent server fails the reader, which must then call Close.
func (c *Conn) Write(frames []byte) error {
	_, err := c.socket.Write(frames)
	return c.options.explain(err)
}

// Receive makes one read call, which fails if the server is silent for the timeout from now.
// Call it once NextFrame has returned nil. Earlier frames are then no longer valid.
func (c *Conn) Receive(now time.Time) error {
	if !now.Before(c.renewAt) { // so that most reads need not touch the timer
		c.renewAt = now.Add(c.options.Timeout / 8)
		_ = c.socket.SetReadDeadline(c.renewAt.Add(c.options.Timeout)) // fails only once closed
	}
	if size := max(c.options.BufferBytes, c.partialBytes); size != len(c.buffer) {
		c.buffer = make([]byte, size)
	}
	kept := len(c.unread)
	if kept > 0 && &c.unread[0] != &c.buffer[0] {
		copy(c.buffer, c.unread)
	}
	n, err := c.socket.Read(c.buffer[kept:])
	c.unread = c.buffer[:kept+n]
	if n > 0 {
		return nil // TLS can give the last bytes with an error, which the next read gives again
	}
	return c.options.explain(err)
}

// NextFrame returns nil until a whole frame has been received.
func (c *Conn) NextFrame() ([]byte, error) { return c.nextFrame(c.options.MaxFrame) }

func (c *Conn) nextFrame(limit int) ([]byte, error) {
	if len(c.unread) < lengthBytes {
		return nil, nil
	}
	length := binary.BigEndian.Uint32(c.unread)
	if length > uint32(limit) {
		return nil, errMalformed
	}
	end := lengthBytes + int(length)
	if len(c.unread) < end {
		c.partialBytes = end
		return nil, nil
	}
	frame := c.unread[lengthBytes:end]
	c.unread, c.partialBytes = c.unread[end:], 0
	return frame, nil
}

// readFrame waits for the next frame, and returns a copy of it.
func (c *Conn) readFrame(limit int) ([]byte, error) {
	for {
		if frame, err := c.nextFrame(limit); frame != nil || err != nil {
			return bytes.Clone(frame), err
		}
		if err := c.Receive(time.Now()); err != nil {
			return nil, err
		}
	}
}
