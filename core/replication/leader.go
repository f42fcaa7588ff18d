package replication

import (
	"slices"

	"github.com/paddock-zk/paddock/core/clock"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/prepare"
	"github.com/paddock-zk/paddock/core/session"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
)

// maxUnappliedBytes is how many bytes of transactions may be unapplied before further writes wait.
const maxUnappliedBytes = 48 << 20

// LeaderOptions is what differs between the leader of an ensemble and a standalone server.
type LeaderOptions struct {
	// Propose and Reconfigure are as in prepare.Options.
	Propose     func(payload []byte)
	Reconfigure func(request wire.Reconfig, zxid int64) (config []byte, code wire.Code)
	// Paused, if set, reports whether the Leader must prepare nothing by itself for now.
	Paused func() bool
	// MayExpire, if set, can put off the end of a session that is past its timeout.
	MayExpire func(*session.Session) bool
}

// A Leader makes the decisions that only one server may make: what each write becomes,
// who has a session, and when sessions and nodes expire. It lasts for one term.
type Leader struct {
	*prepare.Preparer
	engine          *Engine
	db              *Database
	options         LeaderOptions
	expiry, reaping clock.Timer
}

// NewLeader gives each session its whole timeout. The whole log must have been applied.
func NewLeader(engine *Engine, db *Database, options LeaderOptions) *Leader {
	now := engine.Clock.ElapsedMs()
	db.Sessions.TouchAll(now)
	return &Leader{
		Preparer: prepare.New(db.State, prepare.Options{
			Rules: engine.Rules, Clock: engine.Clock, Logger: engine.Logger, Propose: options.Propose, Reconfigure: options.Reconfigure,
		}),
		engine: engine, db: db, options: options, reaping: clock.Timer{NextMs: now + int64(engine.Rules.ReapIntervalMs)},
	}
}

// Resign forgets what the Leader has prepared for sessions. The next leader's log decides what becomes of it.
func (l *Leader) Resign() { l.db.Sessions.ForgetPrepared(l.db.State.Sessions) }

// Full reports whether writes must wait for a commit.
func (l *Leader) Full() bool { return l.UnappliedBytes() >= maxUnappliedBytes }

func (l *Leader) paused() bool { return l.options.Paused != nil && l.options.Paused() }

// Tick expires what is due, and returns the ElapsedMs at which to call it again.
func (l *Leader) Tick() (nextElapsedMs int64) {
	now, sessions := l.engine.Clock, l.db.Sessions
	if !l.paused() && l.expiry.Fire(now, sessions.NextTick(now.ElapsedMs())-now.ElapsedMs()) {
		for _, s := range sessions.Expired(now.ElapsedMs()) {
			if l.options.MayExpire == nil || l.options.MayExpire(s) {
				l.Expire(s.ID)
			}
		}
	}
	if !l.paused() && l.reaping.Fire(now, int64(l.engine.Rules.ReapIntervalMs)) {
		l.Reap()
	}
	return min(l.expiry.NextMs, l.reaping.NextMs)
}

// Expire ends a session as if it had timed out. It reports false if there is no such session, or if the Leader is paused.
func (l *Leader) Expire(id int64) bool {
	s := l.db.Sessions.Get(id)
	if s == nil || s.Closing || l.paused() {
		return false
	}
	l.engine.Logger.Info("expiring a session", "session", monitor.Hex(id), "timeoutMs", s.TimeoutMs)
	l.db.Sessions.CountExpiry()
	l.closeSession(s, 0)
	return true
}

func (l *Leader) closeSession(s *session.Session, cxid int32) {
	s.Closing = true
	l.CloseSession(s.ID, cxid)
}

// Touch records a sign of life. It returns nil if the session has ended, or is about to.
func (l *Leader) Touch(id int64) *session.Session {
	s := l.db.Sessions.Get(id)
	if s == nil || s.Closing {
		return nil
	}
	s.Touch(l.engine.Clock.ElapsedMs())
	return s
}

// Write prepares a write of a session that is not Closing.
func (l *Leader) Write(s *session.Session, who prepare.Client, w *prepare.Write) {
	if w.Op == wire.OpCloseSession {
		l.closeSession(s, w.Xid)
	} else {
		l.Preparer.Write(who, w)
	}
}

// Admit decides on a handshake, and names its origin in the log by from. The client
// must not hear the result until all that is now prepared has been applied.
func (l *Leader) Admit(h *Handshake, from ...any) Result {
	s, logger := l.db.Sessions.Get(h.SessionID), l.engine.Logger
	from = append(from, "session", monitor.Hex(h.SessionID))
	wasUndone := func(r store.Rewind) bool { return r.Kept < h.LastZxidSeen && h.LastZxidSeen < r.Resumed }
	switch {
	case h.IsNew && s != nil:
		return Refused
	case h.IsNew:
		l.logSession(l.db.Sessions.Add(h.SessionID, h.TimeoutMs, l.engine.Clock.ElapsedMs()), h.ZooKeeperPassword)
		return Granted
	case s == nil || s.Closing:
		logger.Info("a client asked for a session that has ended", from...)
		return Expired
	case !l.db.AcceptsPassword(s, h):
		logger.Warn("a client gave the wrong password for a session", from...)
		return Expired
	case slices.ContainsFunc(l.db.Rewinds, wasUndone):
		// No watch would tell this client that what it has read, or a lock that it took, is gone.
		logger.Info("expiring a session that has seen writes which a restore or a repair undid", from...)
		l.closeSession(s, 0)
		return Expired
	}
	s.TimeoutMs = h.TimeoutMs
	s.Touch(l.engine.Clock.ElapsedMs())
	if h.ZooKeeperPassword && l.db.IsKeyed(s.ID) {
		l.logSession(s, true)
	}
	return Granted
}

// logSession prepares a new session, or the change of an open one's password.
func (l *Leader) logSession(s *session.Session, zooKeeperPassword bool) {
	var cxid int32
	if zooKeeperPassword {
		cxid = txn.ZooKeeperPasswordCxid
		s.PasswordChanging = true
	}
	l.CreateSession(s.ID, cxid, s.TimeoutMs)
}
