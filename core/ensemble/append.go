package ensemble

import (
	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"

	"github.com/paddock-zk/paddock/core/roster"
)

const (
	// maxProbeBytes lets a new leader's first entry go with its first probe, which saves a round trip.
	maxProbeBytes = 128
	// appendPartBytes keeps a follower on a slow link from taking one long message for silence.
	appendPartBytes = 64 << 10
	// entryOverhead is a little more than an entry's encoding adds to its data.
	entryOverhead = 32
)

// progressOf returns what Raft knows of another member's log, which is only current on a leader.
func (m *Member) progressOf(member roster.ID) (progress tracker.Progress, found bool) {
	m.node.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) {
		if id == m.peerOf(member).status.raftID {
			progress, found = p, true
		}
	})
	return progress, found
}

// sendAppend sends Raft's append as several short ones, which mean the same.
func (m *Member) sendAppend(message *pb.Message) {
	to, rest := serverID(message.GetTo()), message.Entries
	// Until a follower accepts an append, Raft repeats it at each heartbeat. Without its entries it asks the same question.
	if progress, _ := m.progressOf(to); progress.State == tracker.StateProbe && countWithin(rest, maxProbeBytes) < len(rest) {
		rest = nil
	}
	for {
		count := min(max(countWithin(rest, appendPartBytes), 1), len(rest))
		message.Entries, rest = rest[:count], rest[count:]
		m.buffer = appendRaftMessage(m.beginMessage(kindRaft), message)
		m.transmit(to)
		if len(rest) == 0 {
			return
		}
		last := message.Entries[count-1]
		message.Index, message.LogTerm = last.Index, last.Term
	}
}

// countWithin returns how many of the first entries fit in limit bytes.
func countWithin(entries []*pb.Entry, limit int) int {
	for i, entry := range entries {
		limit -= len(entry.Data) + entryOverhead
		if limit < 0 {
			return i
		}
	}
	return len(entries)
}

// An acknowledgement says how far this member's log is a leader's.
type acknowledgement struct{ leader, term, index uint64 }

// noteAcknowledgement reports whether a response to an append is worth sending. Each commit makes the leader send
// an empty append, whose response repeats the last. Raft copes with lost messages, so a repeat goes only once in each of its ticks.
func (m *Member) noteAcknowledgement(response *pb.Message) (isNew bool) {
	if response.GetReject() {
		m.acknowledged = acknowledgement{}
		return true
	}
	next := acknowledgement{response.GetTo(), response.GetTerm(), response.GetIndex()}
	isNew, m.acknowledged = next != m.acknowledged, next
	return isNew
}
