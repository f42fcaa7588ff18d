package ensemble

import (
	"slices"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
)

// Two ensembles never mix. But members that were started ahead of those with the data, as
// when a standalone server grows, may have founded one. They give it up while it holds no nodes.

var emptyTree = state.New().Tree

// refuses reports whether following other would replace a member's data with another ensemble's.
func (s *status) refuses(other *status) bool {
	foundedOnNothing := other.has(flagEmptyBase) && other.position.Raft
	return s.cluster != other.cluster && (s.has(flagBound) || (!s.has(flagEmptyBase) && foundedOnNothing))
}

func (m *Member) refuses(peer *status) bool {
	return peer.cluster != m.cluster && new(m.status()).refuses(peer)
}

// holdsNodes is false if emptying the directory could cost no more than sessions.
func (m *Member) holdsNodes() bool {
	writesNodes := func(entry *pb.Entry) bool {
		op := txn.PeekHeader(m.log.payloadOf(entry)).Type
		return op != wire.OpError && op != wire.OpCreateSession && op != wire.OpCloseSession
	}
	tree := m.engine.Store().State().Tree // whose digest leaves out /zookeeper
	return m.record.Base.Zxid > 0 || tree.Digest() != emptyTree.Digest() || tree.Len() != emptyTree.Len() ||
		slices.ContainsFunc(m.log.unapplied, writesNodes)
}

// anyHoldsNodes asks that of this member and all that it has heard from, if they pass the test.
func (m *Member) anyHoldsNodes(test func(*status) bool) bool {
	for _, p := range m.peers {
		if p.status.has(flagNodes) && test(&p.status) {
			return true
		}
	}
	return m.holdsNodes() && test(new(m.status()))
}

// willMakeWay reports whether a peer's position is in an ensemble that is to be given up.
func (m *Member) willMakeWay(peer *status) bool {
	return peer.position.Raft && !peer.has(flagNodes) && m.anyHoldsNodes(func(s *status) bool { return s.cluster != peer.cluster })
}

// meetOtherCluster deals with a peer whose cluster is not this member's. Most are just yet to join.
func (m *Member) meetOtherCluster(from roster.ID, p *peer) {
	own, other := m.status(), &p.status
	inOwnEnsemble := func(s *status) bool { return s.position.Raft && (s.cluster == m.cluster || !m.record.Bound) }
	switch mayYield := m.node != nil && m.download == nil && other.has(flagNodes) && !own.has(flagNodes); {
	case mayYield && !own.position.Raft && !other.position.Raft:
		m.raiseFloor(other.position)
	case mayYield && own.position.Raft && !m.anyHoldsNodes(inOwnEnsemble):
		m.logger.Warn("leaving an ensemble that holds no nodes, for a member that has data", "peer", from)
		m.download, m.stirred = &download{done: true}, true
	case own.has(flagNodes) != other.has(flagNodes): // the one without will make way
	case own.refuses(other) && other.refuses(&own) && m.now.ElapsedMs >= p.nextComplainMs:
		const complainGapMs = 60_000
		p.nextComplainMs = m.now.ElapsedMs + complainGapMs
		m.logger.Error("a peer holds another ensemble's data, so the two will not mix; correct the server lines, "+
			"or move away the version-2 folders of the side whose data is not wanted",
			"peer", from, "peerCluster", hex(int64(other.cluster)), "ownCluster", hex(int64(m.cluster)))
	}
}
