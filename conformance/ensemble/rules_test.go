package ensemble

import (
	"go.etcd.io/raft/v3/raftpb"
	protobuf "google.golang.org/protobuf/proto"

	"github.com/paddock-zk/paddock/core/wire"
)

// A message between members is the sender's status, a kind, and a body.
const (
	bodyOffset = 11*8 + 4 + 4

	kindRaft, kindForward, kindPing = 1, 2, 3
)

func kindOf(message []byte) byte { return message[bodyOffset-1] }

// raftMessage returns nil for a message of another kind. Its entries are only counted.
func (w *world) raftMessage(message []byte) (m *raftpb.Message, entries int) {
	if kindOf(message) != kindRaft {
		return nil, 0
	}
	d, m := wire.NewDecoder(message[bodyOffset:]), &raftpb.Message{}
	w.must(protobuf.Unmarshal(d.Buffer(), m))
	return m, int(d.Int32())
}

// raftRules holds what members send to Raft's safety rules, across crashes.
type raftRules struct {
	leaders map[uint64]*process  // by term
	votes   map[[2]uint64]uint64 // by voter and term
}

func (p *process) checkRaftRules(message []byte) {
	w, rules := p.w, &p.w.rules
	m, _ := w.raftMessage(message)
	if m == nil {
		return
	}
	if rules.leaders == nil {
		rules.leaders, rules.votes = map[uint64]*process{}, map[[2]uint64]uint64{}
	}
	switch term := m.GetTerm(); {
	case m.GetType() == raftpb.MsgApp || m.GetType() == raftpb.MsgHeartbeat:
		if earlier := rules.leaders[term]; earlier != nil && earlier != p {
			w.failf("term %d is led twice: by member %d, and then by member %d", term, earlier.id, p.id)
		}
		rules.leaders[term] = p
	case m.GetType() == raftpb.MsgVote:
		p.checkVote(m.GetFrom(), term, m.GetFrom())
	case m.GetType() == raftpb.MsgVoteResp && !m.GetReject():
		p.checkVote(m.GetFrom(), term, m.GetTo())
	}
}

// checkVote fails unless a vote is the only one of its term, and would outlast a power cut.
func (p *process) checkVote(voter, term, candidate uint64) {
	w, key := p.w, [2]uint64{voter, term}
	if earlier, voted := w.rules.votes[key]; voted && earlier != candidate {
		w.failf("member %d votes twice in term %d", p.id, term)
	}
	w.rules.votes[key] = candidate
	dir := p.dir()
	dir.Fs = p.disk.fs.Clone().CrashLosingAll()
	var saved struct{ Term, Vote uint64 }
	_, err := dir.ReadMemberRecord(&saved)
	w.must(err)
	if saved.Term < term || (saved.Term == term && saved.Vote != candidate) {
		w.failf("member %d votes in term %d, and its disk has %+v", p.id, term, saved)
	}
	w.tally["checked a vote"]++
}
