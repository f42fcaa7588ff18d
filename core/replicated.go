package core

import (
	"iter"
	"maps"

	"github.com/paddock-zk/paddock/core/activity"
	"github.com/paddock-zk/paddock/core/replication"
	"github.com/paddock-zk/paddock/core/session"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/core/txn"
)

// replicated is the engine as its Replicator sees it: the replication.Server. Hosts cannot call these methods.
type replicated struct{ e *Engine }

func (r replicated) Restore(committedZxid *int64) (*replication.Database, error) {
	e := r.e
	if e.db.Store != nil {
		e.db.Store.Abandon()
	}
	e.db.Recent = state.NewCommittedLog(e.settings.CommitLogCount)
	e.stats.digests.Drop(e.stats.digests.Len())
	options := e.storage
	var replayed int64
	options.Restore.CommittedZxid = committedZxid
	options.Restore.Listener = func(t *txn.Txn, payload []byte) {
		replayed++
		e.remember(t, payload)
	}
	opened, err := store.Open(options)
	if err != nil {
		return nil, err
	}
	e.stats.replayed.Add(replayed)
	e.db.Store, e.db.State, e.db.Sessions = opened, opened.State(), session.NewTracker(e.settings.TickMs)
	for id, timeoutMs := range e.db.State.Sessions {
		e.db.Sessions.Add(id, timeoutMs, e.clock.ElapsedMs())
	}
	e.closeOutdatedWatchers()
	maps.DeleteFunc(e.clients.open, func(id int64, _ activity.Client) bool { return e.db.Sessions.Get(id) == nil })
	e.db.State.Tree.Observe(e.reader.notifyWatchers)
	e.db.Rewinds, err = opened.Dir().Rewinds(e.db.State.LastZxid)
	return &e.db, err
}

func (r replicated) Commit(payloads iter.Seq[[]byte], applied func(*txn.Txn, []byte)) error {
	return r.e.commit(payloads, applied)
}

func (r replicated) SetRole(role replication.Role) {
	e := r.e
	if e.role.InQuorum() && !role.InQuorum() {
		e.stats.events.Elections++
	}
	keepsClients := (e.role.ServesEnsemble() || e.suspension.active()) && role.ServesEnsemble()
	e.role = role
	if keepsClients && e.suspension.active() {
		e.resumeSuspended()
	}
	e.suspension = suspension{}
	if !keepsClients {
		for _, c := range e.conns.sorted() {
			if c.phase != connecting {
				e.conns.close(c)
			}
		}
		e.abandonPending()
		e.timers.refuseFromMs = e.clock.ElapsedMs() + electionWaitMs
	}
	if role == replication.Looking {
		e.answerQueuedPings()
	}
	e.resumeWaiting()
}

func (r replicated) ShowMembership(text string, version int64) {
	r.e.db.State.Tree.SetConfig([]byte(text), tree.Stamp{Zxid: version})
}

func (r replicated) ConfirmSessions(beforeElapsedMs int64, ended []int64) {
	r.e.conns.confirmSessions(beforeElapsedMs, ended)
}

func (r replicated) SessionMoved(id int64) {
	r.e.conns.closeMoved(id)
	delete(r.e.clients.open, id)
}

func (r replicated) UnconfirmedSessions() []int64 { return r.e.conns.unconfirmedSessions() }
func (r replicated) ReconfigComplete(zxid int64)  { r.e.conns.releaseReconfigs(zxid) }
func (r replicated) SuspendClients(forMs int64)   { r.e.suspendClients(forMs) }
func (r replicated) StopReading()                 { r.e.conns.readingStopped = true }
func (r replicated) Fail(err error)               { r.e.fail(err) }
func (r replicated) Err() error                   { return r.e.failure }
