package core

import (
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
)

func (e *Engine) handshake(c *conn, frame []byte) {
	d := wire.NewDecoder(frame)
	hello := d.ConnectRequest()
	if d.Failed() {
		e.refuse(c, "the handshake is malformed")
		return
	}
	if hello.LastZxidSeen > e.state.LastZxid {
		e.refuse(c, "the client has seen a later zxid than this server has; restart the client, or check the data directory",
			"clientZxid", hex(hello.LastZxidSeen), "serverZxid", hex(e.state.LastZxid))
		return
	}
	c.phase, c.hasReadOnly = joining, hello.HasReadOnly
	timeoutMs := min(max(hello.TimeoutMs, int32(e.settings.MinSessionTimeoutMs)), int32(e.settings.MaxSessionTimeoutMs))
	if hello.SessionID == 0 {
		e.createSession(c, timeoutMs)
	} else {
		e.resumeSession(c, &hello, timeoutMs)
	}
	// Waiting lets writes from the session's last connection take effect first,
	// and keeps a client from hearing of an expiry that is not yet durable.
	if e.lastPrepared > e.state.LastZxid {
		e.waiters.Push(waiter{zxid: e.lastPrepared, conn: c})
	} else {
		e.answerHandshake(c)
	}
}

func (e *Engine) createSession(c *conn, timeoutMs int32) {
	for e.sessions.Get(e.nextSessionID) != nil {
		e.nextSessionID++
	}
	c.session = e.sessions.Add(e.nextSessionID, timeoutMs, e.now.ElapsedMs)
	e.connOfSession[c.session.ID] = c
	e.nextSessionID++

	t := e.beginTxn(c.session.ID, 0, wire.OpCreateSession)
	t.Changes = append(t.Changes, txn.Change{Type: wire.OpCreateSession, TimeoutMs: timeoutMs})
	e.propose(t)
}

// resumeSession leaves c without a session if it cannot have the one it asks for.
func (e *Engine) resumeSession(c *conn, hello *wire.ConnectRequest, timeoutMs int32) {
	s := e.sessions.Get(hello.SessionID)
	if s == nil || s.Closing {
		e.logger.Info("a client asked for a session that has ended", "client", c.peer.String(), "session", hex(hello.SessionID))
		return
	}
	if !e.store.Secret().Accepts(s.ID, hello.Password) {
		e.logger.Warn("a client gave the wrong password for a session", "client", c.peer.String(), "session", hex(s.ID))
		return
	}
	if older := e.connOfSession[s.ID]; older != nil {
		e.close(older)
	}
	c.session, s.TimeoutMs, e.connOfSession[s.ID] = s, timeoutMs, c
	s.Touch(e.now.ElapsedMs)
}

func (e *Engine) answerHandshake(c *conn) {
	answer := wire.ConnectResponse{Password: make([]byte, wire.PasswordSize), HasReadOnly: c.hasReadOnly}
	if s := c.session; s != nil {
		answer.TimeoutMs, answer.SessionID, answer.Password = s.TimeoutMs, s.ID, e.store.Secret().Password(s.ID)
		s.Touch(e.now.ElapsedMs)
		c.phase = max(c.phase, serving)
		c.last.Op, c.last.Cxid, c.last.Zxid, c.last.WallMs = wire.OpCreateSession, 0, e.state.LastZxid, e.now.WallMs
	} else {
		e.close(c)
	}
	framed, mark := wire.BeginFrame(c.output)
	c.output = answer.Append(framed)
	e.endFrame(c, mark)
}

// ExpireSession ends a session as if it had timed out. It reports false if there is no such session.
func (e *Engine) ExpireSession(id int64, now Time) bool {
	e.setClock(now)
	s := e.sessions.Get(id)
	if s == nil || s.Closing || e.failure != nil {
		return false
	}
	e.logger.Info("expiring a session", "session", hex(id), "timeoutMs", s.TimeoutMs)
	e.closeSession(s, 0)
	return true
}
