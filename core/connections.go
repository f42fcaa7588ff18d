package core

import (
	"cmp"
	"log/slog"
	"maps"
	"math"
	"net/netip"
	"slices"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/clock"
	"github.com/paddock-zk/paddock/core/internal/fifo"
	"github.com/paddock-zk/paddock/core/replication"
	"github.com/paddock-zk/paddock/core/watch"
)

// connections owns all connections, from Connect until their last bytes have left. It knows nothing of requests.
type connections struct {
	settings *Settings
	clock    *clock.Clock
	logger   *slog.Logger
	stats    *stats
	watches  *watch.Manager[*conn]

	open       map[ConnID]*conn
	openAt     map[netip.Addr]int
	bySession  map[int64]*conn
	lastSerial int64
	closing    closing
	dirty      []*conn           // have something for drain
	blocked    fifo.Queue[*conn] // take no requests until a commit

	budget     *budget
	stallCheck clock.Timer
	// confirmedBeforeMs is the time up to which the leader is known to have heard of all of them: see lease.go.
	confirmedBeforeMs int64
	readingStopped    bool
}

func newConnections(settings *Settings, now *clock.Clock, logger *slog.Logger, stats *stats, watches *watch.Manager[*conn]) *connections {
	return &connections{
		settings: settings, clock: now, logger: logger, stats: stats, watches: watches,
		open: map[ConnID]*conn{}, openAt: map[netip.Addr]int{}, bySession: map[int64]*conn{},
		closing: newClosing(), budget: newBudget(settings),
	}
}

// add returns a new connection, which is closed if it passes a limit.
func (t *connections) add(id ConnID, peer netip.AddrPort) *conn {
	peer = netip.AddrPortFrom(peer.Addr().Unmap(), peer.Port())
	t.lastSerial++
	c := &conn{
		id: id, serial: t.lastSerial, peer: peer, openedAt: t.clock.Now(), lease: lease{validUntilMs: math.MaxInt64},
		mustAuthenticate: len(t.settings.Security.RequiredSchemes) > 0,
	}
	c.Client = &replication.Client{Conn: c, Address: peer, Identity: acl.NewIdentity(peer.Addr())}
	c.watcher.Owner = c
	t.open[id] = c
	t.openAt[peer.Addr()]++
	switch s := t.settings; {
	case s.MaxConnsPerAddress > 0 && t.openAt[peer.Addr()] > s.MaxConnsPerAddress:
		t.stats.events.RejectedConnections++
		t.refuse(c, "too many connections from one address", "limit", s.MaxConnsPerAddress, "setting", "maxClientCnxns")
	case s.MaxConns > 0 && len(t.open) > s.MaxConns:
		t.stats.events.RejectedConnections++
		t.refuse(c, "too many connections", "limit", s.MaxConns, "setting", "maxCnxns")
	default:
		t.displaceClosing(peer.Addr())
	}
	return c
}

func (t *connections) remove(id ConnID) {
	if c := t.open[id]; c != nil {
		if c.phase < finishing {
			t.stats.events.DroppedConnections++
		}
		t.forget(c)
		t.budget.release(c)
	} else if c := t.closing.conns[id]; c != nil {
		t.endLinger(c)
	}
}

func (t *connections) noteSent(id ConnID, n int) {
	c := t.open[id]
	if c == nil {
		c = t.closing.conns[id]
	}
	if c == nil {
		return
	}
	c.noteSent(n, t.clock.ElapsedMs())
	t.budget.update(c, t.clock.ElapsedMs())
	if c.unsent == 0 && t.open[id] == nil {
		t.endLinger(c)
	}
}

// attach makes c its session's connection on this server.
func (t *connections) attach(c *conn) {
	if t.bySession[c.SessionID] != c {
		t.closeMoved(c.SessionID)
		t.bySession[c.SessionID] = c
	}
}

func (t *connections) closeMoved(sessionID int64) {
	if older := t.bySession[sessionID]; older != nil && older.phase != closed {
		t.logger.Info("closing a connection: its session has been resumed on another", older.logFields()...)
		t.close(older)
	}
}

func (t *connections) drain(deliver func(Output)) {
	for _, c := range t.dirty {
		c.dirty = false
		switch {
		case t.open[c.id] != c:
			if c.discard && t.closing.conns[c.id] == c {
				deliver(Output{Conn: c.id, Close: true, Discard: true})
				t.endLinger(c)
			}
		case c.phase == closed:
			t.drainLast(c, deliver)
		case c.awaitedReconfig != 0 || c.lease.withholds(t.clock.ElapsedMs()):
			deliver(Output{Conn: c.id, Paused: c.paused})
		default:
			deliver(Output{Conn: c.id, Data: c.output, Paused: c.paused})
			t.noteDrained(c, t.clock.ElapsedMs())
		}
	}
	clear(t.dirty)
	t.dirty = t.dirty[:0]
}

