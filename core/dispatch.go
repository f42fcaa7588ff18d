package core

import (
	"github.com/paddock-zk/paddock/core/monitor"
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
	c.awaitsDisk, c.charge.throttled = false, false
	if c.session != nil && c.phase < finishing {
		c.session.Touch(e.now.ElapsedMs)
	}
	for warmed := 0; len(input)-taken >= 4 && (c.phase == serving || c.phase == greeting); {
		rest := input[taken:]
		if taken >= warmed {
			warmed = taken + e.warmRequests(rest)
		}
		if c.phase == greeting && monitor.IsWord(string(rest[:4])) {
			e.answerWord(c, rest)
			break
		}
		d := wire.NewDecoder(rest)
		size := int(d.Int32())
		if size < 0 || size > e.settings.MaxFrameBytes {
			e.refuse(c, "the request is too large", "bytes", uint32(size), "limit", e.settings.MaxFrameBytes, "setting", "jute.maxbuffer")
			break
		}
		frame := d.Take(size)
		if d.Failed() {
			e.reserve(c, size)
			break
		}
		if !e.takeFrame(c, frame) {
			break
		}
		c.charge.reserved = 0
		e.account(c)
		taken += 4 + size
		c.traffic.Received++
		e.stats.traffic.Received++
	}
	return taken
}

// takeFrame reports false if the frame has to wait. Whatever ends the wait also resumes the connection.
func (e *Engine) takeFrame(c *conn, frame []byte) bool {
	if c.phase == greeting {
		return e.takeHandshake(c, frame)
	}
	if c.backlog()+c.promised >= OutputWindow {
		return false
	}
	d := wire.NewDecoder(frame)
	r := request{xid: d.Int32(), op: wire.Op(d.Int32()), arrivedMs: e.now.ElapsedMs}
	body := d.Rest()
	if !e.hasRoomFor(c, r, body) {
		return false
	}
	if c.mustAuthenticate && e.turnAway(c, r) {
		return true
	}
	switch e.kindOf(r.op) {
	case readOp:
		e.takeRead(c, r, body)
	case writeOp:
		if e.role == ReadOnly {
			e.answerReadOnly(c, r)
		} else if int64(e.waitingBytes) >= min(maxWaitingWriteBytes, e.budget.tightAt) || !e.canPrepare() {
			c.awaitsDisk = true
			e.resumeAfterCommit(c)
			return false
		} else if !e.takeWrite(c, r, frame) {
			e.takeRead(c, r, nil) // which answers MarshallingError, in its turn
		}
	default:
		// These change the connection itself, so the requests before them must be done.
		if c.queue.Len() > 0 {
			return false
		}
		if d.Failed() {
			e.refuse(c, "the request is too short for a header", "bytes", len(frame), "least", wire.RequestHeaderSize)
		} else {
			e.answerControl(c, r, body)
		}
	}
	return true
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
		if e.ensemble != nil {
			return writeOp // only a commit proves that the leader is still the leader
		}
		return readOp
	case wire.OpGetData, wire.OpExists, wire.OpGetChildren, wire.OpGetChildren2, wire.OpGetACL,
		wire.OpMultiRead, wire.OpGetEphemerals, wire.OpGetAllChildrenNumber, wire.OpWhoAmI, wire.OpPing,
		wire.OpSetWatches, wire.OpSetWatches2, wire.OpAddWatch, wire.OpCheckWatches, wire.OpRemoveWatches:
		return readOp
	case wire.OpCreate, wire.OpCreate2, wire.OpCreateContainer, wire.OpCreateTTL, wire.OpDelete,
		wire.OpSetData, wire.OpSetACL, wire.OpMulti, wire.OpReconfig, wire.OpCloseSession:
		return writeOp
	}
	return controlOp
}

// takeRead answers at once, unless a write of the same connection is ahead of it.
func (e *Engine) takeRead(c *conn, r request, body []byte) {
	if c.queue.Len() == 0 {
		e.answerRead(c, r, body)
		return
	}
	// A queued read must be answered before the next write is applied, however
	// full the output is by then. So room for its reply is set aside now.
	c.enqueue(queued{request: r, cost: len(body) + e.estimateReply(r.op, body) + c.largestForwarded}, body)
}

func (c *conn) enqueue(q queued, body []byte) {
	q.bodySize = len(body)
	c.queue.Push(q)
	c.bodies.Push(body...)
	c.promised += q.cost
}

// dequeue returns the oldest request, and its body, which is valid until the next enqueue.
func (c *conn) dequeue() (request, []byte) {
	q := c.queue.Pop()
	body := c.bodies.Items()[:q.bodySize]
	c.bodies.Drop(q.bodySize)
	c.promised -= q.cost
	if c.queue.Len() == 0 {
		c.largestForwarded = 0
	}
	return q.request, body
}

func (e *Engine) answerControl(c *conn, r request, body []byte) {
	d := wire.NewDecoder(body)
	reply := wire.ReplyHeader{Xid: r.xid}
	switch r.op {
	case wire.OpAuth:
		auth := d.Auth()
		c.identityForwarded = false
		if d.Failed() {
			e.refuse(c, "the auth request is malformed")
			return
		}
		if e.policy.NamesOtherEnsemble(auth.Scheme, auth.Credentials) {
			// With no reply the client tries another server. AuthFailed would stop it for good.
			e.refuse(c, "the client asked for another ensemble", "name", abbreviate(string(auth.Credentials)))
			return
		}
		if !e.policy.Authenticate(&c.identity, auth.Scheme, auth.Credentials) {
			reply.Err = wire.AuthFailed
			e.stats.authFailures++
			defer e.refuse(c, "authentication failed", "scheme", abbreviate(auth.Scheme))
		} else if size := c.identity.Size(); size > maxIdentityBytes {
			e.refuse(c, "too many identities", "bytes", size, "limit", maxIdentityBytes)
			return
		}
		c.charge.identity = c.identity.Size()
		e.endFrame(c, c.beginFrame(reply))
	case wire.OpSASL:
		e.answerSASL(c, r, body)
	default:
		e.endFrame(c, c.beginFrame(wire.ReplyHeader{Xid: r.xid, Zxid: -1, Err: wire.Unimplemented}))
		e.refuse(c, "the opcode is not one that clients may send", "opcode", r.op.String())
	}
}

// abbreviate keeps a client's text from swelling a log line.
func abbreviate(text string) string {
	const most = 200
	if len(text) > most {
		return text[:most] + "..."
	}
	return text
}
