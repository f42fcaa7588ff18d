package core

import (
	"github.com/paddock-zk/paddock/core/activity"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/prepare"
	"github.com/paddock-zk/paddock/core/replication"
	"github.com/paddock-zk/paddock/core/wire"
)

// A request is one frame after the handshake.
type request struct {
	xid       int32
	op        wire.Op
	arrivedMs int64
}

// A queued request waits for a commit: its own if it is a write, else that of the write before it.
type queued struct {
	request
	isWrite  bool
	bodySize int
	cost     int // about how many bytes it and its reply take
}

const (
	// smallReplyCost covers a reply's header and a Stat.
	smallReplyCost = 96
	// queuedBytes is the size of a queued.
	queuedBytes = 40
	// frameHeaderBytes is the size of the length that starts a frame.
	frameHeaderBytes = 4
)

// takeRequests handles the whole frames at the start of input, until one has to wait. It returns their size.
func (e *Engine) takeRequests(c *conn, input []byte) (taken int) {
	c.awaitsCommit, c.charge.throttled = false, false
	if c.Session != nil && c.phase < finishing && !c.suspended {
		c.touch(e.clock.ElapsedMs())
	}
	for warmedTo := 0; len(input)-taken >= 4 && (c.phase == serving || c.phase == connecting); {
		rest := input[taken:]
		if taken >= warmedTo {
			warmedTo = taken + warmRequests(e.db.State.Tree, rest)
		}
		if c.phase == connecting && monitor.IsWord(string(rest[:4])) {
			e.answerWord(c, rest)
			break
		}
		d := wire.NewDecoder(rest)
		size := int(d.Int32())
		if size < 0 || size > e.settings.MaxFrameBytes {
			e.stats.events.LargeRequests++
			e.conns.refuse(c, "the request is too large", "bytes", uint32(size), "limit", e.settings.MaxFrameBytes, "setting", "jute.maxbuffer")
			break
		}
		frame := d.Take(size)
		if d.Failed() {
			e.conns.reserve(c, size)
			break
		}
		if !e.takeFrame(c, frame) {
			break
		}
		c.charge.reserved = 0
		e.conns.account(c)
		taken += 4 + size
		c.traffic.Received++
		e.stats.countFrame(4 + size)
	}
	return taken
}

// takeFrame reports false if the frame has to wait. Whatever ends the wait also resumes the connection.
func (e *Engine) takeFrame(c *conn, frame []byte) bool {
	if c.phase == connecting {
		return e.takeHandshake(c, frame)
	}
	if c.Session.Closing {
		return e.conns.awaitCommit(c) // which closes it, unless a new leader lets the session live
	}
	if c.backlog()+c.promised >= OutputWindow {
		return false
	}
	d := wire.NewDecoder(frame)
	r := request{xid: d.Int32(), op: wire.Op(d.Int32()), arrivedMs: e.clock.ElapsedMs()}
	body := d.Rest()
	if c.surveying || (c.suspended && r.op != wire.OpPing) {
		return e.conns.awaitCommit(c)
	}
	if c.suspended {
		c.touch(r.arrivedMs) // only here, so that a request that waits does not pass for a live client
	}
	if !e.hasRoomFor(c, r, body) {
		return false
	}
	if c.mustAuthenticate && e.auth.refuseUnauthenticated(c, r) {
		return true
	}
	switch kind := e.kindOf(r.op); {
	case kind == readOp:
		e.takeRead(c, r, body)
	case kind == writeOp:
		return e.takeWrite(c, r, frame)
	case c.queue.Len() > 0: // the rest change the connection itself, so the requests before them must be done
		return false
	case d.Failed():
		e.conns.refuse(c, "the request is too short for a header", "bytes", len(frame), "least", wire.RequestHeaderSize)
	case r.op == wire.OpAuth:
		e.auth.answerAuth(c, r, body)
		e.clients.noteUser(c)
	case r.op == wire.OpSASL:
		e.auth.answerSASL(c, r, body)
		e.clients.noteUser(c)
	case r.op == activity.OpSurvey:
		return e.takeSurvey(c, r, body)
	default:
		e.conns.endFrame(c, c.beginFrame(wire.ReplyHeader{Xid: r.xid, Zxid: -1, Err: wire.Unimplemented}))
		e.conns.refuse(c, "the opcode is not one that clients may send", "opcode", r.op.String())
	}
	return true
}

// hasRoomFor reports whether the budget lets a request be taken now.
func (e *Engine) hasRoomFor(c *conn, r request, body []byte) bool {
	if !e.conns.budget.tight() {
		return true
	}
	// A write is in memory already, and has a limit of its own.
	isSmall := func() bool {
		return e.kindOf(r.op) != readOp || e.reader.estimateReply(r.op, body, e.replicator.Leader()) <= smallBytes
	}
	c.charge.throttled = c.backlog()+c.promised > smallBytes || (!isSmall() && !e.conns.budget.admit(c))
	return !c.charge.throttled
}

type opKind uint8

const (
	controlOp opKind = iota
	readOp
	writeOp
)

func (e *Engine) kindOf(op wire.Op) opKind {
	switch op {
	case wire.OpSync:
		if e.role != replication.Alone {
			return writeOp // only a commit proves that the leader is still the leader
		}
		return readOp
	case wire.OpGetData, wire.OpExists, wire.OpGetChildren, wire.OpGetChildren2, wire.OpGetACL,
		wire.OpMultiRead, wire.OpGetEphemerals, wire.OpGetAllChildrenNumber, wire.OpWhoAmI, wire.OpPing,
		wire.OpSetWatches, wire.OpSetWatches2, wire.OpAddWatch, wire.OpCheckWatches, wire.OpRemoveWatches:
		return readOp
	}
	if prepare.IsWrite(op) {
		return writeOp
	}
	return controlOp
}

// takeRead answers at once, unless a write of the same connection is ahead of it.
func (e *Engine) takeRead(c *conn, r request, body []byte) {
	// Clients match a ping's reply by its xid, and would give up on a server that kept it through a whole election.
	if c.queue.Len() == 0 || (r.op == wire.OpPing && e.role == replication.Looking) {
		e.reader.answer(c, r, body)
		return
	}
	// A queued read must be answered before the next write is applied, however
	// full the output is by then. So room for its reply is set aside now.
	leader := e.replicator.Leader()
	cost := len(body) + e.reader.estimateReply(r.op, body, leader)
	if e.role != replication.Alone {
		cost += c.largestWrite // which may not be in a draft here
	}
	c.enqueue(queued{request: r, cost: cost}, body)
}

// answerQueuedPings is for a member that has just lost its leader: see takeRead.
func (e *Engine) answerQueuedPings() {
	for _, c := range e.conns.sorted() {
		for range c.queue.Len() {
			if q := c.queue.Pop(); q.op == wire.OpPing && q.bodySize == 0 && c.phase != closed {
				c.promised -= q.cost
				e.reader.answer(c, q.request, nil)
			} else {
				c.queue.Push(q)
			}
		}
	}
}
