package ensemble

import (
	"slices"

	"go.etcd.io/raft/v3"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/replication"
)

// A roleTerm is the engine's role and, if it is in a quorum, the term of that.
type roleTerm struct {
	replication.Role
	term uint64
}

// takeRole keeps the engine's role in step with Raft.
func (m *Member) takeRole() {
	next := roleTerm{Role: m.wantedRole()}
	if next.InQuorum() {
		next.term = m.raft.term
	}
	m.setRole(next)
	m.stats.observe(m.raft, m.role, m.now())
}

func (m *Member) setRole(next roleTerm) {
	if next == m.role {
		return
	}
	m.logger.Info("changed role", "role", next.String(), "keepsClients", m.role.ServesEnsemble() && next.ServesEnsemble(),
		"term", m.raft.term, "leader", m.leaderID(), "zxid", monitor.Hex(m.record.CommittedZxid))
	m.role, m.election.roleSinceMs = next, m.now()
	if m.leadership != nil {
		m.leadership.Resign()
		m.leadership = nil
	}
	if next.Role == replication.Leading {
		m.leadership = m.newLeadership()
	}
	if next.InQuorum() {
		m.pinger.inQuorumMs, m.pinger.nextMs = m.now(), 0
	}
	m.needsPump = true
	m.engine.SetRole(next.Role)
}

func (m *Member) wantedRole() replication.Role {
	// A term's first entry commits all before it. Once that is applied, the tree is the ensemble's.
	current := m.download == nil && m.raft.lead != raft.None && m.log.termAt(m.log.applied).Term == m.raft.term
	self, listed := m.record.Roster.Find(m.config.ID)
	hasClients := m.role.ServesEnsemble()
	// A member that begins to serve tells its operator that another may now be stopped.
	isReady := m.record.CommittedZxid >= m.election.catchUpZxid && (self.Observer || slices.Contains(m.disk.saved.config.voters, m.record.RaftID))
	mayServe := listed && (hasClients || isReady)
	switch follows := current && mayServe && !m.diskStalled() && m.peerOf(serverID(m.raft.lead)).leadsIn(m.raft.term); {
	case current && m.raft.leading:
		return replication.Leading
	case follows && self.Observer:
		return replication.Observing
	case follows:
		return replication.Following
	case m.download != nil: // a snapshot does not say which writes were committed, or which watches to fire
		return replication.NotServing
	case m.wantsReadOnly():
		return replication.ReadOnly
	case hasClients && m.now()-m.pinger.inQuorumMs < m.syncLimitMs() && !m.diskStalled() &&
		(listed || m.completeVersion < m.record.Roster.Version): // a member that is removed may owe the reply to that
		return replication.Looking
	}
	return replication.NotServing
}

func (m *Member) wantsReadOnly() bool {
	hasData := m.record.HasCommitted || m.record.Base.Zxid > 0 // an emptied member must not say that there are no nodes
	return m.role.Role == replication.ReadOnly || (m.config.ReadOnlyMode && hasData && !m.role.InQuorum() &&
		m.raft.lead == raft.None && m.now()-m.election.roleSinceMs >= int64(m.settings.TickMs))
}
