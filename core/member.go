package core

import (
	"fmt"

	"github.com/paddock-zk/paddock/core/internal/fifo"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
)

// MemberOptions makes an Engine part of an ensemble. The engine holds no
// consensus: its host says what role it has, takes the transactions that it
// prepares, runs the Commits lane on its Store, and tells it what is committed.
type MemberOptions struct {
	// ServerID is the top byte of the ids of sessions that start here.
	ServerID uint8
	// CommittedZxid is how much of the log to apply at the start. The rest is left in Store.TakeUncommitted.
	CommittedZxid int64
	Ensemble      Ensemble
}

// An Ensemble is the other members, as an engine sees them. Its methods must not call
// the engine or keep a slice. Messages may be lost; their clients are then disconnected.
type Ensemble interface {
	// Forward sends a message to the leader's TakeForwarded.
	Forward(message []byte)
	// Answer sends a message to a member's TakeAnswers. It should arrive before transactions proposed after it.
	Answer(member uint32, message []byte)
	// Propose takes the leader's next transaction.
	Propose(payload []byte)
	// Reconfigure returns the text of the membership that a request asks for, as of zxid.
	Reconfigure(request wire.Reconfig, zxid int64) (config []byte, code wire.Code)
	// Describe adds what the engine does not know to a report.
	Describe(*monitor.Report)
}

// A Role is what an engine does for its clients.
type Role uint8

// The roles.
const (
	Standalone Role = iota
	Absent          // a member that serves nobody, as each is at its start
	ReadOnly        // a member that serves reads without a quorum
	Leader          // prepares all writes
	Follower        // forwards writes
	Observer        // forwards writes
)

// String returns the name that monitoring shows.
func (r Role) String() string {
	return [...]string{"standalone", monitor.NotServing, monitor.ReadOnly, "leader", "follower", "observer"}[r]
}

func (r Role) prepares() bool { return r == Standalone || r == Leader }

// electionPatienceMs is how long after a member stops serving new clients wait
// for it rather than be turned away. Most elections take less, and clients back off for longer.
const electionPatienceMs = 500

// Role returns the engine's role.
func (e *Engine) Role() Role { return e.role }

// Store returns the data directory, for the host of a member to append to.
func (e *Engine) Store() *store.Store { return e.store }

// CommittedLog returns the most recent transactions.
func (e *Engine) CommittedLog() *state.CommittedLog { return e.committed }

// SetRole starts a member afresh in a role: it closes all connections that have
// a session, forgets all pending writes, and gives each session its whole timeout.
// A leader must have applied its whole log. stream tells this spell's forwarded requests from any other's.
func (e *Engine) SetRole(role Role, stream int64, now Time) {
	e.setClock(now)
	for _, c := range e.sortedConns() {
		if c.phase != greeting {
			e.close(c)
		}
	}
	if role == Absent && e.role != Absent && e.role != ReadOnly {
		e.stats.events.Elections++
	}
	e.auditAllAbandoned()
	e.role, e.writesHeld = role, false
	e.draft, e.lastPrepared, e.preparedBytes = tree.NewDraft(e.state.Tree), e.state.LastZxid, 0
	e.waiters, e.waitingBytes = fifo.Queue[waiter]{}, 0
	e.forwarder, e.followers = forwarder{stream: stream}, followers{}
	e.trackStoredSessions()
	e.due.patience = e.now.ElapsedMs + electionPatienceMs
	e.resumeWaiting()
}

// HoldWrites makes a leader prepare nothing, until it is told otherwise. The engine
// also holds writes by itself after proposing a new membership.
func (e *Engine) HoldWrites(hold bool) {
	released := e.writesHeld && !hold
	if e.writesHeld = hold; released {
		e.resumeWaiting()
	}
}

// Apply applies and answers the next committed transaction. FinishApplying must follow the last of a run.
func (e *Engine) Apply(payload []byte, now Time) {
	if e.setClock(now); e.failure != nil {
		return
	}
	if err := e.apply(payload); err != nil {
		e.Fail(fmt.Errorf("this member's tree differs from its leader's: %w: "+
			"move its version-2 folders away and start it again, to refill it from the others", err))
	}
}

// FinishApplying lets the requests that waited for a commit go on.
func (e *Engine) FinishApplying() {
	e.draft.Retire(e.state.LastZxid)
	e.resumeWaiting()
}

// ProposeMarker makes a leader propose a marker, even while it holds writes.
func (e *Engine) ProposeMarker(session int64, cxid int32) {
	e.propose(e.reject(e.beginTxn(session, cxid, wire.OpError), wire.OK))
}

// ProposeReconfig makes a leader propose a membership that no client asked for.
func (e *Engine) ProposeReconfig(config func(zxid int64) []byte) {
	t := e.beginTxn(0, 0, wire.OpReconfig)
	e.proposeConfig(t, config(t.Zxid))
}

func (e *Engine) proposeConfig(t *txn.Txn, config []byte) {
	t.Changes = append(t.Changes, txn.Change{Type: wire.OpReconfig, Path: []byte(zpath.Config), Data: config, Version: wire.AnyVersion})
	e.writesHeld = true
	e.propose(t)
}

func (e *Engine) prepareReconfig(who client, t *txn.Txn, request wire.Reconfig) {
	var config []byte
	code := wire.Unimplemented
	if !e.settings.ReconfigEnabled {
		code = wire.ReconfigDisabled
	} else if e.ensemble != nil {
		config, code = e.ensemble.Reconfigure(request, t.Zxid)
	}
	if code == wire.OK {
		_, code = e.access(who, []byte(zpath.Config), wire.PermWrite)
	}
	if code == wire.OK {
		e.proposeConfig(t, config)
	} else {
		e.propose(e.reject(t, code))
	}
}

// answerReadOnly refuses a write or a sync. A session of this member alone can still be closed.
func (e *Engine) answerReadOnly(c *conn, r request) {
	if r.op == wire.OpCloseSession && e.sessions.Get(c.sessionID) == nil {
		e.endReply(c, r, e.beginReply(c, r), wire.OK)
		e.close(c)
		return
	}
	e.endReply(c, r, e.beginReply(c, r), wire.NotReadOnly)
}
