package core

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
)

// LingerMs is how long a closed connection has to take its last bytes, which can be many.
const LingerMs = 30_000

// closing holds the connections that are closed while the host still has their output.
// They count against the budget and the limits on connections, until that is sent or dropped.
type closing struct {
	conns map[ConnID]*conn
	at    map[netip.Addr]int
}

func newClosing() closing { return closing{map[ConnID]*conn{}, map[netip.Addr]int{}} }

func (s *closing) add(c *conn) {
	s.conns[c.id] = c
	s.at[c.peer.Addr()]++
}

func (s *closing) remove(c *conn) {
	delete(s.conns, c.id)
	s.at[c.peer.Addr()]--
	if s.at[c.peer.Addr()] == 0 {
		delete(s.at, c.peer.Addr())
	}
}

func (s *closing) oldestFirst() []*conn {
	return slices.SortedFunc(maps.Values(s.conns), func(a, b *conn) int {
		return cmp.Or(cmp.Compare(a.closedMs, b.closedMs), cmp.Compare(a.serial, b.serial))
	})
}

// linger keeps a forgotten connection's charge, if its unsent output is enough for one.
func (t *connections) linger(c *conn) {
	t.budget.update(c, t.clock.ElapsedMs())
	if c.charge.bytes > 0 {
		c.closedMs = t.clock.ElapsedMs()
		t.closing.add(c)
	}
}

func (t *connections) endLinger(c *conn) {
	t.closing.remove(c)
	t.budget.release(c)
}

// displaceClosing gives a new connection the place of the oldest closing one, if there is no other.
func (t *connections) displaceClosing(from netip.Addr) {
	s := t.settings
	addressIsFull := s.MaxConnsPerAddress > 0 && t.openAt[from]+t.closing.at[from] > s.MaxConnsPerAddress
	serverIsFull := s.MaxConns > 0 && len(t.open)+len(t.closing.conns) > s.MaxConns
	if !addressIsFull && !serverIsFull {
		return
	}
	for _, c := range t.closing.oldestFirst() {
		if !c.discard && (!addressIsFull || c.peer.Addr() == from) {
			t.logger.Info("dropping the unread output of a closed connection, to make room for a new one", c.logFields()...)
			t.abort(c)
			return
		}
	}
}

func (t *connections) expireClosing() {
	for _, c := range t.closing.oldestFirst() {
		if t.clock.ElapsedMs()-c.closedMs >= LingerMs {
			t.abort(c)
		}
	}
}
