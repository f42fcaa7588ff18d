package core

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/internal/digestmd5"
	"github.com/paddock-zk/paddock/core/internal/fifo"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/session"
	"github.com/paddock-zk/paddock/core/watch"
)

// A ConnID names a connection. The host chooses it. Calls for an unknown or closed one are ignored.
type ConnID uint32

// Output is what the host must do for one connection.
type Output struct {
	Conn ConnID
	// Data is to be sent. It is valid only during the call that receives it.
	Data []byte
	// Close ends the connection once Data has been sent. Its unsent bytes count until Sent or Disconnect says that they are gone.
	Close bool
	// Discard comes with Close, and may follow an earlier Close. It ends the connection at once, dropping all that is unsent.
	Discard bool
	// Paused asks the host not to read from the connection, until an Output says otherwise.
	// Meanwhile the host must report Sent without delay.
	Paused bool
}

// A phase only ever moves forward.
type phase uint8

const (
	greeting  phase = iota // awaits the handshake or a four-letter word
	joining                // the handshake's answer awaits a commit
	serving                // takes requests
	finishing              // takes no more, and answers those it has taken
	closed
)

type conn struct {
	id       ConnID
	serial   int64 // unlike id, never used again
	peer     netip.AddrPort
	phase    phase
	openedAt Time
	identity acl.Identity
	watcher  watch.Watcher[*conn]

	sessionID         int64            // the one asked for
	session           *session.Session // set once the handshake is answered
	timeoutMs         int32
	lastZxidSeen      int64
	identityForwarded bool // the leader has the identity as it is
	hasReadOnly       bool // the handshake had the flag, so its answer must too

	mustAuthenticate bool // it may still lack a required identity
	sasl             digestmd5.Exchange
	auditName        auditName

	input fifo.Queue[byte] // received, and not yet taken
	// queue holds the requests that are taken and not answered. The first is always a write.
	queue    fifo.Queue[queued]
	bodies   fifo.Queue[byte] // theirs, end to end
	promised int              // the sum of their costs
	// largestForwarded is the largest write in queue that only the leader has drafted. Any read may return it.
	largestForwarded int
	output           []byte // not yet drained
	unsent           int    // drained, and not yet reported as sent
	charge           charge
	closedMs         int64 // set while it is in Engine.closing

	dirty, runnable bool // it is in the Engine's list of that name
	awaitsDisk      bool
	discard         bool // it is closed, and its output is to be dropped
	paused          bool // as last told to the host

	traffic monitor.Traffic
	last    monitor.LastReply
	traced  []tracedWrite // those in queue that the trace covers
}

func (c *conn) backlog() int { return len(c.output) + c.unsent }

// Connect tells the engine of a new connection.
func (e *Engine) Connect(id ConnID, peer netip.AddrPort, now Time) {
	e.setClock(now)
	e.Disconnect(id)
	peer = netip.AddrPortFrom(peer.Addr().Unmap(), peer.Port())
	e.lastSerial++
	c := &conn{id: id, serial: e.lastSerial, peer: peer, openedAt: now, identity: acl.NewIdentity(peer.Addr())}
	c.watcher.Owner = c
	c.mustAuthenticate = len(e.settings.Security.RequiredSchemes) > 0
	e.conns[id] = c
	e.connsAt[peer.Addr()]++
	switch s := &e.settings; {
	case e.failure != nil:
		e.close(c)
	case s.MaxConnsPerAddress > 0 && e.connsAt[peer.Addr()] > s.MaxConnsPerAddress:
		e.refuse(c, "too many connections from one address", "limit", s.MaxConnsPerAddress, "setting", "maxClientCnxns")
	case s.MaxConns > 0 && len(e.conns) > s.MaxConns:
		e.refuse(c, "too many connections", "limit", s.MaxConns, "setting", "maxCnxns")
	default:
		e.displaceClosing(peer.Addr())
	}
}

// Receive gives the engine bytes from a connection, cut anywhere. It keeps no reference to data.
// Even a call with no bytes is a sign of life from the session.
func (e *Engine) Receive(id ConnID, data []byte, now Time) {
	e.setClock(now)
	c := e.conns[id]
	if c == nil || c.phase >= finishing {
		return
	}
	if had := c.input.Len(); had > 0 {
		c.input.Push(data...)
		if c.input.Len()/progressBytes > had/progressBytes {
			c.charge.progressMs = e.now.ElapsedMs
		}
		e.resume(c)
	} else {
		c.input.Push(data[e.takeRequests(c, data):]...)
		e.updatePause(c)
	}
	e.admitWaiting()
}

// Sent tells the engine that n more of a connection's drained bytes have left the host.
func (e *Engine) Sent(id ConnID, n int, now Time) {
	e.setClock(now)
	if c := e.conns[id]; c != nil {
		c.noteSent(n, e.now.ElapsedMs)
		e.budget.update(c, e.now.ElapsedMs)
		e.resume(c)
	} else if c := e.closing.conns[id]; c != nil {
		c.noteSent(n, e.now.ElapsedMs)
		e.budget.update(c, e.now.ElapsedMs)
		if c.unsent == 0 {
			e.endLinger(c)
		}
	}
	e.admitWaiting()
}

func (c *conn) noteSent(n int, nowMs int64) {
	c.unsent = max(c.unsent-n, 0)
	if n >= chargeUnit {
		c.charge.progressMs = nowMs
	}
}

// Disconnect tells the engine that a connection is gone. Its session lives on, and its writes still commit.
func (e *Engine) Disconnect(id ConnID) {
	if c := e.conns[id]; c != nil {
		e.forget(c)
		e.budget.release(c)
	} else if c := e.closing.conns[id]; c != nil {
		e.endLinger(c)
	}
	e.admitWaiting()
}

