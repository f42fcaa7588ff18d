package ensemble

import (
	"errors"
	"fmt"
	"slices"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"

	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
)

// Every directory enters as a learner. Every change of the voters goes through Raft's joint consensus:
// a reconfig or a promotion enters it, and the leader's next entry leaves it. One change is under way at a time.

// applyConfChange follows the engine's applying of an entry that changes the membership.
func (m *Member) applyConfChange(t *txn.Txn) {
	if err := m.changeConfig(t); err != nil {
		m.engine.Fail(fmt.Errorf("internal error, please report it: the change of membership at zxid %#x: %w", t.Zxid, err))
		return
	}
	if m.leadership != nil {
		m.leadership.changing = false
	}
	m.save()
	m.findPeers()
}

func (m *Member) changeConfig(t *txn.Txn) error {
	r, id := &m.record, uint64(t.Session)
	apply := func(transition pb.ConfChangeTransition, changes ...*pb.ConfChangeSingle) {
		r.Raft = raftConfigOf(m.node.ApplyConfChange(&pb.ConfChangeV2{Transition: &transition, Changes: changes}))
	}
	const simple, joint = pb.ConfChangeTransitionAuto, pb.ConfChangeTransitionJointExplicit
	switch leaves := t.Type != wire.OpReconfig && t.Cxid == txn.MarkerLeaveJoint; {
	case leaves != r.Raft.joint():
		return errors.New("it is out of turn")
	case leaves:
		apply(simple)
		r.Outgoing = roster.Roster{}
	case t.Type == wire.OpReconfig:
		next, err := roster.Parse(string(t.Changes[0].Data))
		if err != nil {
			return err
		}
		apply(joint, r.Raft.changesFor(next)...)
		r.Roster, r.Outgoing = next, r.Roster
		m.logger.Info("the membership has changed", "servers", next.String())
	case t.Cxid == txn.MarkerAddLearner && r.Raft.contains(id):
	case t.Cxid == txn.MarkerAddLearner && t.Session > 0:
		if earlier := findServer(r.Raft.Learners, serverID(id)); earlier != raft.None {
			apply(simple, singleChange(pb.ConfChangeRemoveNode, earlier))
		}
		apply(simple, singleChange(pb.ConfChangeAddLearnerNode, id))
	case t.Cxid == txn.MarkerPromoteLearner && slices.Contains(r.Raft.Learners, id) && r.Roster.Votes(serverID(id)):
		apply(joint, singleChange(pb.ConfChangeAddNode, id), singleChange(pb.ConfChangeRemoveNode, findServer(r.Raft.Voters, serverID(id))))
		r.Outgoing = r.Roster
		m.logger.Info("a member's new data directory has caught up, and takes over its vote", "member", serverID(id))
	default:
		return errors.New("it does not fit the membership")
	}
	return nil
}

// admitPeers makes a leader propose the next step for one peer whose directory is new to the ensemble.
func (m *Member) admitPeers() {
	config, own := &m.record.Raft, m.status()
	for _, p := range m.connectedPeers() {
		switch id := p.status.raftID; {
		case p.status.refuses(&own):
		case !config.contains(id):
			m.logger.Info("adding a member's data directory as a learner", "member", serverID(id))
			m.leadership.Marker(int64(id), txn.MarkerAddLearner)
			return
		case slices.Contains(config.Learners, id) && m.record.Roster.Votes(serverID(id)) && m.hasCaughtUp(serverID(id)):
			m.leadership.Marker(int64(id), txn.MarkerPromoteLearner)
			return
		}
	}
}

// hasCaughtUp reports whether a server has the entries of this term coming in, and needs no snapshot.
func (m *Member) hasCaughtUp(server roster.ID) bool {
	progress, _ := m.progressOf(server)
	return progress.State == tracker.StateReplicate && progress.Match >= m.log.termAt(m.log.applied).Index
}

// learnCommit is for a member without a leader, whose log has a change of membership that a peer knows to be
// committed. Until it has applied that, it asks the outgoing voters for their votes, and they may be gone.
func (m *Member) learnCommit() (learnt bool) {
	for _, p := range m.connectedPeers() {
		index, known := m.record.indexOf(p.status.committedZxid)
		if p.status.lineage != m.record.Lineage || !known || index <= m.log.applied || index > m.log.last() {
			continue
		}
		if slices.ContainsFunc(m.log.unapplied[:index-m.log.applied], isConfChange) {
			m.log.commit = index
			m.startRaft()
			return true
		}
	}
	return false
}

// completeReconfig waits until a majority of the new voters has saved the end of the change. They then need no old member to elect a leader.
func (m *Member) completeReconfig() {
	next := &m.record.Roster
	if m.completeVersion >= next.Version {
		return
	}
	hasSaved := func(id roster.ID) bool {
		if id == m.config.ID {
			return m.disk.saved.config.version >= next.Version
		}
		peer := &m.peerOf(id).status
		return peer.lineage == m.record.Lineage && peer.stableVersion >= next.Version
	}
	if next.CountVoters(hasSaved) >= next.Quorum() {
		m.completeVersion = next.Version
		m.engine.ReconfigComplete(next.Version)
	}
}
