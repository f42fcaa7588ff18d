package core

import (
	"slices"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/session"
	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
)

// A client is on whose behalf a write is prepared. Its connection may be on another member.
type client struct {
	session  *session.Session
	identity *acl.Identity
}

// A write is a decoded request that needs a transaction.
type write struct {
	request
	steps     []wire.Request // those of a multi, or just the one
	malformed bool           // a multi, which then still uses a zxid
	reconfig  wire.Reconfig
}

func (e *Engine) canPrepare() bool { return !e.writesHeld && e.preparedBytes < maxPreparedBytes }

// takeWrite starts a write on its way. It reports false, and uses no zxid, for one that cannot be decoded.
func (e *Engine) takeWrite(c *conn, r request, frame []byte) bool {
	w, body := write{request: r}, frame[wire.RequestHeaderSize:]
	if !e.decodeWrite(&w, body) {
		return false
	}
	if e.stats.trace.On {
		e.traceWrite(c, &w)
	}
	var forReply []byte
	switch r.op {
	case wire.OpMulti:
		forReply = wantsStats(w.steps)
	case wire.OpSync:
		forReply = body
	case wire.OpCloseSession:
		c.phase = finishing
	}
	c.enqueue(queued{request: r, isWrite: true, cost: smallReplyCost*(1+len(w.steps)) + len(forReply)}, forReply)
	waiting := waiter{conn: c, size: len(frame)}
	if e.settings.Security.Audit {
		waiting.audit = c.newAuditRecord(&w)
	}
	e.waitingBytes += waiting.size
	if e.role.prepares() {
		e.prepareWrite(client{c.session, &c.identity}, &w)
		waiting.zxid = e.lastPrepared
		e.waiters.Push(waiting)
	} else {
		e.forwardWrite(waiting, frame)
	}
	return true
}

func (e *Engine) decodeWrite(w *write, body []byte) bool {
	d := wire.NewDecoder(body)
	switch w.op {
	case wire.OpCloseSession:
	case wire.OpReconfig:
		w.reconfig = d.Reconfig()
	case wire.OpMulti:
		e.items = d.Multi(w.op, e.items[:0])
		w.steps, w.malformed = e.items, d.Failed() || slices.ContainsFunc(e.items, isMalformedStep)
		return true
	default:
		e.items = append(e.items[:0], wire.Request{})
		w.steps = e.items
		d.Request(w.op, &w.steps[0])
	}
	return !d.Failed()
}

// prepareWrite turns a write into the next transaction. A refused write becomes
// one too, since the refusal may rest on writes that are not yet durable.
func (e *Engine) prepareWrite(who client, w *write) {
	switch w.op {
	case wire.OpCloseSession:
		e.closeSession(who.session, w.xid)
		return
	case wire.OpSync:
		e.ProposeMarker(0, txn.MarkerPlain)
		return
	}
	t := e.beginTxn(who.session.ID, w.xid, w.op)
	code := wire.MarshallingError
	switch {
	case w.op == wire.OpReconfig:
		e.prepareReconfig(who, t, w.reconfig)
		return
	case w.op != wire.OpMulti:
		code = e.prepare(who, t, &w.steps[0])
	case !w.malformed:
		code = e.prepareMulti(who, t, w.steps)
	}
	if code != wire.OK {
		e.reject(t, code)
	}
	e.propose(t)
}

// beginTxn starts the next transaction, which must then go to propose.
func (e *Engine) beginTxn(sessionID int64, cxid int32, op wire.Op) *txn.Txn {
	e.lastPrepared++
	e.draft.Begin(tree.Stamp{Zxid: e.lastPrepared, Time: e.now.WallMs})
	e.prepared.Reset(txn.Header{Session: sessionID, Cxid: cxid, Zxid: e.lastPrepared, Time: e.now.WallMs, Type: op})
	return &e.prepared
}

// reject makes t the record of a refused write.
func (e *Engine) reject(t *txn.Txn, code wire.Code) *txn.Txn {
	e.draft.Rollback()
	t.Type, t.Changes = wire.OpError, append(t.Changes[:0], txn.Change{Type: wire.OpError, Err: code})
	return t
}

