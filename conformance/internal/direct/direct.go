// Package direct hosts an engine on the caller's goroutine, with no socket and no clock,
// for tests that start thousands of servers or must choose the order of everything.
package direct

import (
	"log/slog"
	"net/netip"

	"github.com/pkg/errors"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/wire"
)

// Host is an engine and its clients' connections.
type Host struct {
	Engine *core.Engine
	// Now is passed to every call.
	Now core.Time

	conns []*Conn // by id
}

// Open restores a data directory. The logger may be nil.
func Open(fs afero.Fs, settings core.Settings, entropy [32]byte, logger *slog.Logger) (*Host, error) {
	engine, err := core.Open(core.Options{Settings: settings, Fs: fs, Entropy: entropy, Logger: logger})
	if err != nil {
		return nil, err
	}
	return &Host{Engine: engine, Now: core.Time{WallMs: 1_700_000_000_000}}, nil
}

// Conn is the client's end of a connection.
type Conn struct {
	// Session is the answer to the handshake, once there is one.
	Session *wire.ConnectResponse
	Closed  bool

	host     *Host
	id       core.ConnID
	stream   proto.Stream
	received []byte
}

// Connect opens a connection and sends the handshake.
func (h *Host) Connect(request wire.ConnectRequest) *Conn {
	c := &Conn{host: h, id: core.ConnID(len(h.conns))}
	h.conns = append(h.conns, c)
	h.Engine.Connect(c.id, netip.MustParseAddrPort("127.0.0.1:1"), h.Now)
	h.Engine.Receive(c.id, proto.AppendHandshake(nil, request), h.Now)
	return c
}

// Deliver takes all that the engine has put out to the connections.
func (h *Host) Deliver() {
	sent := map[*Conn]int{}
	h.Engine.Drain(func(output core.Output) {
		c := h.conns[output.Conn]
		c.received, c.Closed, sent[c] = append(c.received, output.Data...), output.Close, len(output.Data)
	})
	for _, c := range h.conns {
		if sent[c] > 0 {
			h.Engine.Sent(c.id, sent[c], h.Now)
		}
	}
}

// Send hands requests to the engine, and does no disk work.
func (c *Conn) Send(requests ...proto.Request) {
	var frames []byte
	for _, request := range requests {
		frames = c.stream.Append(frames, request)
	}
	c.host.Engine.Receive(c.id, frames, c.host.Now)
}

// Take returns the replies and events that have been delivered since the last call.
func (c *Conn) Take() (frames []proto.Reply, err error) {
	d := wire.NewDecoder(c.received)
	for c.received = nil; len(d.Rest()) > 0; {
		if c.Session == nil {
			answer, err := proto.DecodeHandshake(d.Buffer())
			if err != nil {
				return nil, err
			}
			c.Session = &answer
			continue
		}
		frame, err := c.stream.Decode(d.Buffer())
		if err != nil {
			return nil, err
		}
		frames = append(frames, frame)
	}
	return frames, nil
}

// Do sends requests, does all the disk work, and returns the replies and events.
func (c *Conn) Do(requests ...proto.Request) (frames []proto.Reply, err error) {
	c.Send(requests...)
	for {
		c.host.Engine.Settle(c.host.Now)
		c.host.Deliver()
		more, err := c.Take()
		frames = append(frames, more...)
		if err != nil || c.stream.Pending() == 0 {
			return frames, err
		}
		if c.Closed || len(more) == 0 {
			return frames, errors.Errorf("%d requests have no reply (closed: %t; engine: %v)", c.stream.Pending(), c.Closed, c.host.Engine.Err())
		}
	}
}

// Join connects, and returns once the handshake is answered with a session.
func (h *Host) Join(request wire.ConnectRequest) (*Conn, error) {
	c := h.Connect(request)
	if _, err := c.Do(); err != nil {
		return nil, err
	}
	if c.Session == nil || c.Session.TimeoutMs == 0 {
		return nil, errors.Errorf("the handshake for session %#x was refused (engine: %v)", request.SessionID, h.Engine.Err())
	}
	return c, nil
}
