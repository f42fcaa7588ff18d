package core

import (
	"fmt"

	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/txnlog"
	"github.com/paddock-zk/paddock/core/wire"
)

// A waiter is a connection to answer once zxid is applied: its oldest write, or its handshake.
type waiter struct {
	zxid    int64
	conn    *conn
	verdict verdict
	size    int          // of the write
	audit   *auditRecord // nil unless the write is to be audited
}

// commit applies and answers a batch that is durable.
func (e *Engine) commit(batch *store.Batch) {
	for _, payload := range e.Warmed(txnlog.Payloads(batch.Records)) {
		if err := e.apply(payload); err != nil {
			e.Fail(fmt.Errorf("internal error, please report it: %w", err))
			return
		}
	}
	e.store.FinishBatch(batch)
	e.FinishApplying()
}

// apply works from the bytes that were logged, so that serving and replay cannot differ.
func (e *Engine) apply(payload []byte) error {
	t := &e.applied
	if err := t.Decode(payload); err != nil {
		return err
	}
	if t.Type == wire.OpCloseSession && e.settings.Security.Audit {
		e.auditSessionEnd(t.Session)
	}
	stats, misfit := e.state.Apply(t)
	if misfit != nil {
		return misfit
	}
	if t.HasDigest && t.Digest != e.state.Tree.Digest() {
		return fmt.Errorf("transaction %#x gave another tree than the one it was prepared for", t.Zxid)
	}
	e.remember(t, payload)
	if e.role.prepares() {
		e.preparedBytes -= len(t.Unmarked(payload))
	} else if t.Type == wire.OpCreateSession {
		e.sessions.Add(t.Session, t.Changes[0].TimeoutMs, e.now.ElapsedMs)
	}

	for e.waiters.Len() > 0 && e.waiters.Front().zxid == t.Zxid {
		w := e.waiters.Pop()
		e.waitingBytes -= w.size
		if w.audit != nil {
			e.auditApplied(w.audit, t)
		}
		switch {
		case !e.canSend(w.conn):
			continue
		case w.verdict == written:
			e.answerWrite(w.conn, t, stats)
		default:
			e.answerHandshake(w.conn, w.verdict)
		}
		if w.conn.input.Len() > 0 {
			e.resumeAfterCommit(w.conn)
		}
	}
	if t.Type == wire.OpCloseSession {
		e.sessions.Remove(t.Session)
		delete(e.followers.owners, t.Session)
		if c := e.connOfSession[t.Session]; c != nil {
			e.close(c)
		}
	}
	return nil
}

// answerWrite answers the connection's oldest request, and the reads that were waiting for it.
func (e *Engine) answerWrite(c *conn, t *txn.Txn, stats []wire.Stat) {
	r, forReply := c.dequeue()
	mark, code := e.beginReply(c, r), wire.OK
	switch {
	case r.op == wire.OpSync:
		d := wire.NewDecoder(forReply)
		c.output = wire.AppendBuffer(c.output, d.Buffer())
	case t.Type == wire.OpError:
		code = t.Failure()
	case t.Type == wire.OpMulti:
		c.output = appendMultiResults(c.output, t, stats, forReply)
	case t.Type == wire.OpReconfig:
		c.output = stats[0].Append(wire.AppendBuffer(c.output, t.Changes[0].Data))
	case t.Type != wire.OpCloseSession:
		c.output = appendResult(c.output, t.Type, &t.Changes[0], &stats[0])
	}
	e.endReply(c, r, mark, code)
	if e.stats.updates.Add(e.since(r.arrivedMs)); len(c.traced) > 0 {
		e.traceAnswer(c, r, t, code)
	}

	for c.queue.Len() > 0 && !c.queue.Front().isWrite && e.canSend(c) {
		r, body := c.dequeue()
		e.answerRead(c, r, body)
	}
	e.account(c)
}

func appendResult(dst []byte, op wire.Op, change *txn.Change, stat *wire.Stat) []byte {
	if op.IsCreate() {
		dst = wire.AppendBuffer(dst, change.Path)
		stat.DataLength = int32(len(change.Data)) // as sent: a new quota stats node has already been recounted
	}
	if op == wire.OpCreate || op == wire.OpDelete || op == wire.OpCheck {
		return dst
	}
	return stat.Append(dst)
}

// appendMultiResults reports a failed multi in its items: OK up to the step that failed, and then the logged codes.
func appendMultiResults(dst []byte, t *txn.Txn, stats []wire.Stat, withStat []byte) []byte {
	failed := t.Failure() != wire.OK
	for i := range t.Changes {
		change := &t.Changes[i]
		if failed {
			dst = wire.AppendMultiError(dst, change.Err)
			continue
		}
		op := change.Type
		if withStat[i] != 0 {
			op = wire.OpCreate2
		}
		dst = appendResult(wire.MultiHeader{Op: op}.Append(dst), op, change, &stats[i])
	}
	return wire.AppendMultiEnd(dst)
}
