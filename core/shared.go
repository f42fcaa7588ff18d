package core

import (
	"github.com/paddock-zk/paddock/core/activity"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/wire"
)

// Reads that set no watch change only their own connection, so a host can answer those of many
// connections on many cores. Receive gives the same replies.

// overlappingReplyBytes is the largest value that a node has by default.
const overlappingReplyBytes = 1 << 20

// OnlyReads reports whether data starts with reads that ReceiveReads may take, and has no other whole request.
func OnlyReads(data []byte) bool {
	for d, found := wire.NewDecoder(data), false; ; found = true {
		frame := d.Buffer()
		if d.Failed() {
			return found
		}
		request := wire.NewDecoder(frame)
		request.Int32()
		if !isPlainRead(wire.Op(request.Int32())) || frame[len(frame)-1] != 0 { // the watch flag
			return false
		}
	}
}

func isPlainRead(op wire.Op) bool {
	return op == wire.OpGetData || op == wire.OpExists || op == wire.OpGetChildren || op == wire.OpGetChildren2
}

// ReceiveReads is Receive and Drain for the plain reads at the start of data, after Sent for
// that many bytes. It returns how much it took. If that is nothing it has done nothing; the rest is for Receive.
// Calls for different connections may overlap one another, but no other call.
func (e *Engine) ReceiveReads(id ConnID, data []byte, sent int, now Time, deliver func(Output)) (taken int) {
	c := e.conns.open[id]
	if c == nil || c.phase != serving || c.dirty || c.surveying || c.suspended || c.input.Len() > 0 || c.queue.Len() > 0 || c.mustAuthenticate || e.stats.tracer.On {
		return 0
	}
	nowMs, budget, state := max(now.ElapsedMs, e.clock.ElapsedMs()), e.conns.budget, e.db.State
	if len(c.output) > 0 || nowMs > c.lease.validUntilMs || c.Session.Closing || e.conns.readingStopped {
		return 0
	}
	// Any number of calls may be making a reply that is not yet counted, so each sets room aside.
	budget.used.Add(overlappingReplyBytes)
	defer budget.used.Add(-overlappingReplyBytes)
	var sizes monitor.Summary
	var batch monitor.ReadBatch
	for unsent, warmedTo := max(c.unsent-sent, 0), 0; unsent+len(c.output) < OutputWindow && !budget.tight(); {
		if taken >= warmedTo {
			warmedTo = taken + warmRequests(state.Tree, data[taken:])
		}
		rest := wire.NewDecoder(data[taken:])
		frame := rest.Buffer()
		d := wire.NewDecoder(frame)
		r, read := request{xid: d.Int32(), op: wire.Op(d.Int32())}, wire.Request{}
		if !isPlainRead(r.op) || len(frame) > e.settings.MaxFrameBytes {
			break
		}
		d.Request(r.op, &read)
		if d.Failed() || read.Watch {
			break
		}
		reply := c.beginReply(r, state.LastZxid)
		bodyStart := len(c.output)
		if code := e.reader.read(c, &read); code != wire.OK {
			c.replaceWithError(reply, code)
		} else {
			e.stats.batchRead(&batch, &read, c.output[bodyStart:])
		}
		if size := len(read.Path) + len(c.output) - reply.mark - replyStartBytes; c.sampler.Due(activity.Read, size) { // sampleRead, without the call
			e.stats.sample(c, activity.Read, read.Path, size)
		}
		c.output = wire.EndFrame(c.output, reply.mark)
		sizes.Add(int64(len(c.output) - reply.mark - 4))
		c.noteReply(reply, now)
		budget.update(c, nowMs)
		taken += 4 + len(frame)
	}
	if taken == 0 {
		return 0
	}
	c.touch(nowMs)
	e.stats.countInstantReads(c, taken, sizes, &batch)
	deliver(Output{Conn: id, Data: c.output})
	c.noteSent(sent, nowMs)
	e.conns.noteDrained(c, nowMs)
	return taken
}
