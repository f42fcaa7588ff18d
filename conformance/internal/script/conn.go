package script

import (
	"net/netip"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/wire"
)

// clientAddress is where an engine is told that clients come from. Nothing is ever sent to it.
var clientAddress = netip.MustParseAddr("192.0.2.7")

// An engineConn is a connection to a machine's engine.
type engineConn struct {
	machine    *machine
	id         core.ConnID
	input      []byte // from the engine, and not yet read
	unreported int    // what the engine has not been told was sent
	closed     bool
}

func (m *machine) dial() (conn, error) {
	if err := m.ensureUp(); err != nil {
		return nil, err
	}
	m.lastConn++
	c := &engineConn{machine: m, id: m.lastConn}
	m.conns[c.id] = c
	m.engine.Connect(c.id, netip.AddrPortFrom(clientAddress, uint16(c.id)), m.now())
	return c, m.settle()
}

func (m *machine) deliver(output core.Output) {
	if c := m.conns[output.Conn]; c != nil {
		c.input, c.unreported = append(c.input, output.Data...), c.unreported+len(output.Data)
		c.closed = output.Close
		if c.closed {
			delete(m.conns, c.id)
		}
	}
}

// Write cuts the bytes in two, as a network may, and reuses their buffer, as a host may.
func (c *engineConn) Write(raw []byte) error {
	if c.closed {
		return client.ErrClosed
	}
	m, cut := c.machine, len(raw)/3
	for _, piece := range [][]byte{raw[:cut], raw[cut:]} {
		m.engine.Receive(c.id, piece, m.now())
		clear(piece)
	}
	return m.settle()
}

// ReadFrame reports what was sent only when it has read all of it, so that large replies fill the engine's window.
func (c *engineConn) ReadFrame() ([]byte, error) {
	m := c.machine
	if len(c.input) == 0 && c.unreported > 0 && !c.closed {
		m.engine.Sent(c.id, c.unreported, m.now())
		c.unreported = 0
		if err := m.settle(); err != nil {
			return nil, err
		}
	}
	d := wire.NewDecoder(c.input)
	switch frame := d.Buffer(); {
	case !d.Failed():
		c.input, m.transcript = d.Rest(), wire.AppendBuffer(m.transcript, frame)
		return frame, nil
	case c.closed:
		return nil, client.ErrClosed
	}
	return nil, errNoOutput
}

func (c *engineConn) Close() {
	if !c.closed {
		c.machine.engine.Disconnect(c.id)
		c.machine.deliver(core.Output{Conn: c.id, Close: true})
	}
}
