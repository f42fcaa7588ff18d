package client

import (
	"context"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core/activity"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
)

// usualRequestLimit is the default of jute.maxbuffer.
const usualRequestLimit = 1<<20 - 1

// An Event is what a watch saw.
type Event struct {
	Type wire.EventType
	Path string
}

// A Session is safe for concurrent use, and keeps itself alive until Close. Its paths are relative to the chroot.
type Session struct {
	conn          *Conn
	events        chan Event
	delayedEvents []Event // events that came while a reply was due, since their receiver may be waiting for that reply

	lost  context.Context // ends with the connection, and holds the cause
	cause context.CancelCauseFunc

	sending sync.Mutex // keeps pending in the order of the wire
	sent    uint64
	pending chan *call
}

// A call is a request that awaits its reply.
type call struct {
	session *Session
	xid     int32
	op      wire.Op
	path    string
	size    int
	reply   chan Reply
}

func newSession(conn *Conn) *Session {
	s := &Session{conn: conn, events: make(chan Event), pending: make(chan *call, 2*window)}
	s.lost, s.cause = context.WithCancelCause(context.Background())
	return s
}

// ID returns the session id.
func (s *Session) ID() int64 { return s.conn.session.SessionID }

// Server returns the host:port that it is connected to.
func (s *Session) Server() string { return s.conn.server }

// IsAuthenticated reports whether the session has logged in as a user.
func (s *Session) IsAuthenticated() bool {
	return s.conn.options.Digest != "" || s.conn.options.SASL != nil
}

// Events gives what the session's watches see. No reply is read while an event waits to be taken.
func (s *Session) Events() <-chan Event { return s.events }

// Lost is closed once the connection is.
func (s *Session) Lost() <-chan struct{} { return s.lost.Done() }

// Err says why the connection was lost, or is nil.
func (s *Session) Err() error { return context.Cause(s.lost) }

// ServerPath returns a path as the server knows it, with the chroot in front.
func (s *Session) ServerPath(path string) string {
	if path == zpath.Root && s.conn.options.Chroot != "" {
		return s.conn.options.Chroot
	}
	return s.conn.options.Chroot + path
}

func (s *Session) clientPath(serverPath []byte) string {
	if path := strings.TrimPrefix(string(serverPath), s.conn.options.Chroot); path != "" {
		return path
	}
	return zpath.Root
}

// Do sends a request about path, and waits for the reply.
func (s *Session) Do(ctx context.Context, request wire.Request, path string) Reply {
	return s.start(request, path).wait(ctx)
}

// Survey sends Paddock's own request, which ZooKeeper answers by closing the connection.
func (s *Session) Survey(ctx context.Context, question []byte) Reply {
	return s.send(activity.OpSurvey, "", wire.AppendBuffer(nil, question)).wait(ctx)
}

// Close ends the session, and with it its ephemeral nodes. Failing that, the session expires.
func (s *Session) Close() {
	for closing := s.send(wire.OpCloseSession, "", nil); s.Err() == nil; {
		select {
		case <-s.events:
		case <-s.Lost():
		case <-closing.reply:
			s.fail(net.ErrClosed)
		}
	}
}

func (s *Session) fail(err error) {
	s.cause(err)
	s.conn.Close()
}

func (s *Session) start(request wire.Request, path string) *call {
	request.Path = []byte(s.ServerPath(path))
	return s.send(request.Op, path, request.Append(nil))
}

func (s *Session) send(op wire.Op, path string, body []byte) *call {
	s.sending.Lock()
	defer s.sending.Unlock()
	c := &call{session: s, xid: Xid(s.sent), op: op, path: path, size: wire.RequestHeaderSize + len(body), reply: make(chan Reply, 1)}
	s.sent++
	if op == wire.OpAuth {
		c.xid = wire.XidAuth
	}
	select {
	case s.pending <- c:
		s.write(c.xid, op, body)
	case <-s.Lost():
	}
	return c
}

// write ignores errors: the reader gets the same one, after any replies that came first.
func (s *Session) write(xid int32, op wire.Op, body []byte) {
	out, mark := wire.BeginFrame(nil)
	_ = s.conn.Write(wire.EndFrame(append(wire.AppendRequestHeader(out, xid, op), body...), mark))
}

func (c *call) wait(ctx context.Context) Reply {
	var cause error
	select {
	case reply := <-c.reply:
		return reply
	case <-ctx.Done():
		cause = errors.New("interrupted")
	case <-c.session.Lost():
		cause = errors.Wrapf(c.session.Err(), "lost the connection to %s", c.session.Server())
	}
	if len(c.reply) > 0 {
		return <-c.reply
	}
	return Reply{Err: c.unanswered(cause)}
}

func (s *Session) ping() {
	ticker := time.NewTicker(min(s.conn.options.Timeout, time.Duration(s.conn.session.TimeoutMs)*time.Millisecond) / 3)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			s.write(wire.XidPing, wire.OpPing, nil)
		case <-s.Lost():
			return
		}
	}
}

func (s *Session) receive() {
	for s.Err() == nil {
		frame, err := s.conn.readFrame(s.conn.options.MaxFrame)
		if err == nil {
			err = s.deliver(frame)
		}
		if err != nil {
			s.fail(err)
		}
		for ; len(s.delayedEvents) > 0 && len(s.pending) == 0; s.delayedEvents = s.delayedEvents[1:] {
			select {
			case s.events <- s.delayedEvents[0]:
			case <-s.Lost():
			}
		}
	}
}

func (s *Session) deliver(frame []byte) error {
	d := wire.NewDecoder(frame)
	header := d.ReplyHeader()
	switch header.Xid {
	case wire.XidPing:
		return nil
	case wire.XidNotification:
		event := d.Event()
		if d.Failed() {
			return errMalformed
		}
		s.delayedEvents = append(s.delayedEvents, Event{event.Type, s.clientPath(event.Path)})
		return nil
	}
	if len(s.pending) == 0 {
		return errMalformed
	}
	c := <-s.pending
	reply := c.decode(header.Err, &d)
	if d.Failed() || header.Xid != c.xid {
		return errMalformed
	}
	c.reply <- reply
	return nil
}