func (e *Engine) propose(t *txn.Txn) {
	t.Digest, t.HasDigest = e.draft.Digest(), e.settings.WriteDigests && t.Type != wire.OpError
	e.payload = t.Append(e.payload[:0])
	if limit := e.settings.maxPayloadBytes(); len(e.payload) > limit {
		e.logger.Warn("refusing a write whose transaction ZooKeeper could not read back",
			"session", hex(t.Session), "bytes", len(e.payload), "limit", limit)
		e.propose(e.reject(t, wire.BadArguments))
		return
	}
	e.preparedBytes += len(e.payload)
	if e.ensemble != nil {
		e.ensemble.Propose(e.payload)
	} else {
		e.store.Append(e.payload)
	}
}

// prepareMulti records a step's failure in the transaction. It returns a code only for a failure of the whole request.
func (e *Engine) prepareMulti(who client, t *txn.Txn, steps []wire.Request) wire.Code {
	who.identity.BeginMulti()
	defer who.identity.EndMulti()
	failed, aclBytes := false, 0
	for i := range steps {
		step, code := &steps[i], wire.RuntimeInconsistency
		if step.Op = stepOp(step); step.Op == wire.OpCreate2 {
			step.Op = wire.OpCreate // ZooKeeper 3.8 drops a multi from its first create2 on
		}
		if !failed {
			code = e.prepare(who, t, step)
		}
		switch code {
		case wire.MarshallingError:
			return code
		case wire.OK:
			if aclBytes += len(t.Changes[i].ACL); aclBytes > e.settings.maxPayloadBytes() {
				return wire.OK // expanded auth entries have made it too large; propose rejects it
			}
		default:
			failed, t.Changes = true, append(t.Changes, txn.Change{Type: wire.OpError, Err: code})
		}
	}
	if failed {
		e.draft.Rollback()
	}
	return wire.OK
}

// wantsStats returns, for each step of a multi, whether it is a create whose reply has a Stat (1) or not (0).
func wantsStats(steps []wire.Request) []byte {
	flags := make([]byte, len(steps))
	for i := range steps {
		if op := stepOp(&steps[i]); op.IsCreate() && op != wire.OpCreate {
			flags[i] = 1
		}
	}
	return flags
}

func isMalformedStep(step wire.Request) bool {
	return step.Path == nil || (step.Op.IsCreate() && step.Op != wire.OpCreateTTL && (!step.Mode.Valid() || step.Mode.TTL()))
}

// stepOp returns what a step of a multi does. Unlike outside one, a create's mode overrides its opcode.
func stepOp(step *wire.Request) wire.Op {
	switch {
	case step.Op.IsCreate() && step.Mode == wire.ModeContainer:
		return wire.OpCreateContainer
	case step.Op == wire.OpCreateTTL && !step.Mode.TTL():
		return wire.OpCreate
	}
	return step.Op
}

// closeSession proposes the end of a session and of its ephemerals.
func (e *Engine) closeSession(s *session.Session, cxid int32) {
	s.Closing = true
	if c := e.connOfSession[s.ID]; c != nil {
		c.phase = max(c.phase, finishing)
	}
	t := e.beginTxn(s.ID, cxid, wire.OpCloseSession)
	t.Unlisted = !e.settings.ListClosedEphemerals
	// The list only helps replay over a fuzzy snapshot, and both servers delete
	// what it leaves out. So it stops where ZooKeeper could no longer read the record.
	const headerAndTrailer = 64
	room := e.settings.maxPayloadBytes() - headerAndTrailer
	for _, path := range e.draft.Ephemerals(s.ID) {
		parent, _, _ := zpath.Split(path)
		e.draft.Delete(e.draft.Get(parent), e.draft.Get(path))
		if room -= 4 + len(path); room >= 0 {
			t.Ephemerals = append(t.Ephemerals, path)
		}
	}
	e.propose(t)
}
