package ensemble

import (
	"cmp"
	"maps"
	"slices"

	"go.etcd.io/raft/v3"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/roster"
)

// A peer is another server, member or not, that has been in touch.
type peer struct {
	up bool
	// status is the last that it sent. heard is true if that came over the present link.
	status status
	heard  bool
	// silentMs is the time since its last message, without the times when this process stood still.
	silentMs     int64
	nextReportMs int64
	// parts is the start of the long message with that id.
	parts   []byte
	partsID int64
}

func (p *peer) connected() bool { return p.up && p.heard }

// leadsIn reports whether the peer's engine takes forwarded requests in that term.
func (p *peer) leadsIn(term uint64) bool { return p.status.term == term && p.status.has(flagServing) }

// peerOf gives the zero peer for one that has not been in touch.
func (m *Member) peerOf(id roster.ID) *peer { return cmp.Or(m.peers[id], &peer{}) }

func (m *Member) peerIDs() []roster.ID { return slices.Sorted(maps.Keys(m.peers)) }

func (m *Member) connectedPeers() (peers []*peer) {
	for _, id := range m.peerIDs() {
		if p := m.peers[id]; p.connected() {
			peers = append(peers, p)
		}
	}
	return peers
}

// isReachable reports whether a Raft id is this member's, or that of a peer with a link.
func (m *Member) isReachable(raftID uint64) bool {
	p := m.peerOf(serverID(raftID))
	return raftID == m.record.RaftID || (p.up && p.status.raftID == raftID)
}

func (m *Member) addPeer(id roster.ID) *peer {
	if m.peers[id] == nil {
		m.peers[id] = &peer{}
	}
	m.peers[id].up = true
	return m.peers[id]
}

// LinkUp tells the member that it can reach a server.
func (m *Member) LinkUp(id roster.ID, now core.Time) {
	m.engine.Clock.Set(now)
	if m.running() && id != m.config.ID {
		m.addPeer(id)
		m.send(id, kindStatus, nil)
		m.pinger.nextMs = 0
	}
}

// LinkDown tells the member that a link to a server has broken, so messages may have been lost.
func (m *Member) LinkDown(id roster.ID, now core.Time) {
	m.engine.Clock.Set(now)
	p := m.peerOf(id)
	p.up, p.heard, p.parts = false, false, nil
	if !m.running() {
		return
	}
	m.pump()
	m.node.ReportUnreachable(p.status.raftID)
	switch {
	case m.raft.leading && m.record.Roster.Votes(id) && !m.record.Raft.hasQuorum(m.isReachable):
		m.stepDown("too few members can be reached")
	case m.isLeader(id):
		m.forgetLeader()
	}
}

func (m *Member) isLeader(id roster.ID) bool {
	return m.raft.lead != raft.None && serverID(m.raft.lead) == id
}

func (m *Member) takeStatus(from roster.ID, s *status) {
	p := m.addPeer(from)
	was := p.status
	m.stats.countSync(from, &was, s)
	m.needsPump = m.needsPump || !p.heard || was.flags != s.flags || was.term != s.term || was.stableVersion != s.stableVersion
	m.election.noteGap(from, s.term, p.silentMs, m.leaderTimeoutMs())
	p.status, p.heard, p.silentMs = *s, true, 0
	if s.cluster != m.cluster {
		m.reportOtherCluster(from, p)
	}
	steppedDown := s.term >= m.raft.term && s.lead != m.raft.lead
	if m.isLeader(from) && (steppedDown || s.raftID != m.raft.lead) {
		m.forgetLeader()
	}
}
