package core

import "github.com/paddock-zk/paddock/core/wire"

// beginFrame starts a frame in the output, and returns the mark that endFrame needs.
func (c *conn) beginFrame(header wire.ReplyHeader) (mark int) {
	c.output, mark = wire.BeginFrame(c.output)
	c.output = header.Append(c.output)
	return mark
}

func (e *Engine) endFrame(c *conn, mark int) {
	c.output = wire.EndFrame(c.output, mark)
	c.traffic.Sent++
	e.stats.traffic.Sent++
	e.markDirty(c)
}

// beginReply starts a successful reply, whose body the caller appends to the output.
func (e *Engine) beginReply(c *conn, r request) (mark int) {
	if r.op == wire.OpPing {
		r.xid = wire.XidPing
	}
	return c.beginFrame(wire.ReplyHeader{Xid: r.xid, Zxid: e.state.LastZxid})
}

// endReply completes a reply or, unless code is OK, replaces it with that error.
func (e *Engine) endReply(c *conn, r request, mark int, code wire.Code) {
	if code != wire.OK {
		e.replaceWithError(c, r, mark, code)
	}
	e.endFrame(c, mark)
	e.countReply(c, r, len(c.output)-mark-4)
}

func (e *Engine) replaceWithError(c *conn, r request, mark int, code wire.Code) {
	c.output = c.output[:mark]
	c.beginFrame(wire.ReplyHeader{Xid: r.xid, Zxid: e.state.LastZxid, Err: code})
}

// canSend applies the limits on output, and reports whether the connection is still open. If not, its output may be gone.
func (e *Engine) canSend(c *conn) bool {
	if limit := max(maxOutputBytes, 8*e.settings.MaxFrameBytes); c.backlog() > limit {
		e.refuse(c, "the client has too much output unread", "bytes", c.backlog(), "limit", limit)
	}
	if c.phase != closed {
		e.account(c)
	}
	return c.phase != closed
}
