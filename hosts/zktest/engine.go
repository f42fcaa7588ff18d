package zktest

import (
	"net/netip"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/hosts/server"
)

// A controlledEngine is an engine whose clients' traffic passes through the port's fixture.Network.
type controlledEngine struct {
	server.Engine
	port *clientPort
}

func (e controlledEngine) Connect(id core.ConnID, peer netip.AddrPort, now core.Time) {
	e.port.mu.Lock()
	defer e.port.mu.Unlock()
	if s := e.port.sockets[peer]; s != nil {
		s.id = id
	}
	e.port.network.Connect(id, peer, now)
}

func (e controlledEngine) Receive(id core.ConnID, data []byte, now core.Time) {
	e.port.mu.Lock()
	defer e.port.mu.Unlock()
	e.port.network.Receive(id, data, now)
}

func (e controlledEngine) Sent(id core.ConnID, n int, now core.Time) {
	e.port.mu.Lock()
	defer e.port.mu.Unlock()
	e.port.network.Sent(id, n, now)
}

func (e controlledEngine) Disconnect(id core.ConnID) {
	e.port.mu.Lock()
	defer e.port.mu.Unlock()
	e.port.network.Disconnect(id)
}

func (e controlledEngine) Tick(now core.Time) (nextElapsedMs int64) {
	e.port.setNow(now)
	return e.Engine.Tick(now)
}

func (e controlledEngine) Drain(deliver func(core.Output)) {
	e.port.mu.Lock()
	defer e.port.mu.Unlock()
	e.port.network.Drain(e.port.now, deliver)
}
