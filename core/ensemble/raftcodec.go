package ensemble

import (
	"bytes"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/paddock-zk/paddock/core/wire"
)

// The body of a kindRaft keeps its entries out of the protobuf, where each would cost five allocations.
// Their indexes follow from the message's.
//
//	body     buffer with the protobuf of the message without its entries, int32 count, entries
//	entry    int64 term, int32 type, buffer data
const entryHeaderBytes = 16

func appendRaftMessage(dst []byte, message *pb.Message) []byte {
	entries := message.Entries
	message.Entries = nil
	dst, mark := wire.BeginFrame(dst)
	dst, _ = proto.MarshalOptions{}.MarshalAppend(dst, message) // plain data cannot fail
	message.Entries = entries
	dst = wire.AppendInt32(wire.EndFrame(dst, mark), int32(len(entries)))
	for _, entry := range entries {
		dst = wire.AppendBuffer(wire.AppendInt32(wire.AppendInt64(dst, int64(entry.GetTerm())), int32(entry.GetType())), entry.Data)
	}
	return dst
}

// decodeRaftMessage keeps no reference to body.
func decodeRaftMessage(body []byte) (message *pb.Message, ok bool) {
	d, message := wire.NewDecoder(body), &pb.Message{}
	err, count := proto.Unmarshal(d.Buffer(), message), int(d.Int32())
	if err != nil || d.Failed() || message.Entries != nil || count < 0 || count > len(d.Rest())/entryHeaderBytes {
		return nil, false
	}
	d = wire.NewDecoder(bytes.Clone(d.Rest()))
	decoded := make([]struct {
		entry       pb.Entry
		index, term uint64
		kind        pb.EntryType
	}, count)
	message.Entries = make([]*pb.Entry, count)
	for i := range decoded {
		e := &decoded[i]
		e.index, e.term, e.kind = message.GetIndex()+uint64(i)+1, uint64(d.Int64()), pb.EntryType(d.Int32())
		e.entry.Index, e.entry.Term, e.entry.Type, e.entry.Data = &e.index, &e.term, &e.kind, d.Buffer()
		message.Entries[i] = &e.entry
	}
	return message, !d.Failed() && len(d.Rest()) == 0
}
