package ensemble

import (
	"slices"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/store"
)

const (
	// lostQuorumWaitMs gives members that this one does not know of the time to call it.
	lostQuorumWaitMs = 3000
	// lostTerms is more than the lost directories can have been ahead. No zxid that a client has seen may be used again.
	lostTerms = 1000
)

// quorumIsLost reports whether so many voters have come back with other directories that no leader can be elected again.
// Absent voters count as lost only on an operator's word.
func (m *Member) quorumIsLost(absentAreLost bool) bool {
	everyVoterAnswers := true
	remains := func(id uint64) bool {
		if serverID(id) == m.config.ID {
			return id == m.record.RaftID
		}
		p := m.peerOf(serverID(id))
		everyVoterAnswers = everyVoterAnswers && p.connected()
		return p.connected() && p.status.raftID == id
	}
	return !m.record.Raft.hasQuorum(remains) && (everyVoterAnswers || absentAreLost)
}

// recoverIfQuorumIsLost makes the member with the latest log leave an ensemble that has lost most of its disks.
// It keeps its data, and a new ensemble then begins from that.
func (m *Member) recoverIfQuorumIsLost() {
	peers := m.connectedPeers()
	forced := m.initialize || slices.ContainsFunc(peers, func(p *peer) bool { return p.status.has(flagInitialize) })
	isAhead := func(p *peer) bool { return p.status.has(flagJoined) && m.position().before(p.status.position) }
	hasOtherLines := func(p *peer) bool {
		return !p.status.has(flagJoined) && p.status.fileHash != hashOfServers(m.record.Roster)
	}
	switch {
	case !m.quorumIsLost(forced) || slices.ContainsFunc(peers, isAhead):
		m.election.waitReason = m.describeMissingQuorum()
		m.election.quorumPossibleMs = m.now()
	case !forced && m.mayHaveMissedChange() && (m.settings.ReconfigEnabled || slices.ContainsFunc(peers, hasOtherLines)):
		// The lost directories may have held a change of membership, to servers that this member has never heard of.
		m.election.waitReason = "most participants have lost their data: if no other server has been a member lately, " +
			"create a file named initialize in the dataDir of one of those, to go on from the data that is left"
		m.election.quorumPossibleMs = m.now()
	case m.now()-m.election.quorumPossibleMs >= lostQuorumWaitMs && m.db.Store.Idle():
		m.logger.Warn("most participants have lost their data, so the ensemble begins again from the data that is left; "+
			"any write that only the lost directories held is gone", "zxid", monitor.Hex(m.position().Zxid))
		m.reload(func() error { return writeRecord(m.dir, m.recordForRecovery().encode()) })
	}
}

// mayHaveMissedChange is false if no change of membership could have been committed without this member.
func (m *Member) mayHaveMissedChange() bool {
	isOther := func(id uint64) bool { return id != m.record.RaftID }
	return m.record.Raft.joint() || m.record.Raft.hasQuorum(isOther) || slices.ContainsFunc(m.log.unapplied, isConfChange)
}

// recordForRecovery takes the whole log for committed. Its Rewind expires the sessions that have seen more.
func (m *Member) recordForRecovery() *record {
	last := m.position()
	next := m.firstRecord(last.Zxid, last.Epoch, min(m.record.Term+lostTerms, maxTerm-1))
	next.Rewinds = append(slices.Clone(m.record.Rewinds), store.Rewind{Kept: last.Zxid, Resumed: int64(next.Term+1) << 32})
	return &next
}

func (m *Member) describeMissingQuorum() string {
	isNew := func(p *peer) bool {
		return !m.record.Raft.contains(p.status.raftID) && m.record.Roster.Votes(serverID(p.status.raftID))
	}
	if slices.ContainsFunc(m.connectedPeers(), isNew) {
		return "a member with a new data directory cannot vote until a leader has refilled it: start the other members, " +
			"or, if they are gone for good, create a file named initialize in its dataDir"
	}
	return "no leader can be elected: start a majority of the participants, and check their links"
}

// renewRaftID is for a directory that lacks entries which it has acknowledged, as a backup that was put back does.
// It may have forgotten votes too, so it must not be taken for its earlier self.
func (m *Member) renewRaftID() {
	m.logger.Warn("this member's directory is older than the leader remembers it, so it joins as a new one")
	m.setRole(roleTerm{})
	m.lostEntries = false
	m.record.RaftID = m.newRaftID()
	if err := writeRecord(m.dir, m.record.encode()); err != nil {
		m.engine.Fail(err)
		return
	}
	m.startRaft()
}
