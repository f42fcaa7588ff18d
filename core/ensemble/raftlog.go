package ensemble

import (
	"bytes"
	"fmt"
	"slices"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/paddock-zk/paddock/core/replication"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/txn"
)

// termsKept is how many applied terms stay in the record. A follower further behind gets a snapshot.
const termsKept = 100

// A raftLog is Raft's view of the log. Entries that are not yet applied are in
// memory; applied ones come from the engine's committed log, or else from the files.
// It runs ahead of the disk, which is safe: Raft hears of durability only through disk's responses.
type raftLog struct {
	*history
	// The hard state that a new Raft node starts with.
	term, vote, commit uint64

	applied   uint64
	unapplied []*pb.Entry

	recent *state.CommittedLog // ends at applied
	files  logFiles
}

var _ raft.Storage = (*raftLog)(nil)

func newRaftLog(db *replication.Database, h *history, uncommitted [][]byte) (*raftLog, error) {
	l := &raftLog{history: h, recent: db.Recent, files: logFiles{dir: db.Store.Dir()}}
	if restored := db.State.LastZxid; restored != h.CommittedZxid {
		return nil, fmt.Errorf("the log ends at zxid %#x, and %#x was committed", restored, h.CommittedZxid)
	}
	var ok bool
	l.applied, ok = h.indexOf(h.CommittedZxid)
	if !ok {
		return nil, fmt.Errorf("zxid %#x is not in the member's record", h.CommittedZxid)
	}
	for _, payload := range uncommitted {
		next := l.last() + 1
		if got, want := txn.PeekZxid(payload), h.zxidAt(next); got != want {
			return nil, fmt.Errorf("the log has zxid %#x where %#x belongs", got, want)
		}
		l.unapplied = append(l.unapplied, h.entryFor(next, payload))
	}
	h.endAt(l.last())
	return l, nil
}

func (l *raftLog) last() uint64 { return l.applied + uint64(len(l.unapplied)) }

func (l *raftLog) holds(index, term uint64) bool {
	return index <= l.last() && l.termAt(index).Term == term
}

// truncate drops the entries after index, which are not applied.
func (l *raftLog) truncate(index uint64) {
	l.unapplied = slices.Delete(l.unapplied, int(index-l.applied), len(l.unapplied))
	l.endAt(index)
}

// markApplied moves past the next entry.
func (l *raftLog) markApplied() {
	l.unapplied[0] = nil
	l.applied, l.unapplied = l.applied+1, l.unapplied[1:]
	l.CommittedZxid = l.zxidAt(l.applied)
	for len(l.Terms) > termsKept && l.Terms[termsKept].Index < l.applied {
		l.Terms = l.Terms[1:]
	}
}

// InitialState counts as committed all but the last change of membership, since none is proposed
// before the one before it is applied. Otherwise a member could campaign two memberships behind.
func (l *raftLog) InitialState() (*pb.HardState, *pb.ConfState, error) {
	commit, lastChange := l.applied, l.applied
	for _, entry := range l.unapplied {
		if isConfChange(entry) {
			commit, lastChange = lastChange, entry.GetIndex()
		}
	}
	return &pb.HardState{Term: &l.term, Vote: &l.vote, Commit: new(max(commit, l.commit))}, l.Raft.confState(), nil
}

func (l *raftLog) FirstIndex() (uint64, error) {
	if len(l.Terms) == 0 || l.Terms[0].Index == 1 {
		return 1, nil
	}
	return l.Terms[0].Index + 1, nil
}

func (l *raftLog) LastIndex() (uint64, error) { return l.last(), nil }

func (l *raftLog) Term(index uint64) (uint64, error) {
	if first, _ := l.FirstIndex(); index+1 < first {
		return 0, raft.ErrCompacted
	} else if index > l.last() {
		return 0, raft.ErrUnavailable
	}
	return l.termAt(index).Term, nil
}

// Snapshot is only a token. The member replaces Raft's message with an offer, and the follower downloads.
func (l *raftLog) Snapshot() (*pb.Snapshot, error) {
	if l.applied == 0 {
		return nil, raft.ErrSnapshotTemporarilyUnavailable
	}
	return &pb.Snapshot{Metadata: &pb.SnapshotMetadata{Index: new(l.applied), Term: new(l.termAt(l.applied).Term)}}, nil
}

// Entries counts a little more against maxSize than each entry's encoding takes.
func (l *raftLog) Entries(lo, hi, maxSize uint64) ([]*pb.Entry, error) {
	var (
		entries []*pb.Entry
		size    uint64
	)
	if again := l.files.served; len(again) > 0 && again[0].GetIndex() == lo && lo+uint64(len(again)) <= hi {
		return slices.Clip(again), nil
	}
	for index := lo; index < hi; index++ {
		entry := l.entryAt(index)
		if entry == nil {
			break
		}
		size += uint64(len(entry.Data)) + entryOverhead
		if size > maxSize && len(entries) > 0 {
			break
		}
		entries = append(entries, entry)
	}
	if len(entries) == 0 {
		return nil, raft.ErrCompacted
	}
	if lo+uint64(l.recent.Len()) <= l.applied {
		l.files.served = slices.Clone(entries[:min(uint64(len(entries)), l.applied+1-lo)])
	}
	return entries, nil
}

// entryAt returns nil for an entry that is no longer kept.
func (l *raftLog) entryAt(index uint64) *pb.Entry {
	if index > l.applied {
		return l.unapplied[index-l.applied-1]
	}
	var payload []byte
	if back := l.applied - index; back < uint64(l.recent.Len()) {
		payload = l.recent.At(l.recent.Len() - 1 - int(back))
	} else {
		payload = l.files.read(l.zxidAt(index))
	}
	if payload == nil {
		return nil
	}
	return l.entryFor(index, bytes.Clone(payload))
}
