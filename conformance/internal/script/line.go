package script

import (
	"net/netip"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/wire"
)

// clientAddress is where an engine is told that clients come from. Nothing is ever sent to it.
var clientAddress = netip.MustParseAddr("192.0.2.7")

// An engineLine is a connection to a machine's engine.
type engineLine struct {
	machine    *machine
	id         core.ConnID
	input      []byte // from the engine, and not yet read
	unreported int    // what the engine has not been told was sent
	closed     bool
}

func (m *machine) dial() (line, error) {
	if err := m.ensureUp(); err != nil {
		return nil, err
	}
	m.lastConn++
	l := &engineLine{machine: m, id: m.lastConn}
	m.lines[l.id] = l
	m.engine.Connect(l.id, netip.AddrPortFrom(clientAddress, uint16(l.id)), m.now())
	return l, m.settle()
}

func (m *machine) deliver(output core.Output) {
	if l := m.lines[output.Conn]; l != nil {
		l.input, l.unreported = append(l.input, output.Data...), l.unreported+len(output.Data)
		if l.closed = output.Close; l.closed {
			delete(m.lines, l.id)
		}
	}
}

// Write cuts the bytes in two, as a network may, and reuses their buffer, as a host may.
func (l *engineLine) Write(raw []byte) error {
	if l.closed {
		return client.ErrClosed
	}
	m, cut := l.machine, len(raw)/3
	for _, piece := range [][]byte{raw[:cut], raw[cut:]} {
		m.engine.Receive(l.id, piece, m.now())
		clear(piece)
	}
	return m.settle()
}

// ReadFrame reports what was sent only when it has read all of it, so that large replies fill the engine's window.
func (l *engineLine) ReadFrame() ([]byte, error) {
	m := l.machine
	if len(l.input) == 0 && l.unreported > 0 && !l.closed {
		m.engine.Sent(l.id, l.unreported, m.now())
		l.unreported = 0
		if err := m.settle(); err != nil {
			return nil, err
		}
	}
	d := wire.NewDecoder(l.input)
	switch frame := d.Buffer(); {
	case !d.Failed():
		l.input, m.transcript = d.Rest(), wire.AppendBuffer(m.transcript, frame)
		return frame, nil
	case l.closed:
		return nil, client.ErrClosed
	}
	return nil, errSilent
}

func (l *engineLine) Close() {
	if !l.closed {
		l.machine.engine.Disconnect(l.id)
		l.machine.deliver(core.Output{Conn: l.id, Close: true})
	}
}
