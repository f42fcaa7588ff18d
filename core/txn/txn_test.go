package txn_test

import (
	"bytes"
	"encoding/hex"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/internal/model"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
)

func wantDecoded(t *testing.T, payload []byte, want *txn.Txn) {
	t.Helper()
	got := &txn.Txn{}
	if err := got.Decode(payload); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got, cmp.Comparer(model.SameData)); diff != "" {
		t.Fatal(diff)
	}
}

func TestRoundTripWithEveryTrailer(t *testing.T) {
	h := model.NewHistory(1)
	for range 2000 {
		want := h.Next()
		want.StartsBatch = h.Random.IntN(2) == 0
		if h.Random.IntN(2) == 0 {
			want.HasDigest, want.Digest = false, 0
		}
		if want.Type == wire.OpCloseSession && h.Random.IntN(2) == 0 {
			want.Unlisted, want.Ephemerals = true, nil
		}
		payload := want.Append(nil)
		wantDecoded(t, payload, want)
		if txn.PeekZxid(payload) != want.Zxid {
			t.Fatalf("peeked at %#x, want %#x", txn.PeekZxid(payload), want.Zxid)
		}
	}
}

func TestPayloadsOfZooKeeper394(t *testing.T) {
	const header, open = "0000000000000007000000080000000000000009000000000000000a", "000000010000001f00000005776f726c6400000006616e796f6e65"
	path, list := []byte("/t"), []byte(acl.Open)
	for body, want := range map[string]*txn.Txn{
		"00000015000000022f740000000164" + open + "0000000300000000000001f4000000020000000000000063": {
			Changes: []txn.Change{{Type: wire.OpCreateTTL, Path: path, Data: []byte("d"), ACL: list, Version: 3, TTL: 500}}, Digest: 99, HasDigest: true,
		},
		"00000001000000022f74ffffffff" + open + "01": {
			Changes: []txn.Change{{Type: wire.OpCreate, Path: path, ACL: list, Ephemeral: true, Version: txn.NextCversion}},
		},
		"fffffff500000002000000022f61000000022f62": {Ephemerals: [][]byte{[]byte("/a"), []byte("/b")}},
	} {
		want.Header = txn.Header{Session: 7, Cxid: 8, Zxid: 9, Time: 10, Type: wire.OpCloseSession}
		if len(want.Changes) > 0 {
			want.Type = want.Changes[0].Type
		}
		payload, _ := hex.DecodeString(header + body)
		wantDecoded(t, payload, want)
	}
}

func TestFollows(t *testing.T) {
	for pair, want := range map[[2]int64]bool{
		{5, 6}: true, {5, 5}: false, {5, 7}: false, {5, 1 << 32}: true, {5, 3<<32 | 1}: true, {5, 1<<32 | 2}: false, {2 << 32, 1<<32 | 1}: false,
	} {
		if txn.Follows(pair[0], pair[1]) != want {
			t.Errorf("%#x after %#x: want %v", pair[1], pair[0], want)
		}
	}
}

// Whatever decodes can be encoded again, and applied without harm to the tree.
func FuzzDecode(f *testing.F) {
	h := model.NewHistory(1)
	var past []*txn.Txn
	for range 20 {
		past = append(past, h.Next())
	}
	for range 40 {
		f.Add(h.Next().Append(nil))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		var first, second txn.Txn
		if first.Decode(payload) != nil {
			return
		}
		if err := second.Decode(first.Append(nil)); err != nil || !bytes.Equal(first.Append(nil), second.Append(nil)) {
			t.Fatalf("%+v came back as %+v, %v", first, second, err)
		}
		s := state.New()
		for _, earlier := range past {
			_, _ = s.Apply(earlier)
		}
		_, _ = s.Apply(&first)
		if nodes := model.NodesOf(s.Tree); len(nodes) != s.Tree.Len() || nodes.Digest() != s.Tree.Digest() {
			t.Fatalf("%+v broke the tree", first)
		}
	})
}
