package core

import (
	"github.com/paddock-zk/paddock/core/prepare"
	"github.com/paddock-zk/paddock/core/replication"
	"github.com/paddock-zk/paddock/core/wire"
)

func (e *Engine) mustWaitToSubmit() bool {
	if int64(e.pending.Bytes()) >= min(maxPendingBytes, e.conns.budget.tightAt) {
		return true
	}
	leader := e.replicator.Leader()
	return leader != nil && leader.Full()
}

// takeWrite submits a write or a sync. It reports false if that has to wait.
func (e *Engine) takeWrite(c *conn, r request, frame []byte) bool {
	w := &e.write
	switch {
	case e.role == replication.ReadOnly:
		e.answerReadOnly(c, r)
		return true
	case e.mustWaitToSubmit():
		return e.conns.awaitCommit(c)
	case !w.Decode(frame):
		e.takeRead(c, r, nil) // which answers MarshallingError in its turn, and uses no zxid
		return true
	}
	if e.stats.tracer.On {
		e.stats.tracer.traceWrite(c, r, w)
	}
	e.stats.sampleWrite(c, w)
	var forReply []byte
	switch r.op {
	case wire.OpMulti:
		forReply = w.WantsStats()
	case wire.OpSync:
		forReply = frame[wire.RequestHeaderSize:]
	case wire.OpCloseSession:
		c.phase = finishing
	}
	// The identity counts, since it travels with the write, and stays in the table if the connection closes.
	pending := replication.Request{Client: c.Client, Op: r.op, Xid: r.xid, Frame: frame, Write: w, Bytes: len(frame) + c.Identity.Size()}
	if e.audit != nil {
		pending.Audit = c.auditUser.NewRecord(prepare.Client{SessionID: c.SessionID, Identity: &c.Identity}, c.peer.Addr(), w)
	}
	c.enqueue(queued{request: r, isWrite: true, cost: smallReplyCost*(1+len(w.Steps)) + len(forReply)}, forReply)
	c.largestWrite = max(c.largestWrite, len(frame))
	e.replicator.Submit(e.pending.Add(pending))
	return true
}