// Drain calls deliver once for each connection that has news. deliver must not call the engine.
func (e *Engine) Drain(deliver func(Output)) {
	for _, c := range e.dirty {
		c.dirty = false
		switch {
		case e.conns[c.id] != c:
			if c.discard && e.closing.conns[c.id] == c {
				deliver(Output{Conn: c.id, Close: true, Discard: true})
				e.endLinger(c)
			}
		case c.phase == closed:
			e.drainLast(c, deliver)
		default:
			deliver(Output{Conn: c.id, Data: c.output, Paused: c.paused})
			e.noteDrained(c, e.now.ElapsedMs)
		}
	}
	clear(e.dirty)
	e.dirty = e.dirty[:0]
}

func (e *Engine) noteDrained(c *conn, nowMs int64) {
	c.unsent += len(c.output)
	c.output = c.output[:0]
	if e.budget.tight() {
		c.shrinkBuffers(idleBufferBytes)
	}
	e.budget.update(c, nowMs)
}

func (e *Engine) drainLast(c *conn, deliver func(Output)) {
	// A client whose session has moved to another connection will not read this one's backlog.
	if newer := e.connOfSession[c.sessionID]; newer != nil && newer != c && c.session != nil && c.backlog() > smallBytes {
		c.discard = true
	}
	if c.discard {
		c.output = nil
	}
	deliver(Output{Conn: c.id, Data: c.output, Close: true, Discard: c.discard, Paused: c.paused})
	c.unsent += len(c.output)
	e.forget(c)
	e.linger(c)
}

// resume takes the requests that had to wait.
func (e *Engine) resume(c *conn) {
	if c.input.Len() > 0 {
		c.input.Drop(e.takeRequests(c, c.input.Items()))
		e.updatePause(c)
	}
}

// resumeAfterCommit has resume called when the next commit is done.
func (e *Engine) resumeAfterCommit(c *conn) {
	if !c.runnable {
		c.runnable = true
		e.runnable.Push(c)
	}
}

// resumeWaiting lets all that waits for a commit, or for a role, try again.
func (e *Engine) resumeWaiting() {
	e.serveBacklog()
	defer e.admitWaiting()
	for range e.runnable.Len() {
		c := e.runnable.Pop()
		c.runnable = false
		e.resume(c)
	}
}

func (e *Engine) updatePause(c *conn) {
	mostInput := maxWaitingInput + e.settings.MaxFrameBytes
	if e.budget.tight() {
		mostInput = max(smallBytes, c.charge.reserved) + frameHeaderBytes
		c.input.Shrink(idleBufferBytes)
	}
	if c.input.Len() == 0 {
		c.charge.repeats = false
	}
	e.account(c)
	if paused := c.awaitsDisk || c.charge.throttled || c.input.Len() > mostInput; paused != c.paused {
		c.paused = paused
		e.markDirty(c)
	}
}

func (e *Engine) markDirty(c *conn) {
	if !c.dirty {
		c.dirty = true
		e.dirty = append(e.dirty, c)
	}
}

// close ends a connection at the next Drain, so it is safe in the middle of anything.
func (e *Engine) close(c *conn) {
	c.phase = closed
	e.markDirty(c)
}

// abort closes a connection, and drops the output that it has not been sent.
func (e *Engine) abort(c *conn) {
	c.discard, c.output = true, nil
	e.budget.release(c)
	e.close(c)
}

func (e *Engine) closeAll() {
	for _, c := range e.sortedConns() {
		e.close(c)
	}
}

// refuse closes a connection and logs why, since its client sees only a lost connection.
func (e *Engine) refuse(c *conn, reason string, details ...any) {
	if c.phase == closed {
		return
	}
	e.logger.Warn("closing a connection: "+reason, append(c.logFields(), details...)...)
	e.close(c)
}

func (c *conn) logFields() []any {
	if c.session == nil {
		return []any{"client", c.peer.String()}
	}
	return []any{"client", c.peer.String(), "session", hex(c.session.ID)}
}

func (e *Engine) forget(c *conn) {
	c.phase = closed
	delete(e.conns, c.id)
	e.connsAt[c.peer.Addr()]--
	if e.connsAt[c.peer.Addr()] == 0 {
		delete(e.connsAt, c.peer.Addr())
	}
	if e.connOfSession[c.sessionID] == c {
		delete(e.connOfSession, c.sessionID)
	}
	e.watches.RemoveAll(&c.watcher)
	// A waiter can keep c for as long as a disk stalls, and no limit counts it any more.
	c.input, c.bodies, c.queue, c.output = fifo.Queue[byte]{}, fifo.Queue[byte]{}, fifo.Queue[queued]{}, nil
	c.identity, c.promised, c.charge.reserved, c.charge.identity = acl.Identity{}, 0, 0, 0
}

// shrinkBuffers gives back what a burst made the connection allocate.
func (c *conn) shrinkBuffers(keptBytes int) {
	c.input.Shrink(keptBytes)
	c.bodies.Shrink(keptBytes)
	c.queue.Shrink(keptBytes / queuedBytes)
	if cap(c.output) > keptBytes && len(c.output) <= cap(c.output)/4 {
		c.output = append([]byte(nil), c.output...)
	}
}

func (e *Engine) sortedConns() []*conn {
	return slices.SortedFunc(maps.Values(e.conns), func(a, b *conn) int { return cmp.Compare(a.id, b.id) })
}

func hex(v int64) string { return fmt.Sprintf("%#x", uint64(v)) }
