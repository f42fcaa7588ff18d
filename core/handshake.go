package core

import (
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/replication"
	"github.com/paddock-zk/paddock/core/session"
	"github.com/paddock-zk/paddock/core/wire"
)

const (
	// electionWaitMs is how long new clients wait for a member that has just started, or stopped serving.
	// Most elections take less, and a client that is refused waits longer.
	electionWaitMs = 500
	// clampWarningGapMs keeps a fleet of clients with one setting from filling the log.
	clampWarningGapMs = 60_000
	// pendingHandshakeBytes is about how much memory a pending handshake takes.
	pendingHandshakeBytes = 512
)

type sessionIDs struct {
	serverID uint8
	next     int64
}

func (ids *sessionIDs) issue(open *session.Tracker) int64 {
	for open.Get(ids.next) != nil {
		ids.next++
	}
	ids.next++
	return ids.next - 1
}

// takeHandshake reports false if the handshake has to wait.
func (e *Engine) takeHandshake(c *conn, frame []byte) bool {
	if e.mustWaitToSubmit() || (e.role == replication.NotServing && e.clock.ElapsedMs() < e.timers.refuseFromMs) {
		return e.conns.awaitCommit(c)
	}
	d := wire.NewDecoder(frame)
	h := &replication.Handshake{ConnectRequest: d.ConnectRequest(), ZooKeeperPassword: e.settings.SessionPasswords == ZooKeeperPasswords}
	if d.Failed() {
		e.conns.refuse(c, "the handshake is malformed")
		return true
	}
	if e.role == replication.NotServing || (e.role == replication.ReadOnly && !h.ReadOnly) {
		e.logger.Debug("refusing a client, since there is no quorum", "client", c.peer.String())
		e.conns.close(c)
		return true
	}
	e.stats.events.Handshakes++
	h.IsNew = h.SessionID == 0
	if h.IsNew {
		h.SessionID = e.sessionIDs.issue(e.db.Sessions)
	} else {
		e.stats.events.Resumptions++
	}
	// One byte more than a password is enough to be wrong.
	h.TimeoutMs, h.Password = e.grantTimeout(c, h.TimeoutMs), append([]byte(nil), h.Password[:min(len(h.Password), wire.PasswordSize+1)]...)
	c.phase, c.hasReadOnly, c.SessionID, c.timeoutMs = handshaking, h.HasReadOnly, h.SessionID, h.TimeoutMs
	if e.role == replication.ReadOnly {
		e.admitReadOnly(c, h)
		return true
	}
	c.lease.heardMs = e.clock.ElapsedMs()
	r := e.pending.Add(replication.Request{Client: c.Client, Handshake: h, Bytes: pendingHandshakeBytes})
	e.replicator.Submit(r)
	if r.Result == replication.Granted {
		e.conns.attach(c) // at once, or the last connection could write after this one is answered
	}
	e.answerResolved()
	return true
}

// grantTimeout returns the session timeout that a client gets for the one that it asked for.
func (e *Engine) grantTimeout(c *conn, askedMs int32) int32 {
	grantedMs := min(max(askedMs, int32(e.settings.MinSessionTimeoutMs)), int32(e.settings.MaxSessionTimeoutMs))
	if grantedMs == askedMs {
		return grantedMs
	}
	e.timers.clamped++
	if e.timers.clampWarning.Fire(&e.clock, clampWarningGapMs) {
		setting := "maxSessionTimeout"
		if grantedMs > askedMs {
			setting = "minSessionTimeout"
		}
		e.logger.Warn("a client gets another session timeout than it asked for", "client", c.peer.String(),
			"askedMs", askedMs, "grantedMs", grantedMs, "setting", setting, "sinceLastWarning", e.timers.clamped)
		e.timers.clamped = 0
	}
	return grantedMs
}

func (e *Engine) answerHandshake(c *conn, r *replication.Request) {
	switch s := e.db.Sessions.Get(c.SessionID); {
	case r.Result == replication.Refused:
		e.refuseHandshake(c, r.Handshake)
	case r.Result == replication.Granted && s != nil:
		if e.role.ServesEnsemble() {
			c.lease.begin(c.timeoutMs, c.lease.heardMs) // the leader has heard of the handshake
		}
		e.welcome(c, s)
		e.clients.noteWelcome(c, r.Handshake.IsNew)
	default:
		e.sendConnectResponse(c, wire.ConnectResponse{Password: make([]byte, wire.PasswordSize)})
		e.conns.close(c)
	}
}

func (e *Engine) refuseHandshake(c *conn, h *replication.Handshake) {
	if h.LastZxidSeen <= e.db.State.LastZxid {
		e.conns.close(c)
		return
	}
	remedy := "restart the client, or check the data directory"
	if e.role != replication.Alone {
		remedy = "this member may be cut off from a newer leader, and the client can use another; if all refuse it, " + remedy
	}
	e.conns.refuse(c, "the client has seen a later zxid than this server has; "+remedy,
		"clientZxid", monitor.Hex(h.LastZxidSeen), "serverZxid", monitor.Hex(e.db.State.LastZxid))
}

func (e *Engine) welcome(c *conn, s *session.Session) {
	e.conns.attach(c)
	c.Session, c.JoinZxid, c.phase = s, e.db.State.LastZxid, max(c.phase, serving)
	c.touch(e.clock.ElapsedMs())
	c.last.Op, c.last.Cxid, c.last.Zxid, c.last.WallMs = wire.OpCreateSession, 0, e.db.State.LastZxid, e.clock.WallMs()
	e.sendConnectResponse(c, wire.ConnectResponse{TimeoutMs: c.timeoutMs, SessionID: s.ID, Password: e.db.Password(s.ID)})
	c.suspended = false
}

func (e *Engine) sendConnectResponse(c *conn, answer wire.ConnectResponse) {
	if c.suspended { // its client sent no handshake
		e.conns.markDirty(c)
		return
	}
	answer.HasReadOnly, answer.ReadOnly = c.hasReadOnly, e.role == replication.ReadOnly
	framed, mark := wire.BeginFrame(c.output)
	c.output = answer.Append(framed)
	e.conns.endFrame(c, mark)
}
