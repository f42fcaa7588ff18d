package ensemble

import (
	"fmt"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
)

// maxUnsavedBytes bounds how much of the log a start must take for uncommitted.
const maxUnsavedBytes = 64 << 20

// pump does all that Raft and the engine have for one another.
func (m *Member) pump() {
	for m.running() && (m.needsPump || m.canPropose()) {
		m.needsPump = false
		m.observeRaft()
		m.completeReconfig()
		m.takeRole()
		m.forward()
		if m.leadership != nil {
			m.leadership.serveBacklog()
			m.propose()
		}
		if m.node.HasReady() {
			m.needsPump = true
			m.route(m.node.Ready().Messages)
		} else if m.leadership != nil {
			m.lead()
		}
	}
	if m.running() {
		m.saveForSnapshot()
		m.continueHandOver()
		m.announceChanges()
	}
}

func (m *Member) observeRaft() {
	status := m.node.BasicStatus()
	view := raftState{term: status.GetTerm(), lead: status.Lead, leading: status.RaftState == raft.StateLeader}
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
		if message.GetTo() == raft.LocalApplyThread && m.running() {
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
	bytes := 0
	err := m.engine.Commit(payloads, func(t *txn.Txn, payload []byte) {
		bytes += len(payload)
		m.log.markApplied()
		m.stats.countCommit(t, m.engine.Clock.Now().WallMs)
		if t.ChangesMembership() {
			m.applyConfChange(t)
		} else if t.Type == wire.OpCreateSession || t.IsMarker() {
			m.resolveBy(t)
		}
	})
	if err != nil {
		m.engine.Fail(fmt.Errorf("this member's tree differs from its leader's: %w: "+
			"move its version-2 folders away and start it again, to refill it from the others", err))
	}
	if !m.running() {
		return
	}
	if m.leadership != nil {
		m.leadership.Retire(m.db.State.LastZxid, bytes)
	}
	m.disk.unsavedBytes += bytes
	if !m.record.HasCommitted || m.disk.unsavedBytes > maxUnsavedBytes {
		m.record.HasCommitted = true
		m.save()
	}
	m.respond(request.Responses)
}

// canPropose waits for the disk, so that what arrives during one sync makes one message and one more sync.
func (m *Member) canPropose() bool {
	l := m.leadership
	if l == nil || len(l.proposalEnds) == 0 || m.db.Store.Writing() {
		return false
	}
	return l.paused() || l.Full() || !l.delay.holds() // in the first two cases nothing more can join the batch
}

func (m *Member) propose() {
	if !m.canPropose() {
		return
	}
	l := m.leadership
	entries, pointers, start := make([]pb.Entry, len(l.proposalEnds)), make([]*pb.Entry, len(l.proposalEnds)), 0
	for i, end := range l.proposalEnds {
		fillEntry(&entries[i], l.proposals[start:end]) // Raft copies it
		m.stats.ProposalSizes.Add(int64(end - start))
		pointers[i], start = &entries[i], end
	}
	err := m.node.Step(&pb.Message{Type: pb.MsgProp.Enum(), From: new(m.record.RaftID), Entries: pointers})
	l.proposals, l.proposalEnds = l.proposals[:0], l.proposalEnds[:0]
	l.delay.proposed()
	if err != nil {
		m.stepDown("Raft refused a proposal") // later zxids would no longer match their entries
	}
}
