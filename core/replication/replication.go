// Package replication is the seam between a server's clients and whatever orders their writes.
//
// The engine keeps its clients' unanswered requests in a Pending table, and submits each to a Replicator.
// The Replicator tells the engine, as its Server, what is committed and what role it has. Standalone is
// one Replicator, and package ensemble has another. Both prepare writes with a Leader, and log them in the Store.
//
// A write is answered from its transaction, which has the request's session and cxid, as in ZooKeeper.
// Requests must therefore commit in the order submitted, or be dropped for a reason that the log shows: see Request.Dropped.
package replication

import (
	"iter"
	"log/slog"

	"github.com/paddock-zk/paddock/core/clock"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/prepare"
	"github.com/paddock-zk/paddock/core/session"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
)

// A Replicator decides the order of writes, and when each is committed.
type Replicator interface {
	Surveyor
	// Submit takes the newest request in the Pending table. The pointer is valid only during the call.
	Submit(*Request)
	// Written says that a batch of the Store's log is durable.
	Written(*store.Batch)
	// Tick does what is due, and returns the ElapsedMs at which to call it again.
	Tick() (nextElapsedMs int64)
	// Flush follows each run of other calls. It is the time to send messages.
	Flush()
	// Leader returns nil unless this server prepares the writes.
	Leader() *Leader
	// Describe adds what the engine does not know to a report.
	Describe(*monitor.Report)
	// Close may queue last writes in the Store, which the engine then completes.
	Close()
}

// A Server is the engine, as its Replicator sees it.
type Server interface {
	Respondent
	// Restore opens the data directory, in place of any earlier Database. Any clients must be suspended. Unless
	// committedZxid is nil, only the log up to there is applied, and the rest is left in Store.TakeUncommitted.
	Restore(committedZxid *int64) (*Database, error)
	// Commit applies transactions and answers their writes. It calls applied with each, which may resolve a request.
	Commit(payloads iter.Seq[[]byte], applied func(t *txn.Txn, payload []byte)) error
	// SetRole says what the server does for its clients from now on.
	SetRole(Role)
	// SuspendClients stops serving, and keeps idle connections for up to that long. They go on if the next role, which
	// may come from another Replicator, is in a quorum. The server then submits a handshake for each.
	SuspendClients(forMs int64)
	// ShowMembership sets the text of /zookeeper/config, for a membership that no transaction has given.
	ShowMembership(text string, version int64)
	// ReconfigComplete lets the replies go to the reconfigs up to zxid. Until then a client must not stop the old members.
	ReconfigComplete(zxid int64)
	// SessionMoved closes this server's connection of a session that has been given to another.
	SessionMoved(id int64)
	// UnconfirmedSessions returns those whose clients have been heard from since ConfirmSessions last covered them.
	UnconfirmedSessions() []int64
	// ConfirmSessions says that the leader knows of all that clients sent here before that time, and which of their sessions have ended.
	ConfirmSessions(beforeElapsedMs int64, ended []int64)
	// StopReading makes the server take no more requests. It still answers those that it has.
	StopReading()
	// Fail stops the server, and Err says why it has stopped.
	Fail(error)
	Err() error
}

// Engine is all that the engine gives a Replicator.
type Engine struct {
	Server
	Pending *Pending
	Clock   *clock.Clock
	Logger  *slog.Logger
	Rules   prepare.Rules
}

// A Database is an open data directory. Only the Server changes its State.
type Database struct {
	Store *store.Store
	State *state.State
	// Recent holds the latest transactions that were applied.
	Recent *state.CommittedLog
	// Sessions holds the open sessions, and on a leader those that are being opened.
	Sessions *session.Tracker
	// Rewinds are the zxids that a restore or a repair has undone.
	Rewinds []store.Rewind
	// OrderedByZooKeeper is set by a Replicator whose leader is a ZooKeeper. Sessions then have
	// ZooKeeper's ids and passwords, and the Replicator checks the digests, some of which are wrong.
	OrderedByZooKeeper bool
}
