package core

import (
	"fmt"
	"iter"

	"github.com/paddock-zk/paddock/core/replication"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
)

// commit is replication.Server's Commit.
func (e *Engine) commit(payloads iter.Seq[[]byte], applied func(*txn.Txn, []byte)) error {
	e.answerResolved()
	for payload := range warmed(e.db.State.Tree, payloads) {
		if err := e.apply(payload); err != nil {
			return err
		}
		applied(&e.applied, payload)
		if e.failure != nil {
			return nil
		}
		e.answerResolved()
	}
	e.resumeWaiting()
	return nil
}

// apply works from the bytes that were logged, so that serving and replay cannot differ.
func (e *Engine) apply(payload []byte) error {
	t, state := &e.applied, e.db.State
	if err := t.Decode(payload); err != nil {
		return err
	}
	if t.Type == wire.OpCloseSession {
		e.clients.noteEnd(t, state.Tree)
		if e.audit != nil {
			e.audit.SessionEnds(t.Session, state.Tree)
		}
	}
	stats, misfit := state.Apply(t)
	if misfit != nil {
		return misfit
	}
	if t.HasDigest && t.Digest != state.Tree.Digest() && !e.db.OrderedByZooKeeper {
		return fmt.Errorf("transaction %#x gave another tree than the one it was prepared for", t.Zxid)
	}
	e.remember(t, payload)
	e.stats.countApplied(t, e.role != replication.NotServing)

	if r := e.pending.Oldest(); r != nil && r.IsWriteOf(t) {
		if r.Audit != nil {
			e.audit.Applied(r.Audit, t)
		}
		if c := e.removeOldest(); c != nil {
			e.answerWrite(c, t, stats)
		}
	}
	switch t.Type {
	case wire.OpCreateSession:
		if s := e.db.Sessions.Get(t.Session); s != nil {
			s.TimeoutMs = t.Changes[0].TimeoutMs
		} else {
			e.db.Sessions.Add(t.Session, t.Changes[0].TimeoutMs, e.clock.ElapsedMs())
		}
	case wire.OpCloseSession:
		e.db.Sessions.Remove(t.Session)
		if c := e.conns.bySession[t.Session]; c != nil && c.Session != nil {
			e.conns.close(c)
		}
	}
	return nil
}

// remember keeps recent history, for transactions replayed and committed alike.
func (e *Engine) remember(t *txn.Txn, payload []byte) {
	e.db.Recent.Add(t.Unmarked(payload))
	e.stats.noteDigest(t)
}

// removeOldest takes the oldest request from the table. It returns its connection, if that can be answered.
func (e *Engine) removeOldest() *conn {
	c, _ := e.pending.Remove().Client.Conn.(*conn)
	if c == nil || !e.conns.canSend(c) {
		return nil
	}
	if c.input.Len() > 0 {
		e.conns.resumeAfterCommit(c)
	}
	return c
}

// answerResolved deals with the oldest requests for as long as they need no transaction of their own.
func (e *Engine) answerResolved() {
	for oldest := e.pending.Oldest(); oldest != nil; oldest = e.pending.Oldest() {
		switch {
		case oldest.IsResolvedAt(e.db.State.LastZxid):
			r := *oldest
			if c := e.removeOldest(); c != nil && r.Handshake != nil {
				e.answerHandshake(c, &r)
			} else if c != nil {
				e.answerSync(c)
			}
		case oldest.Dropped():
			e.abandonOldest()
		default:
			return
		}
	}
}

// abandonOldest is for a request that this server will not answer.
func (e *Engine) abandonOldest() {
	if record := e.pending.Oldest().Audit; record != nil {
		e.audit.Abandoned(record)
	}
	if c := e.removeOldest(); c != nil {
		e.conns.close(c)
	}
}

func (e *Engine) abandonPending() {
	for e.pending.Len() > 0 {
		e.abandonOldest()
	}
}

func (e *Engine) answerSync(c *conn) {
	r, body := c.dequeue()
	c.lease.confirm(r.arrivedMs)
	reply, d := c.beginReply(r, e.db.State.LastZxid), wire.NewDecoder(body)
	c.output = wire.AppendBuffer(c.output, d.Buffer())
	e.conns.endReply(c, reply, wire.OK)
	e.stats.countUpdate(c, reply, wire.OK)
	e.answerQueuedReads(c)
}

func (e *Engine) answerWrite(c *conn, t *txn.Txn, stats []wire.Stat) {
	r, forReply := c.dequeue()
	c.lease.confirm(r.arrivedMs)
	reply, code := c.beginReply(r, t.Zxid), wire.OK
	switch t.Type {
	case wire.OpError:
		code = t.Failure()
	case wire.OpMulti:
		c.output = appendMultiResults(c.output, t, stats, forReply)
	case wire.OpReconfig:
		c.output = stats[0].Append(wire.AppendBuffer(c.output, t.Changes[0].Data))
		c.awaitedReconfig = t.Zxid
	case wire.OpCloseSession:
	default:
		c.output = appendResult(c.output, t.Type, &t.Changes[0], &stats[0])
	}
	e.conns.endReply(c, reply, code)
	e.stats.countUpdate(c, reply, t.Failure())
	e.answerQueuedReads(c)
}

// answerQueuedReads answers the reads that were waiting for the request that has just been answered.
func (e *Engine) answerQueuedReads(c *conn) {
	for c.queue.Len() > 0 && !c.queue.Front().isWrite && e.conns.canSend(c) {
		r, body := c.dequeue()
		e.reader.answer(c, r, body)
	}
	e.conns.account(c)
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
