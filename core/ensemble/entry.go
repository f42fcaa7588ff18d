package ensemble

import (
	"cmp"
	"sort"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/paddock-zk/paddock/core/txn"
)

// Every entry is one transaction, so that zxids have no gaps:
//
//	a write                     its payload
//	a leader's empty entry      a marker, which each member makes for itself
//	a change of membership      the reconfig or the marker, wrapped as Raft requires

// A termStart is the index of a term's first entry, whose zxid ends in 1.
type termStart struct {
	Term  uint64 `json:"term"`
	Index uint64 `json:"index"`
}

// termAt returns the term of an index, which must not be before the first that Terms knows, unless it is 0.
func (h *history) termAt(index uint64) termStart {
	after := sort.Search(len(h.Terms), func(i int) bool { return h.Terms[i].Index > index })
	if after == 0 {
		return termStart{}
	}
	return h.Terms[after-1]
}

func (h *history) zxidAt(index uint64) int64 {
	if index == 0 {
		return h.Base.Zxid
	}
	start := h.termAt(index)
	return int64(start.Term<<32 + index - start.Index + 1)
}

// indexOf reports false for a zxid that cannot be in this history.
func (h *history) indexOf(zxid int64) (index uint64, ok bool) {
	if zxid == h.Base.Zxid {
		return 0, true
	}
	i, found := sort.Find(len(h.Terms), func(i int) int { return cmp.Compare(uint64(txn.Epoch(zxid)), h.Terms[i].Term) })
	if !found {
		return 0, false
	}
	index = h.Terms[i].Index + uint64(uint32(zxid)) - 1
	return index, h.zxidAt(index) == zxid
}

// lastEpoch is ZooKeeper's currentEpoch: that of the last leader whose history this is.
func (h *history) lastEpoch() uint64 {
	if len(h.Terms) == 0 {
		return h.Base.Epoch
	}
	return h.Terms[len(h.Terms)-1].Term
}

// endAt forgets the terms that start after index.
func (h *history) endAt(index uint64) {
	for len(h.Terms) > 0 && h.Terms[len(h.Terms)-1].Index > index {
		h.Terms = h.Terms[:len(h.Terms)-1]
	}
}

func isConfChange(entry *pb.Entry) bool { return entry.GetType() == pb.EntryConfChangeV2 }

// fillEntry gives an entry its type and data. It keeps payload.
func fillEntry(entry *pb.Entry, payload []byte) {
	entry.Data = payload
	if txn.ChangesMembership(payload) {
		entry.Type = pb.EntryConfChangeV2.Enum()
		entry.Data, _ = proto.Marshal(&pb.ConfChangeV2{Context: payload}) // bytes alone cannot fail
	}
}

func (h *history) entryFor(index uint64, payload []byte) *pb.Entry {
	entry := &pb.Entry{Index: &index, Term: new(h.termAt(index).Term)}
	fillEntry(entry, payload)
	return entry
}

func (h *history) payloadOf(entry *pb.Entry) []byte {
	if isEmpty(entry) {
		return txn.NewMarker(txn.Header{Zxid: h.zxidAt(entry.GetIndex())}).Append(nil) // no time: all members must make the same bytes
	}
	return unwrap(entry)
}

func isEmpty(entry *pb.Entry) bool { return entry.GetType() == pb.EntryNormal && len(entry.Data) == 0 }

// unwrap returns nil for an entry that fillEntry cannot have made.
func unwrap(entry *pb.Entry) []byte {
	if entry.GetType() == pb.EntryNormal {
		return entry.Data
	}
	var change pb.ConfChangeV2
	if entry.GetType() != pb.EntryConfChangeV2 || proto.Unmarshal(entry.Data, &change) != nil {
		return nil
	}
	return change.Context
}

// holdsTxn reports whether an entry would read back from the log as it is.
func holdsTxn(entry *pb.Entry, t *txn.Txn) bool {
	return isEmpty(entry) ||
		(t.Decode(unwrap(entry)) == nil && !t.StartsBatch && t.ChangesMembership() == isConfChange(entry))
}
