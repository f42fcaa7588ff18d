package core

import (
	"slices"

	"github.com/paddock-zk/paddock/core/internal/fifo"
	"github.com/paddock-zk/paddock/core/wire"
)

// A follower forwards handshakes and writes to the leader, numbered within a
// stream. For each the leader answers with the zxid to wait for, or that the
// connection must close. A gap in the numbers, either way, closes the
// connections concerned, so a session's writes never take effect out of order.
//
//	forwarded   stream, number of the first item, items
//	answers     stream, items
const (
	itemJoin  = iota // connection, join
	itemWrite        // connection, session, identity or null if unchanged, frame

	itemVerdict // number, verdict, zxid
	itemEvict   // connection, session

	// peerMessageBytes is the size past which a message between members is sent without waiting for more.
	peerMessageBytes = 1 << 20
	// forwardTimeoutMs closes a connection whose forwarded request has had no answer.
	forwardTimeoutMs = 30_000
)

// A forwarder is a follower's end of its stream.
type forwarder struct {
	stream  int64
	message []byte
	// unanswered holds the forwarded requests from number firstUnanswered on.
	unanswered      fifo.Queue[forwarded]
	firstUnanswered int64
	reportedAt      int64 // when the leader was last told which sessions are alive
}

type forwarded struct {
	waiter
	sentMs int64
}

// beginForward starts an item, whose fields the caller appends.
func (e *Engine) beginForward(item int32, w waiter) []byte {
	f := &e.forwarder
	if len(f.message) >= peerMessageBytes {
		e.flushForwarded()
	}
	if len(f.message) == 0 {
		f.message = wire.AppendInt64(wire.AppendInt64(f.message, f.stream), f.firstUnanswered+int64(f.unanswered.Len()))
	}
	f.unanswered.Push(forwarded{w, e.now.ElapsedMs})
	return wire.AppendInt64(wire.AppendInt32(f.message, item), w.conn.serial)
}

func (e *Engine) forwardJoin(c *conn, j *join) {
	j.HasReadOnly = true // or the next item would be taken for the flag
	e.forwarder.message = j.Append(wire.AppendBool(wire.AppendBool(e.beginForward(itemJoin, waiter{conn: c}), j.isNew), j.zooKeeperPassword))
}

func (e *Engine) forwardWrite(w waiter, frame []byte) {
	c := w.conn
	c.largestForwarded = max(c.largestForwarded, len(frame))
	var identity []byte
	if !c.identityForwarded {
		identity, c.identityForwarded = c.identity.Append(nil), true
	}
	item := wire.AppendInt64(e.beginForward(itemWrite, w), c.sessionID)
	e.forwarder.message = wire.AppendBuffer(wire.AppendBuffer(item, identity), frame)
}

func (e *Engine) flushForwarded() {
	if f := &e.forwarder; len(f.message) > 0 {
		e.ensemble.Forward(f.message)
		f.message = f.message[:0]
	}
}

// FlushMessages gives the Ensemble the messages that have built up.
func (e *Engine) FlushMessages() {
	e.flushForwarded()
	e.flushAnswers()
}

// TakeAnswers handles a message from the leader's Ensemble.Answer.
func (e *Engine) TakeAnswers(message []byte, now Time) {
	e.setClock(now)
	d := wire.NewDecoder(message)
	if d.Int64() != e.forwarder.stream {
		return
	}
	for len(d.Rest()) > 0 {
		switch item := d.Int32(); item {
		case itemVerdict:
			if number, v, zxid := d.Int64(), verdict(d.Int32()), d.Int64(); !d.Failed() {
				e.takeVerdict(number, v, zxid)
			}
		case itemEvict:
			if serial, c := d.Int64(), e.connOfSession[d.Int64()]; c != nil && c.serial == serial {
				e.close(c)
			}
		default:
			d.Fail()
		}
	}
}

func (e *Engine) takeVerdict(number int64, v verdict, zxid int64) {
	f := &e.forwarder
	for f.unanswered.Len() > 0 && f.firstUnanswered < number {
		e.giveUp(f.popUnanswered())
	}
	if f.unanswered.Len() == 0 || f.firstUnanswered != number {
		return
	}
	w := f.popUnanswered()
	if w.zxid, w.verdict = zxid, v; v == clientAhead {
		e.refuseAhead(w.conn, zxid)
	}
	// A verdict that its transaction has overtaken comes too late to answer from.
	if v == clientAhead || v == dropped || zxid <= e.state.LastZxid {
		e.giveUp(w)
		return
	}
	if v == granted {
		e.attach(w.conn)
	}
	e.waiters.Push(w)
}

func (f *forwarder) popUnanswered() waiter {
	f.firstUnanswered++
	return f.unanswered.Pop().waiter
}

func (e *Engine) giveUp(w waiter) {
	e.auditAbandoned(w)
	e.waitingBytes -= w.size
	e.close(w.conn)
}

func (e *Engine) expireForwarded() {
	for f := &e.forwarder; f.unanswered.Len() > 0 && e.now.ElapsedMs-f.unanswered.Front().sentMs > forwardTimeoutMs; {
		w := f.popUnanswered()
		e.refuse(w.conn, "the leader has not answered", "limit", forwardTimeoutMs)
		e.giveUp(w)
	}
}

// ActiveSessions returns the sessions heard from on this member since the last call, for the leader's TouchSessions.
func (e *Engine) ActiveSessions(now Time) (ids []int64) {
	e.setClock(now)
	for id, c := range e.connOfSession {
		if c.session != nil && c.session.HeardSince(e.forwarder.reportedAt) {
			ids = append(ids, id)
		}
	}
	e.forwarder.reportedAt = e.now.ElapsedMs
	slices.Sort(ids)
	return ids
}
