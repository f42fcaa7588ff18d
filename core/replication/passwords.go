package replication

import "github.com/paddock-zk/paddock/core/session"

// A session changes from a keyed password to ZooKeeper's at most once, and by a transaction.
// So all members agree on its password whatever their own setting is, and so does a restart.

// IsKeyed reports whether ZooKeeper could not check a session's password.
func (db *Database) IsKeyed(sessionID int64) bool {
	return !db.OrderedByZooKeeper && !session.IsInherited(sessionID) && !db.State.ZooKeeperPasswords[sessionID]
}

// Password returns the one to give a session's client.
func (db *Database) Password(sessionID int64) []byte {
	if db.IsKeyed(sessionID) {
		return db.Store.Secret().Password(sessionID)
	}
	return session.ZooKeeperPassword(sessionID)
}

// AcceptsPassword counts a change that is only prepared, since a follower may have applied it first. A server that gives
// out ZooKeeper's passwords also accepts them for any session, since the snapshots that ZooKeeper writes do not record the change.
func (db *Database) AcceptsPassword(s *session.Session, h *Handshake) bool {
	return db.Store.Secret().Accepts(s.ID, h.Password, h.ZooKeeperPassword || s.PasswordChanging || !db.IsKeyed(s.ID))
}
