package ensemble

import (
	"math"
	"slices"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/paddock-zk/paddock/core/roster"
)

// Raft trusts each id to remember its votes and its log for ever. So a Raft id names a data directory, and
// not a server: its low half is the server's id plus one, and its high half is random.

func (m *Member) newRaftID() uint64 {
	return (1+m.random.Uint64()%math.MaxInt32)<<32 | placeholderID(m.config.ID)
}

// placeholderID stands for a server that has not been seen yet. It is also the Raft id of a directory from 0.1.0,
// so a reconfig in such a log, which names no Raft ids, gives the configuration that it gave then.
func placeholderID(server roster.ID) uint64 { return uint64(server) + 1 }

func serverID(raftID uint64) roster.ID { return roster.ID(uint32(raftID) - 1) }

// findServer returns the one of ids that belongs to server, or raft.None.
func findServer(ids []uint64, server roster.ID) uint64 {
	if i := slices.IndexFunc(ids, func(id uint64) bool { return serverID(id) == server }); i >= 0 {
		return ids[i]
	}
	return raft.None
}

// A raftConfig is Raft's configuration. No list has two ids of one server.
type raftConfig struct {
	Voters []uint64 `json:"voters,omitempty"`
	// Learners are the observers, the directories that are to replace a voter, and servers that await a reconfig.
	Learners []uint64 `json:"learners,omitempty"`
	// VotersOutgoing are the earlier voters, while a change needs a majority of both. LearnersNext are those of them that stay.
	VotersOutgoing []uint64 `json:"votersOutgoing,omitempty"`
	LearnersNext   []uint64 `json:"learnersNext,omitempty"`
}

func raftConfigOf(state *pb.ConfState) raftConfig {
	return raftConfig{Voters: state.Voters, Learners: state.Learners, VotersOutgoing: state.VotersOutgoing, LearnersNext: state.LearnersNext}
}

func (c *raftConfig) confState() *pb.ConfState {
	return &pb.ConfState{Voters: c.Voters, Learners: c.Learners, VotersOutgoing: c.VotersOutgoing, LearnersNext: c.LearnersNext, AutoLeave: new(false)}
}

func (c *raftConfig) joint() bool { return len(c.VotersOutgoing) > 0 }

func (c *raftConfig) contains(id uint64) bool {
	return slices.Contains(c.Voters, id) || slices.Contains(c.Learners, id) || slices.Contains(c.VotersOutgoing, id)
}

// hasQuorum reports whether the voters that pass the test are a majority, of the outgoing ones too.
func (c *raftConfig) hasQuorum(test func(id uint64) bool) bool {
	isMajority := func(voters []uint64) bool { return len(filter(voters, test)) > len(voters)/2 }
	return isMajority(c.Voters) && (!c.joint() || isMajority(c.VotersOutgoing))
}

// idFor returns the Raft id that a server takes in a new membership.
func (c *raftConfig) idFor(s roster.Server) uint64 {
	voter, learner := findServer(c.Voters, s.ID), findServer(c.Learners, s.ID)
	switch {
	case learner != raft.None && (s.Observer || voter == raft.None):
		return learner
	case voter != raft.None:
		return voter
	}
	return placeholderID(s.ID)
}

// changesFor returns the changes that lead to a new membership.
func (c *raftConfig) changesFor(next roster.Roster) (changes []*pb.ConfChangeSingle) {
	var kept []uint64
	for _, s := range next.Servers {
		id := c.idFor(s)
		if !s.Observer {
			changes = append(changes, singleChange(pb.ConfChangeAddNode, id))
		} else {
			changes = append(changes, singleChange(pb.ConfChangeAddLearnerNode, id))
		}
		kept = append(kept, id, findServer(c.Learners, s.ID))
	}
	for _, id := range slices.Concat(c.Voters, c.Learners) {
		if !slices.Contains(kept, id) {
			changes = append(changes, singleChange(pb.ConfChangeRemoveNode, id))
		}
	}
	return changes
}

func singleChange(kind pb.ConfChangeType, id uint64) *pb.ConfChangeSingle {
	return &pb.ConfChangeSingle{Type: kind.Enum(), NodeId: &id}
}

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}
