package ensemble

import (
	"cmp"
	"maps"
	"slices"

	"go.etcd.io/raft/v3"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/core/wire"
)

// A position is how far a history goes. ZooKeeper's elections and Raft's both
// prefer the greater, and unlike an index it means the same in every lineage.
type position struct {
	Epoch uint64 `json:"epoch"`
	Zxid  int64  `json:"zxid"`
	// Raft is true of a history that some leader here has added to.
	Raft bool `json:"raft"`
}

func (p position) before(other position) bool {
	return cmp.Or(cmp.Compare(p.Epoch, other.Epoch), cmp.Compare(p.Zxid, other.Zxid)) < 0
}

func furthest(a, b position) position {
	if a.before(b) {
		a, b = b, a
	}
	a.Raft = a.Raft || b.Raft
	return a
}

// A status is what a member says of itself, at the head of every message.
type status struct {
	term, lead       uint64
	cluster, lineage uint64
	fileShape        uint64
	flags            int32
	position         position // or its floor, if that is further
}

const (
	flagOriented int32 = 1 << iota
	flagBound
	flagServing
	flagEmptyBase // its lineage began with nothing
	flagNodes     // see holdsNodes
)

func (s *status) has(flag int32) bool { return s.flags&flag != 0 }

func (s *status) append(dst []byte) []byte {
	for _, v := range [...]uint64{s.term, s.lead, s.cluster, s.lineage, s.fileShape, s.position.Epoch, uint64(s.position.Zxid)} {
		dst = wire.AppendInt64(dst, int64(v))
	}
	return wire.AppendInt32(wire.AppendBool(dst, s.position.Raft), s.flags)
}

func decodeStatus(d *wire.Decoder) (s status) {
	for _, v := range [...]*uint64{&s.term, &s.lead, &s.cluster, &s.lineage, &s.fileShape, &s.position.Epoch} {
		*v = uint64(d.Int64())
	}
	s.position.Zxid, s.position.Raft, s.flags = d.Int64(), d.Bool(), d.Int32()
	return s
}

func (m *Member) position() position {
	last := m.log.last()
	return position{Epoch: m.record.lastEpoch(), Zxid: m.log.zxidAt(last), Raft: last > 0}
}

func (m *Member) status() status {
	s := status{
		term: max(m.raft.term, m.record.Term), lead: m.raft.lead, cluster: m.cluster, lineage: m.record.Lineage,
		fileShape: m.fileShape, position: furthest(m.position(), m.record.Floor),
	}
	for i, set := range [...]bool{m.node != nil, m.record.Bound, m.spell.term != 0, m.record.Base.Zxid == 0, m.holdsNodes()} {
		if set {
			s.flags |= 1 << i
		}
	}
	return s
}

// announceChanges tells all peers at once of any change but the log's growth.
func (m *Member) announceChanges() {
	now := m.status()
	if now.position = (position{}); now != m.announced {
		m.announced = now
		m.announce()
	}
}

func (m *Member) announce() {
	for _, id := range slices.Sorted(maps.Keys(m.peers)) {
		m.send(id, kindStatus, nil)
	}
}

// A peer is another server, member or not, that has been in touch.
type peer struct {
	up, heard      bool
	status         status
	nextComplainMs int64
}

// peerOf gives the zero peer for one that has not been in touch.
func (m *Member) peerOf(id roster.ID) *peer { return cmp.Or(m.peers[id], &peer{}) }

func (m *Member) meet(id roster.ID) *peer {
	if m.peers[id] == nil {
		m.peers[id] = &peer{}
	}
	m.peers[id].up = true
	return m.peers[id]
}

// leadsIn reports whether the peer's engine takes forwarded requests in that term.
func (p *peer) leadsIn(term uint64) bool {
	return p.status.term == term && p.status.has(flagServing)
}

// LinkUp tells the member that it can reach a server.
func (m *Member) LinkUp(id roster.ID, now core.Time) {
	if m.setClock(now); m.usable() && id != m.config.ID {
		m.meet(id)
		m.send(id, kindStatus, nil)
	}
}

// LinkDown tells the member that a link to a server has broken, so messages may have been lost.
func (m *Member) LinkDown(id roster.ID, now core.Time) {
	m.setClock(now)
	if m.peerOf(id).up = false; m.node == nil || !m.usable() {
		return
	}
	m.pump()
	m.node.ReportUnreachable(raftID(id))
	reachable := func(id roster.ID) bool { return id == m.config.ID || m.peerOf(id).up }
	if voters := m.record.Roster; m.raft.leading && voters.Votes(id) && voters.CountVoters(reachable) < voters.Quorum() {
		m.abdicate("too few members can be reached")
	} else if m.raft.lead == raftID(id) {
		m.forgetLeader()
	}
}

// forgetLeader starts an election without waiting out the leader's silence. If the others still hear it, they ignore that.
func (m *Member) forgetLeader() {
	_ = m.node.ForgetLeader() // cannot fail
	m.stirred = true
	m.pump()
	m.campaignIfDue()
}

func (m *Member) hear(from roster.ID, s *status) {
	p := m.meet(from)
	m.stirred = m.stirred || p.status.flags != s.flags || p.status.term != s.term
	if p.status, p.heard = *s, true; s.cluster != m.cluster {
		m.meetOtherCluster(from, p)
	}
	if m.node == nil {
		m.orient()
	} else if m.raft.lead == raftID(from) && s.term >= m.raft.term && s.lead != m.raft.lead && m.raft.lead != raft.None {
		m.forgetLeader() // it has stepped down
	}
}
