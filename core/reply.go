package core

import "github.com/paddock-zk/paddock/core/wire"

// replyStartBytes is the size of a reply's length and header.
const replyStartBytes = frameHeaderBytes + 16

// A reply is being written at the end of a connection's output, from mark on.
type reply struct {
	request
	zxid int64
	mark int
}

// beginFrame starts a frame in the output, and returns the mark that endFrame needs.
func (c *conn) beginFrame(header wire.ReplyHeader) (mark int) {
	c.output, mark = wire.BeginFrame(c.output)
	c.output = header.Append(c.output)
	return mark
}

func (t *connections) endFrame(c *conn, mark int) {
	c.output = wire.EndFrame(c.output, mark)
	c.traffic.Sent++
	t.stats.traffic.Sent++
	t.markDirty(c)
}

// beginReply starts a successful reply, whose body the caller appends to the output.
func (c *conn) beginReply(r request, zxid int64) reply {
	header := wire.ReplyHeader{Xid: r.xid, Zxid: zxid}
	if r.op == wire.OpPing {
		header.Xid = wire.XidPing
	}
	return reply{r, zxid, c.beginFrame(header)}
}

// endReply completes a reply or, unless code is OK, replaces it with that error.
func (t *connections) endReply(c *conn, r reply, code wire.Code) {
	if code != wire.OK {
		c.replaceWithError(r, code)
	}
	t.endFrame(c, r.mark)
	t.stats.countReply(c, r)
}

func (c *conn) replaceWithError(r reply, code wire.Code) {
	c.output = c.output[:r.mark]
	c.beginFrame(wire.ReplyHeader{Xid: r.xid, Zxid: r.zxid, Err: code})
}

// canSend applies the limits on output, and reports whether the connection is still open. If not, its output may be gone.
func (t *connections) canSend(c *conn) bool {
	if limit := max(maxOutputBytes, 8*t.settings.MaxFrameBytes); c.backlog() > limit {
		t.refuse(c, "the client has too much output unread", "bytes", c.backlog(), "limit", limit)
	}
	if c.phase != closed {
		t.account(c)
	}
	return c.phase != closed
}
