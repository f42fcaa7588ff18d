package core

import (
	"slices"

	"github.com/paddock-zk/paddock/core/session"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
)

// A join is a handshake with its timeout clamped and, for a new session, an id chosen.
type join struct {
	wire.ConnectRequest
	isNew bool
	// zooKeeperPassword is true if the member that has the connection gives out ZooKeeper's passwords.
	zooKeeperPassword bool
}

// A verdict is the leader's word on a write or a join. A standalone server is its own leader.
type verdict int32

const (
	written     verdict = iota // the write has a transaction
	granted                    // the connection has its session
	denied                     // the session has ended, or is not this client's
	clientAhead                // the client has seen a zxid that the leader has not
	dropped                    // the connection must close, with no answer
)

// takeHandshake reports false if the handshake has to wait.
func (e *Engine) takeHandshake(c *conn, frame []byte) bool {
	if c.awaitsDisk = !e.canPrepare() || (e.role == Absent && e.now.ElapsedMs < e.due.patience); c.awaitsDisk {
		e.resumeAfterCommit(c)
		return false
	}
	d := wire.NewDecoder(frame)
	j := join{ConnectRequest: d.ConnectRequest(), zooKeeperPassword: e.settings.SessionPasswords == ZooKeeperPasswords}
	if d.Failed() {
		e.refuse(c, "the handshake is malformed")
		return true
	}
	if e.role == Absent || (e.role == ReadOnly && !j.ReadOnly) {
		e.logger.Debug("turning a client away, for want of a quorum", "client", c.peer.String())
		e.close(c)
		return true
	}
	e.stats.events.Handshakes++
	if j.isNew = j.SessionID == 0; j.isNew {
		j.SessionID = e.newSessionID()
	} else {
		e.stats.events.Resumptions++
	}
	j.TimeoutMs = e.grantTimeout(c, j.TimeoutMs)
	c.phase, c.hasReadOnly = joining, j.HasReadOnly
	c.sessionID, c.timeoutMs, c.lastZxidSeen = j.SessionID, j.TimeoutMs, j.LastZxidSeen
	switch {
	case e.role == ReadOnly:
		e.joinReadOnly(c, &j)
	case e.role.prepares():
		e.joinHere(c, &j)
	default:
		e.forwardJoin(c, &j)
	}
	return true
}

func (e *Engine) newSessionID() int64 {
	for e.nextSessionID++; e.sessions.Get(e.nextSessionID-1) != nil; {
		e.nextSessionID++
	}
	return e.nextSessionID - 1
}

func (e *Engine) joinHere(c *conn, j *join) {
	v := e.admit(j, "client", c.peer.String())
	if v == granted {
		e.attach(c)
	}
	switch {
	case v == clientAhead:
		e.refuseAhead(c, e.state.LastZxid)
	case e.lastPrepared > e.state.LastZxid:
		// Waiting lets writes from the session's last connection take effect first,
		// and keeps a client from hearing of an expiry that is not yet durable.
		e.waiters.Push(waiter{zxid: e.lastPrepared, conn: c, verdict: v})
	default:
		e.answerHandshake(c, v)
	}
}

// admit decides on a join. Its answer must wait until all that is now prepared has been applied.
func (e *Engine) admit(j *join, from ...any) verdict {
	highest := e.state.LastZxid
	if e.role == Leader {
		highest = e.lastPrepared // a follower may have applied more than the leader has
	}
	s := e.sessions.Get(j.SessionID)
	switch {
	case j.LastZxidSeen > highest:
		return clientAhead
	case j.isNew && s != nil:
		return dropped
	case j.isNew:
		e.proposeSession(e.sessions.Add(j.SessionID, j.TimeoutMs, e.now.ElapsedMs), j.zooKeeperPassword)
		return granted
	case e.role == Leader:
		e.ProposeMarker(0, txn.MarkerPlain) // a deposed leader, which cannot commit it, may not know of the session
	}
	if s == nil || s.Closing {
		e.logger.Info("a client asked for a session that has ended", append(from, "session", hex(j.SessionID))...)
		return denied
	}
	if !e.acceptsPassword(s, j) {
		e.logger.Warn("a client gave the wrong password for a session", append(from, "session", hex(s.ID))...)
		return denied
	}
	// No watch would tell this client that what it has read, or a lock that it took, is gone.
	if slices.ContainsFunc(e.rewinds, func(r store.Rewind) bool { return r.Kept < j.LastZxidSeen && j.LastZxidSeen < r.Resumed }) {
		e.logger.Info("expiring a session that has seen writes which a restore or a repair undid", append(from, "session", hex(s.ID))...)
		e.closeSession(s, 0)
		return denied
	}
	e.evict(s.ID)
	s.TimeoutMs = j.TimeoutMs
	s.Touch(e.now.ElapsedMs)
	if j.zooKeeperPassword && e.isKeyed(s.ID) {
		e.proposeSession(s, true)
	}
	return granted
}

