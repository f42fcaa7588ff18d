package core

import (
	"github.com/paddock-zk/paddock/core/replication"
	"github.com/paddock-zk/paddock/core/session"
	"github.com/paddock-zk/paddock/core/wire"
)

// admitReadOnly gives a new client a session that only this member knows. It never
// says that a session has ended, since without a quorum it cannot tell.
func (e *Engine) admitReadOnly(c *conn, h *replication.Handshake) {
	s := e.db.Sessions.Get(h.SessionID)
	mayEnter := h.IsNew || (s != nil && e.db.AcceptsPassword(s, h))
	if !mayEnter || h.LastZxidSeen > e.db.State.LastZxid {
		e.refuseHandshake(c, h)
		return
	}
	e.welcome(c, &session.Session{ID: h.SessionID, TimeoutMs: h.TimeoutMs})
}

// answerReadOnly refuses a write or a sync. A session of this member alone can still be closed.
func (e *Engine) answerReadOnly(c *conn, r request) {
	reply := c.beginReply(r, e.db.State.LastZxid)
	if r.op == wire.OpCloseSession && e.db.Sessions.Get(c.SessionID) == nil {
		e.conns.endReply(c, reply, wire.OK)
		e.conns.close(c)
		return
	}
	e.conns.endReply(c, reply, wire.NotReadOnly)
}

// closeSilentReadOnly stands in for the leader, which is not there to expire their sessions.
func (e *Engine) closeSilentReadOnly() {
	for _, c := range e.conns.sorted() {
		if c.Session != nil && e.db.Sessions.Deadline(c.Session) <= e.clock.ElapsedMs() {
			e.conns.close(c)
		}
	}
}
