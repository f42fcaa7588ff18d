package ensemble

import (
	"bytes"
	"testing"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"
)

func TestRaftMessagesReadBackAndCutOnesAreRefused(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		number := func(name string) *uint64 { return new(rapid.Uint64Max(1<<62).Draw(t, name)) }
		sent := &pb.Message{Type: rapid.SampledFrom(peerMessageTypes).Draw(t, "type").Enum(), Term: number("term"), Index: number("index"), Commit: number("commit")}
		for i, data := range rapid.SliceOfN(rapid.SliceOf(rapid.Byte()), 0, 5).Draw(t, "entries") {
			kind := rapid.SampledFrom([]pb.EntryType{pb.EntryNormal, pb.EntryConfChangeV2}).Draw(t, "kind")
			sent.Entries = append(sent.Entries, &pb.Entry{Index: new(sent.GetIndex() + uint64(i) + 1), Term: number("entryTerm"), Type: &kind, Data: data})
		}
		body := appendRaftMessage([]byte("head"), sent)[len("head"):]
		if _, ok := decodeRaftMessage(body[:rapid.IntRange(0, len(body)-1).Draw(t, "cut")]); ok {
			t.Fatal("a part of a message was taken")
		}
		if _, ok := decodeRaftMessage(append(bytes.Clone(body), 0)); ok {
			t.Fatal("a message with a byte after it was taken")
		}
		got, ok := decodeRaftMessage(body)
		clear(body)
		if !ok || !proto.Equal(got, sent) {
			t.Fatalf("got %v, want %v", got, sent)
		}
	})
}

func FuzzRaftMessage(f *testing.F) {
	f.Add(raftBody(pb.MsgHeartbeat, 1, 0, 0, 1))
	f.Add(raftBody(pb.MsgApp, 1, 1, 1, 2, &pb.Entry{Term: new(uint64(1)), Data: []byte("data")}, &pb.Entry{}))
	f.Fuzz(func(t *testing.T, body []byte) {
		if message, ok := decodeRaftMessage(body); ok {
			if again, ok := decodeRaftMessage(appendRaftMessage(nil, message)); !ok || !proto.Equal(again, message) {
				t.Fatalf("%v became %v", message, again)
			}
		}
	})
}
