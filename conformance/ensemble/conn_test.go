package ensemble

import (
	"bytes"
	"net/netip"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/wire"
)

// A conn is a client's end of a connection.
type conn struct {
	w       *world
	server  *process
	id      core.ConnID
	latency int64
	stream  proto.Stream
	heardAt int64

	session *wire.ConnectResponse // once it has come
	closed  bool
	frames  []proto.Reply // those that nobody has taken
	// onNews, if set, is called when any of those three changes.
	onNews func()
}

func (m *machine) dial(request wire.ConnectRequest) *conn {
	w, p := m.w, m.process
	c := &conn{w: w, server: p, latency: 50 + w.upTo(2*ms), heardAt: w.now, closed: p == nil}
	c.stream.PingsMayOvertake = true
	if !c.closed {
		c.id, p.conns = core.ConnID(len(p.conns)), append(p.conns, c)
		c.toServer(func(now core.Time) {
			p.engine.Connect(c.id, netip.MustParseAddrPort("127.0.0.1:1"), now)
			p.engine.Receive(c.id, proto.AppendHandshake(nil, request), now)
		})
	}
	return c
}

func (c *conn) toServer(call func(core.Time)) {
	c.w.after(c.latency, func() { c.server.drive(call) })
}

func (c *conn) send(requests ...proto.Request) {
	var frames []byte
	for _, request := range requests {
		if tamper := c.w.network.tamperRequest; tamper != nil {
			tamper(&request)
		}
		frames = c.stream.Append(frames, request)
	}
	c.toServer(func(now core.Time) { c.server.engine.Receive(c.id, frames, now) })
}

// close is the client's doing. The server may not hear of it.
func (c *conn) close() {
	if !c.closed && !c.w.oneIn(4) {
		c.toServer(func(core.Time) { c.server.engine.Disconnect(c.id) })
	}
	c.closed = true
}

func (c *conn) hangUp() {
	if !c.closed {
		c.closed = true
		c.notify()
	}
}

func (c *conn) notify() {
	if c.onNews != nil {
		c.onNews()
	}
}

func (p *process) output(output core.Output) {
	if !p.alive() {
		return
	}
	c, data := p.conns[output.Conn], bytes.Clone(output.Data)
	p.w.after(c.latency, func() {
		c.receive(data)
		if output.Close {
			c.hangUp()
		}
	})
}

func (c *conn) receive(data []byte) {
	if c.closed {
		return
	}
	c.heardAt = c.w.now
	for d := wire.NewDecoder(data); len(d.Rest()) > 0; {
		if c.session == nil {
			answer, err := proto.DecodeHandshake(d.Buffer())
			c.w.must(err)
			c.session = &answer
			continue
		}
		frame, err := c.stream.Decode(d.Buffer())
		c.w.must(err)
		c.frames = append(c.frames, frame)
	}
	if tamper := c.w.network.tamperReplies; tamper != nil {
		tamper(c.frames)
	}
	c.notify()
}

// ask returns once the handshake is answered or the connection is closed.
func (m *machine) ask(request wire.ConnectRequest) *conn {
	c := m.dial(request)
	m.w.await("an answer to a handshake", func() bool { return c.session != nil || c.closed })
	return c
}

func (m *machine) join(request wire.ConnectRequest) (c *conn) {
	m.w.await("a session", func() bool { c = m.ask(request); return c.session != nil })
	if c.session.TimeoutMs == 0 {
		m.w.failf("member %d says that session %#x has expired", m.id, request.SessionID)
	}
	return c
}

func (m *machine) connect() *conn { return m.join(client.NewSession()) }

// do returns the replies and events, or fewer if the connection closes.
func (c *conn) do(requests ...proto.Request) (frames []proto.Reply) {
	c.send(requests...)
	c.w.await("replies", func() bool { return c.stream.Pending() == 0 || c.closed })
	frames, c.frames = c.frames, nil
	return frames
}

// expect fails unless the request gets that code.
func (c *conn) expect(code wire.Code, request proto.Request) proto.Reply {
	frames := c.do(request)
	if len(frames) != 1 || frames[0].Code() != code {
		c.w.failf("member %d answered %v with %v, and not with %v", c.server.id, request, frames, code)
	}
	return frames[0]
}

func create(path string) proto.Request { return proto.Create(path, nil, wire.ModePersistent) }
func exists(path string) proto.Request { return proto.Request{Op: wire.OpExists, Path: path} }

var syncRequest = proto.Request{Op: wire.OpSync, Path: "/"}

// fill makes nodes through a member, one commit each, and returns the last path.
func (m *machine) fill(count int) (path string) {
	c := m.connect()
	for range count {
		path = c.expect(wire.OK, proto.Create("/f", nil, wire.ModePersistentSequential)).Path
	}
	return path
}

// expectEverywhere fails unless each member has the nodes.
func (w *world) expectEverywhere(paths ...string) {
	w.awaitServing(w.members()...)
	for _, m := range w.members() {
		c := m.connect()
		c.expect(wire.OK, syncRequest)
		for _, path := range paths {
			c.expect(wire.OK, exists(path))
		}
	}
}