// joinReadOnly gives a new client a session that only this member knows. It never
// says that a session has ended, since without a quorum it cannot tell.
func (e *Engine) joinReadOnly(c *conn, j *join) {
	switch {
	case j.LastZxidSeen > e.state.LastZxid:
		e.refuseAhead(c, e.state.LastZxid)
	case j.isNew || (e.sessions.Get(j.SessionID) != nil && e.store.Secret().Accepts(j.SessionID, j.Password, !e.isKeyed(j.SessionID))):
		e.attach(c)
		e.welcome(c, &session.Session{ID: j.SessionID})
	default:
		e.close(c)
	}
}

func (e *Engine) refuseAhead(c *conn, serverZxid int64) {
	remedy := "restart the client, or check the data directory"
	if e.ensemble != nil {
		remedy = "this member may be cut off from a newer leader, and the client can use another; if all refuse it, " + remedy
	}
	e.refuse(c, "the client has seen a later zxid than this server has; "+remedy,
		"clientZxid", hex(c.lastZxidSeen), "serverZxid", hex(serverZxid))
}

// attach makes c its session's connection on this server.
func (e *Engine) attach(c *conn) {
	if older := e.connOfSession[c.sessionID]; older != nil {
		e.close(older)
	}
	if c.phase != closed {
		e.connOfSession[c.sessionID] = c
	}
}

func (e *Engine) answerHandshake(c *conn, v verdict) {
	if s := e.sessions.Get(c.sessionID); v == granted && s != nil {
		e.welcome(c, s)
		return
	}
	e.sendConnectResponse(c, wire.ConnectResponse{Password: make([]byte, wire.PasswordSize)})
	e.close(c)
}

func (e *Engine) welcome(c *conn, s *session.Session) {
	c.session, c.phase, s.TimeoutMs = s, max(c.phase, serving), c.timeoutMs
	s.Touch(e.now.ElapsedMs)
	c.last.Op, c.last.Cxid, c.last.Zxid, c.last.WallMs = wire.OpCreateSession, 0, e.state.LastZxid, e.now.WallMs
	e.sendConnectResponse(c, wire.ConnectResponse{TimeoutMs: s.TimeoutMs, SessionID: s.ID, Password: e.passwordOf(s.ID)})
}

func (e *Engine) sendConnectResponse(c *conn, answer wire.ConnectResponse) {
	answer.HasReadOnly, answer.ReadOnly = c.hasReadOnly, e.role == ReadOnly
	framed, mark := wire.BeginFrame(c.output)
	c.output = answer.Append(framed)
	e.endFrame(c, mark)
}

// ExpireSession ends a session as if it had timed out. It reports false if there is no such session,
// or if this is a member that does not lead.
func (e *Engine) ExpireSession(id int64, now Time) bool {
	e.setClock(now)
	s := e.sessions.Get(id)
	if s == nil || s.Closing || e.failure != nil || !e.role.prepares() || e.writesHeld {
		return false
	}
	e.logger.Info("expiring a session", "session", hex(id), "timeoutMs", s.TimeoutMs)
	e.stats.events.Expiries++
	e.closeSession(s, 0)
	return true
}