func (t *connections) noteDrained(c *conn, nowMs int64) {
	c.unsent += len(c.output)
	c.output = c.output[:0]
	if t.budget.tight() {
		c.shrinkBuffers(idleBufferBytes)
	}
	t.budget.update(c, nowMs)
}

func (t *connections) drainLast(c *conn, deliver func(Output)) {
	// A client whose session has moved to another connection will not read this one's backlog.
	if newer := t.bySession[c.SessionID]; newer != nil && newer != c && c.Session != nil && c.backlog() > smallBytes {
		c.discard = true
	}
	if c.discard || c.awaitedReconfig != 0 || c.lease.withholds(t.clock.ElapsedMs()) {
		c.output = nil
	}
	deliver(Output{Conn: c.id, Data: c.output, Close: true, Discard: c.discard, Paused: c.paused})
	c.unsent += len(c.output)
	t.forget(c)
	t.linger(c)
}

// releaseReconfigs lets the replies go to the reconfigs up to zxid.
func (t *connections) releaseReconfigs(zxid int64) {
	for _, c := range t.sorted() {
		if c.awaitedReconfig != 0 && c.awaitedReconfig <= zxid {
			c.awaitedReconfig = 0
			t.markDirty(c)
		}
	}
}

// awaitCommit stops reading from c until the next commit. It reports false, for a caller that has not taken its frame.
func (t *connections) awaitCommit(c *conn) bool {
	c.awaitsCommit = true
	t.resumeAfterCommit(c)
	return false
}

func (t *connections) resumeAfterCommit(c *conn) {
	if !c.blocked {
		c.blocked = true
		t.blocked.Push(c)
	}
}

func (t *connections) updatePause(c *conn) {
	mostInput := maxWaitingInput + t.settings.MaxFrameBytes
	if t.budget.tight() {
		mostInput = max(smallBytes, c.charge.reserved) + frameHeaderBytes
		c.input.Shrink(idleBufferBytes)
	}
	if c.input.Len() == 0 {
		c.charge.repeats = false
	}
	t.account(c)
	// A handshake that waits is read past, to learn at once if its client gives up.
	if paused := (c.awaitsCommit && c.phase != connecting) || c.charge.throttled || c.input.Len() > mostInput; paused != c.paused {
		c.paused = paused
		t.markDirty(c)
	}
}

func (t *connections) markDirty(c *conn) {
	if !c.dirty {
		c.dirty = true
		t.dirty = append(t.dirty, c)
	}
}

// close ends a connection at the next drain, so it is safe in the middle of anything.
func (t *connections) close(c *conn) {
	c.phase, c.Conn = closed, nil
	t.markDirty(c)
}

// abort closes a connection, and drops the output that it has not been sent.
func (t *connections) abort(c *conn) {
	c.discard, c.output = true, nil
	t.budget.release(c)
	t.close(c)
}

func (t *connections) closeAll() {
	for _, c := range t.sorted() {
		t.close(c)
	}
}

// refuse closes a connection and logs why, since its client sees only a lost connection.
func (t *connections) refuse(c *conn, reason string, details ...any) {
	if c.phase == closed {
		return
	}
	t.logger.Warn("closing a connection: "+reason, append(c.logFields(), details...)...)
	t.close(c)
}

func (t *connections) forget(c *conn) {
	c.phase, c.Conn = closed, nil
	delete(t.open, c.id)
	t.openAt[c.peer.Addr()]--
	if t.openAt[c.peer.Addr()] == 0 {
		delete(t.openAt, c.peer.Addr())
	}
	if t.bySession[c.SessionID] == c {
		delete(t.bySession, c.SessionID)
	}
	t.watches.RemoveAll(&c.watcher)
	// c can stay in a list for as long as a disk stalls, and no limit counts it any more. Pending requests have their own Client.
	c.input, c.bodies, c.queue, c.output = fifo.Queue[byte]{}, fifo.Queue[byte]{}, fifo.Queue[queued]{}, nil
	c.Client = &replication.Client{SessionID: c.SessionID, Session: c.Session}
	c.promised, c.charge.reserved, c.charge.identity = 0, 0, 0
}

// tidy closes connections that send no handshake, and gives back what bursts have made the others allocate.
func (t *connections) tidy() {
	limit, now := int64(t.settings.HandshakeTimeoutMs), t.clock.ElapsedMs()
	for _, c := range t.sorted() {
		if waited := now - c.openedAt.ElapsedMs; c.phase == connecting && !c.awaitsCommit && waited >= limit {
			t.stats.events.SilentConnections++
			t.refuse(c, "no handshake came", "waitedMs", waited, "limit", limit, "setting", "nio.sessionlessCnxnTimeout")
		}
		c.shrinkBuffers(idleBufferBytes)
		t.budget.update(c, now)
	}
	t.expireClosing()
}

func (t *connections) sorted() []*conn { return sortByID(slices.Collect(maps.Values(t.open))) }

func sortByID(conns []*conn) []*conn {
	slices.SortFunc(conns, func(a, b *conn) int { return cmp.Compare(a.id, b.id) })
	return conns
}
