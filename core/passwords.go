package core

import (
	"github.com/paddock-zk/paddock/core/session"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
)

// The values of Settings.SessionPasswords.
//
// A session changes from a keyed password to ZooKeeper's at most once, and by a transaction.
// So all members agree on its password whatever their own setting is, and so does a restart.
const (
	// KeyedPasswords cannot be guessed, but ZooKeeper cannot check them.
	KeyedPasswords = "keyed"
	// ZooKeeperPasswords let sessions survive a move to ZooKeeper.
	ZooKeeperPasswords = "zookeeper"
)

// proposeSession logs a session: a new one, or one whose password changes.
func (e *Engine) proposeSession(s *session.Session, zooKeeperPassword bool) {
	var cxid int32
	if zooKeeperPassword {
		cxid = txn.ZooKeeperPasswordCxid
		s.PasswordChanging = true
	}
	t := e.beginTxn(s.ID, cxid, wire.OpCreateSession)
	t.Changes = append(t.Changes, txn.Change{Type: wire.OpCreateSession, TimeoutMs: s.TimeoutMs})
	e.propose(t)
}

// acceptsPassword is the leader's check. It counts a change that is only prepared, since a follower
// may have applied it first. A member that gives out ZooKeeper's passwords also accepts
// them for any session, since the snapshots that ZooKeeper writes do not record the change.
func (e *Engine) acceptsPassword(s *session.Session, j *join) bool {
	return e.store.Secret().Accepts(s.ID, j.Password, j.zooKeeperPassword || s.PasswordChanging || !e.isKeyed(s.ID))
}

func (e *Engine) isKeyed(sessionID int64) bool {
	return !session.IsInherited(sessionID) && !e.state.ZooKeeperPasswords[sessionID]
}

func (e *Engine) passwordOf(sessionID int64) []byte {
	if e.isKeyed(sessionID) {
		return e.store.Secret().Password(sessionID)
	}
	return session.ZooKeeperPassword(sessionID)
}

func (e *Engine) countKeyedSessions() (count int) {
	for id := range e.state.Sessions {
		if e.isKeyed(id) {
			count++
		}
	}
	return count
}
