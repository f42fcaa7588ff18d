package core

import (
	"slices"

	"github.com/paddock-zk/paddock/core/session"
	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
)

// takeWrite turns a write into the next transaction. A refused write becomes
// one too, since the refusal may rest on writes that are not yet durable.
// It reports false, and uses no zxid, for a body that cannot be decoded.
func (e *Engine) takeWrite(c *conn, r request, body []byte) bool {
	d := wire.NewDecoder(body)
	var withStat []byte
	switch r.op {
	case wire.OpCloseSession:
		e.closeSession(c.session, r.xid)
	case wire.OpMulti:
		t := e.beginTxn(c.session.ID, r.xid, r.op)
		withStat = e.prepareMulti(c, t, &d)
		e.propose(t)
	case wire.OpReconfig:
		d.Buffer() // joining, leaving and new members, and the expected version
		d.Buffer()
		d.Buffer()
		if d.Int64(); d.Failed() {
			return false
		}
		code := wire.ReconfigDisabled
		if e.settings.ReconfigEnabled {
			code = wire.Unimplemented
		}
		e.propose(e.reject(e.beginTxn(c.session.ID, r.xid, r.op), code))
	default:
		var write wire.Request
		if d.Request(r.op, &write); d.Failed() {
			return false
		}
		t := e.beginTxn(c.session.ID, r.xid, r.op)
		if code := e.prepare(c, t, &write); code != wire.OK {
			e.reject(t, code)
		}
		e.propose(t)
	}
	c.enqueue(queued{request: r, isWrite: true, cost: smallReplyCost * (1 + len(withStat))}, withStat)
	e.waiters.Push(waiter{zxid: e.lastPrepared, conn: c, isWrite: true})
	return true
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
	if size, ok := e.store.Append(t); !ok {
		e.logger.Warn("refusing a write whose transaction ZooKeeper could not read back",
			"session", hex(t.Session), "bytes", size, "limit", e.settings.maxPayloadBytes())
		e.propose(e.reject(t, wire.BadArguments))
	}
}

// prepareMulti returns, for each step, whether it is a create whose reply has a Stat (1) or not (0).
func (e *Engine) prepareMulti(c *conn, t *txn.Txn, d *wire.Decoder) (withStat []byte) {
	e.items = d.Multi(wire.OpMulti, e.items[:0])
	if d.Failed() || slices.ContainsFunc(e.items, isMalformedStep) {
		e.reject(t, wire.MarshallingError)
		return nil
	}
	withStat = make([]byte, len(e.items))
	failed, aclBytes := false, 0
	for i := range e.items {
		step, code := &e.items[i], wire.RuntimeInconsistency
		if step.Op = stepOp(step); step.Op.IsCreate() && step.Op != wire.OpCreate {
			withStat[i] = 1
		}
		if step.Op == wire.OpCreate2 {
			step.Op = wire.OpCreate // ZooKeeper 3.8 drops a multi from its first create2 on
		}
		if !failed {
			code = e.prepare(c, t, step)
		}
		if code == wire.OK {
			aclBytes += len(t.Changes[i].ACL)
		} else {
			failed, t.Changes = true, append(t.Changes, txn.Change{Type: wire.OpError, Err: code})
		}
		switch {
		case code == wire.MarshallingError:
			e.reject(t, code)
			return nil
		case aclBytes > e.settings.maxPayloadBytes():
			return nil // expanded auth entries have made it too large; propose rejects it
		}
	}
	if failed {
		e.draft.Rollback()
	}
	return withStat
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
