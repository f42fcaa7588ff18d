package ensemble

import (
	"math"
	"path/filepath"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/paddock-zk/paddock/core/roster"
)

// A member without a record may be new, or may have lost votes and entries that
// others count on. So before it takes any part it asks enough of the others that
// one of them is in every majority it could have been in. It then acts as if it
// had voted in their highest term and held their longest log: its floor.

const (
	// foundingPatienceMs is how long a majority of empty members waits for the rest, who may have data.
	foundingPatienceMs = 3000
	// initializeName, in dataDir, is how an operator vouches that a member has no past. ZooKeeper's has that name too.
	initializeName = "initialize"
)

// A survey sums up what the voters that have been heard from, and this member, hold.
type survey struct {
	term  uint64
	floor position
	// heard and witnesses count the other voters. A witness has not lost its past.
	others, heard, witnesses int
	// leaderHeard is true if the highest term has a leader, whose log is in the floor.
	leaderHeard bool
}

func (m *Member) survey() survey {
	s := survey{term: m.record.Term, floor: m.position()}
	for _, id := range m.config.Roster.Voters() {
		if id == m.config.ID {
			continue
		}
		p := m.peerOf(id)
		if s.others++; !p.heard || (m.refuses(&p.status) && p.status.has(flagNodes)) {
			continue
		}
		if s.heard, s.term = s.heard+1, max(s.term, p.status.term); m.willMakeWay(&p.status) {
			continue
		}
		if p.status.has(flagOriented) || p.status.position.Epoch > 0 {
			s.witnesses++
		}
		s.floor = furthest(s.floor, p.status.position)
	}
	for id, p := range m.peers {
		if p.status.lead == raftID(id) && p.leadsIn(s.term) && !m.refuses(&p.status) && !m.willMakeWay(&p.status) {
			s.floor, s.leaderHeard = furthest(s.floor, p.status.position), true
		}
	}
	return s
}

// suffices reports whether the survey has found all that can have been committed.
func (m *Member) suffices(s survey) bool {
	voters := m.config.Roster
	self := voters.CountVoters(func(id roster.ID) bool { return id == m.config.ID })
	meetsEveryQuorum := s.witnesses > len(voters.Voters())-voters.Quorum()
	switch {
	case s.heard == s.others:
		return true
	case s.floor.Raft:
		// A leader that is out of reach may yet commit on the strength of what an emptied member once acknowledged.
		return meetsEveryQuorum && (s.leaderHeard || m.record.Base.Zxid > 0)
	case s.floor.Epoch > 0: // ZooKeeper's ensemble: a majority of its members has all that it committed
		return meetsEveryQuorum || (m.record.Base.Epoch > 0 && s.witnesses+self >= voters.Quorum())
	}
	// A standalone server's data is all in one place.
	waited := m.startedMs >= 0 && m.now.ElapsedMs-m.startedMs >= foundingPatienceMs
	return s.heard+self >= voters.Quorum() && (s.floor.Zxid > 0 || waited)
}

func (m *Member) orient() {
	if m.download != nil {
		return
	}
	s, marker := m.survey(), filepath.Join(m.options.Settings.DataDir, initializeName)
	_, err := m.dir.Fs.Stat(marker)
	vouched := err == nil
	if !m.suffices(s) && !vouched {
		return
	}
	m.record.Term, m.record.Vote, m.record.Floor = s.term, raftID(m.config.ID), s.floor
	if m.save(); vouched {
		m.queue(func() error { return m.dir.RemoveDurably(marker) })
	}
	m.startRaft()
	m.timers.nextCampaignMs = m.now.ElapsedMs + m.campaignDelayMs()
}

func (m *Member) raiseFloor(to position) {
	if floor := furthest(m.record.Floor, to); floor != m.record.Floor {
		m.record.Floor = floor
		m.save()
	}
}

func (m *Member) mayLead() bool { return !m.leaving && !m.position().before(m.record.Floor) }

// admitCandidate holds a candidate to this member's floor as well as its log,
// and decides for Raft between lineages, whose indexes it cannot compare.
func (m *Member) admitCandidate(request *pb.Message, candidate *status) bool {
	if m.pump(); candidate.position.before(furthest(m.position(), m.record.Floor)) {
		return false
	}
	if candidate.lineage != m.record.Lineage {
		request.LogTerm = new(uint64(math.MaxUint64))
	}
	return true
}
