package ensemble

import (
	"slices"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/txn"
)

const (
	// lastPosition ends a term, since a zxid has 32 bits for it. The margin is more than can be pending.
	lastPosition = 1<<32 - 1<<24
	// maxUnsavedBytes bounds how much of the log a start must take for uncommitted.
	maxUnsavedBytes = 64 << 20
)

// proposals are the transactions that the leader's engine has prepared and Raft has not yet taken.
type proposals struct {
	payloads []byte
	ends     []int
}

// A spell is a role in one term. When either changes the engine starts afresh.
type spell struct {
	role core.Role
	term uint64
}

// pump does all that Raft and the engine have for one another.
func (m *Member) pump() {
	if !m.usable() {
		return
	}
	for m.node != nil && m.usable() && (m.stirred || m.canPropose()) {
		m.stirred = false
		m.observeRaft()
		m.takeRole()
		m.engine.FlushMessages() // first: a follower must hear of a zxid before its transaction
		m.propose()
		if m.node.HasReady() {
			m.stirred = true
			m.route(m.node.Ready().Messages)
		} else if m.raft.leading {
			m.lead()
		}
	}
	if m.usable() {
		m.engine.FlushMessages()
		m.announceChanges()
	}
}

func (m *Member) observeRaft() {
	status := m.node.BasicStatus()
	view := raftView{term: status.GetTerm(), lead: status.Lead, leading: status.RaftState == raft.StateLeader}
	if view != m.raft {
		m.raft = view
		m.leaderChanged()
	}
}

// route stores first, since what may be sent depends on that.
func (m *Member) route(messages []*pb.Message) {
	for _, message := range messages {
		if message.GetTo() == raft.LocalAppendThread {
			m.persist(message)
		}
	}
	for _, message := range messages {
		if !raft.IsLocalMsgTarget(message.GetTo()) {
			m.sendAfterVoteIsSaved(message)
		}
	}
	for _, message := range messages {
		if message.GetTo() == raft.LocalApplyThread && m.usable() {
			m.apply(message)
		}
	}
}

func (m *Member) apply(request *pb.Message) {
	payloads := func(yield func([]byte) bool) {
		for _, entry := range request.Entries {
			if !yield(m.log.payloadOf(entry)) {
				return
			}
		}
	}
	for i, payload := range m.engine.Warmed(payloads) {
		if m.engine.Apply(payload, m.now); !m.usable() {
			return
		}
		m.disk.unsavedBytes += len(payload)
		m.log.markApplied()
		if isConfChange(request.Entries[i]) {
			m.applyConfChange(payload)
		}
	}
	if !m.record.HasCommitted || m.disk.unsavedBytes > maxUnsavedBytes {
		m.record.HasCommitted = true
		m.save()
	}
	m.engine.FinishApplying()
	m.respond(request.Responses)
}

// canPropose waits for the disk, so that what arrives during one sync makes one message and one more sync.
func (m *Member) canPropose() bool { return len(m.proposals.ends) > 0 && m.disk.running == nil }

func (m *Member) propose() {
	if !m.canPropose() {
		return
	}
	p := &m.proposals
	entries, pointers, start := make([]pb.Entry, len(p.ends)), make([]*pb.Entry, len(p.ends)), 0
	for i, end := range p.ends {
		fillEntry(&entries[i], p.payloads[start:end]) // Raft copies it
		pointers[i], start = &entries[i], end
	}
	err := m.node.Step(&pb.Message{Type: pb.MsgProp.Enum(), From: new(m.record.RaftID), Entries: pointers})
	if p.payloads, p.ends = p.payloads[:0], p.ends[:0]; err != nil {
		m.abdicate("Raft refused a proposal") // later zxids would no longer match their entries
	}
}

// takeRole keeps the engine's role in step with Raft.
func (m *Member) takeRole() {
	next := spell{role: m.wantedRole()}
	if next.role != core.Absent && next.role != core.ReadOnly {
		next.term = m.raft.term
	}
	if next == m.spell || (m.spell == spell{} && next.role == core.Absent) {
		return
	}
	m.spell, m.proposals = next, proposals{}
	m.timers.roleSinceMs = m.now.ElapsedMs
	m.logger.Info("changed role", "role", next.role.String(), "term", m.raft.term, "leader", m.leaderID(),
		"zxid", hex(m.record.CommittedZxid))
	m.engine.SetRole(next.role, int64(m.random.Uint64()), m.now)
	if next.role == core.Leader {
		m.engine.HoldWrites(m.mustHoldWrites())
	}
}

func (m *Member) wantedRole() core.Role {
	// A term's first entry commits all before it. Once that is applied, the tree is the ensemble's.
	current := m.node != nil && m.download == nil && m.raft.lead != raft.None && m.log.termAt(m.log.applied).Term == m.raft.term
	self, listed := m.record.Roster.Find(m.config.ID)
	// A participant that serves tells its operator that another may now be stopped.
	hasVote := slices.Contains(m.disk.saved.config.voters, m.record.RaftID)
	hasData := m.record.HasCommitted || m.record.Base.Zxid > 0 // an emptied member must not say that there are no nodes
	switch {
	case current && m.raft.leading:
		return core.Leader
	case current && listed && (self.Observer || hasVote || m.spell.term != 0) && !m.diskStalled() && m.peerOf(serverID(m.raft.lead)).leadsIn(m.raft.term):
		if self.Observer {
			return core.Observer
		}
		return core.Follower
	case m.spell.role == core.ReadOnly && m.download == nil,
		m.config.ReadOnlyMode && hasData && m.engine.Role() == core.Absent && m.raft.lead == raft.None &&
			m.now.ElapsedMs-m.timers.roleSinceMs >= int64(m.options.Settings.TickMs):
		return core.ReadOnly
	}
	return core.Absent
}

func (m *Member) mustHoldWrites() bool {
	return m.leaving || m.record.Raft.joint() || m.changing
}

// lead does a leader's own work, once Raft is quiet.
func (m *Member) lead() {
	if m.engine.Role() != core.Leader {
		return
	}
	settled := len(m.log.unapplied) == 0 && len(m.proposals.ends) == 0
	switch {
	case uint32(m.record.CommittedZxid) > m.lastPosition:
		m.abdicate("the term has run out of zxids")
	case m.record.Raft.joint() && !m.changing:
		m.engine.ProposeMarker(0, txn.MarkerLeaveJoint)
	case m.leaving && settled && m.node.BasicStatus().LeadTransferee == raft.None:
		if successor := m.successor(); successor != raft.None {
			m.node.TransferLeader(successor)
			m.stirred = true
		}
	}
	m.engine.HoldWrites(m.mustHoldWrites())
}

// successor returns the reachable voter that has most of the log, or None.
func (m *Member) successor() (best uint64) {
	progress := m.node.Status().Progress
	for _, id := range m.record.Raft.Voters {
		if id != m.record.RaftID && m.isReachable(id) && (best == raft.None || progress[id].Match > progress[best].Match) {
			best = id
		}
	}
	return best
}

// abdicate steps down at once. Raft has no call for that, but does it on hearing of a later term.
func (m *Member) abdicate(reason string) {
	m.logger.Warn("giving up the leadership: " + reason)
	self := m.record.RaftID
	m.step(&pb.Message{Type: pb.MsgHeartbeatResp.Enum(), From: &self, To: &self, Term: new(m.raft.term + 1)})
	m.observeRaft()
}
