package ensemble

import (
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/core/wire"
)

// A member that has not joined an ensemble has no voters in its Raft configuration, so it cannot campaign.
// It waits for a leader to add it. A new ensemble begins when the member with the latest data names the first voters,
// and wins an election among them. It may do that only when no write can be left behind:
//
//   - every participant is in touch, none has joined an ensemble, and all see the same directories; or
//   - a majority of the participants has a ZooKeeper ensemble's data, which holds all that it committed; or
//   - an operator has created the initialize file.

// unknownMembersWaitMs lets members call that a reconfig has added, and that the config file does not list.
const unknownMembersWaitMs = 1500

// bootstrap keeps the first voters up to date, until the member leads or follows.
func (m *Member) bootstrap() {
	present := m.unjoinedParticipants()
	hash := hashOfRaftIDs(present)
	voters, reason := m.firstVoters(present, hash)
	m.bootstrapHash, m.election.waitReason = hash, reason
	if slices.Equal(voters, m.record.Raft.Voters) {
		return
	}
	// A lineage has one first configuration.
	m.record.Lineage, m.record.Raft = m.random.Uint64(), raftConfig{Voters: voters}
	m.startRaft()
	m.election.nextCampaignMs = m.now() + m.campaignDelayMs()
}

// unjoinedParticipants returns those of the config file that are in touch and in no ensemble, this member included.
func (m *Member) unjoinedParticipants() (present []status) {
	for _, id := range m.config.Roster.Voters() {
		if id == m.config.ID {
			present = append(present, m.status())
		} else if p := m.peerOf(id); p.connected() && !p.status.has(flagJoined) {
			present = append(present, p.status)
		}
	}
	return present
}

// hashOfRaftIDs fingerprints a set of directories. A member that announces it no longer counts the vote of any earlier one.
func hashOfRaftIDs(present []status) uint64 {
	hash := fnv.New64a()
	for _, s := range present {
		_, _ = hash.Write(wire.AppendInt64(nil, int64(s.raftID))) // never fails
	}
	return hash.Sum64()
}

// firstVoters returns the configuration with which this member may begin an ensemble, or else why it waits.
func (m *Member) firstVoters(present []status, hash uint64) (voters []uint64, reason string) {
	file, own := m.config.Roster, m.position()
	if !file.Votes(m.config.ID) {
		return nil, "an observer needs a leader: start the participants"
	}
	forced := slices.ContainsFunc(present, func(s status) bool { return s.has(flagInitialize) })
	if later, found := m.peerWithLaterData(forced); found && m.isObserver(later) {
		return nil, fmt.Sprintf("the observer server.%d has later data than this one: start the other members, or stop all and copy its "+
			"directory to a participant, or create the file %s to go on without that data", later, m.dir.InitializePath())
	} else if found {
		return nil, fmt.Sprintf("server.%d has later data than this one, and its ensemble has no leader: start the other members, and read their logs", later)
	}
	differs := func(s status) bool { return s.raftID != m.record.RaftID && s.bootstrapHash != hash }
	fromZooKeeper := filter(present, func(s status) bool { return s.position.Epoch > 0 })
	switch everyone := len(present) == len(file.Voters()) && !slices.ContainsFunc(present, differs); {
	case forced && len(present) >= file.Quorum():
	case everyone && own.isEmpty() && m.settings.ReconfigEnabled && m.now()-m.ticker.startedMs < unknownMembersWaitMs:
		return nil, ""
	case everyone && (!own.isEmpty() || m.settings.CreateDatabase):
	case len(fromZooKeeper) >= file.Quorum():
		present = fromZooKeeper
	case everyone:
		return nil, "no member has data, and db.autocreate is false: check that the right volumes are mounted, " +
			"or create the file " + m.dir.InitializePath() + " to begin with an empty tree"
	case len(present) == len(file.Voters()):
		return nil, "the participants do not all see one another: give them the same server lines, and check their links"
	default:
		return nil, fmt.Sprintf("the servers %v may hold data, and do not answer: start them, or, if they hold none or are gone for good, "+
			"create the file %s", m.absentFrom(present), m.dir.InitializePath())
	}
	for _, id := range file.Voters() {
		voters = append(voters, placeholderID(id))
	}
	for _, s := range present {
		voters[slices.Index(voters, placeholderID(serverID(s.raftID)))] = s.raftID
	}
	return voters, ""
}

// peerWithLaterData remembers an ensemble's member after its link has broken, unless the operator has said to go on.
func (m *Member) peerWithLaterData(forced bool) (roster.ID, bool) {
	own := m.position()
	for _, id := range m.peerIDs() {
		p := m.peers[id]
		counts := p.connected() || p.status.has(flagCommitted)
		if forced {
			counts = p.connected() && !m.isObserver(id)
		}
		// An observer cannot lead, and what it has beyond a majority was never committed.
		mayLead := m.config.Roster.Votes(id) || p.status.has(flagJoined)
		if counts && own.before(p.status.position) && (mayLead || own.isEmpty()) {
			return id, true
		}
	}
	return 0, false
}

func (m *Member) isObserver(id roster.ID) bool {
	s, _ := m.config.Roster.Find(id)
	return s.Observer
}

// isMember is false for a directory that is in no ensemble, or that its ensemble knows by another Raft id.
func (m *Member) isMember() bool { return m.record.Joined && m.record.Raft.contains(m.record.RaftID) }

func (m *Member) absentFrom(present []status) []roster.ID {
	return filter(m.config.Roster.Voters(), func(id roster.ID) bool {
		return !slices.ContainsFunc(present, func(s status) bool { return serverID(s.raftID) == id })
	})
}

// takeInitializeFile deletes the file, so that it cannot speak for a later directory. It has no effect on a member.
func (m *Member) takeInitializeFile() (counts bool, err error) {
	found, err := m.dir.RemoveInitializeFile()
	if found && m.isMember() {
		m.logger.Warn("deleted the initialize file, which has no effect on a member that has data")
	}
	return found && !m.isMember(), err
}

// pollInitializeFile lets an operator create the file without a restart.
func (m *Member) pollInitializeFile() {
	counts, err := m.takeInitializeFile()
	if err != nil {
		m.engine.Fail(err)
	}
	m.initialize = (m.initialize || counts) && !m.isMember()
}
