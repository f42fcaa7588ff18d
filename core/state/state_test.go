package state_test

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/internal/model"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
)

// fuzzySnapshot walks the tree as ZooKeeper does: it lists a node's children along with the
// node, and reads each later, while the history goes on. It returns the transactions it overlapped.
func fuzzySnapshot(t *testing.T, h *model.History) (*state.State, []*txn.Txn) {
	var overlapped []*txn.Txn
	loader, sessions, ids := tree.NewLoader(), maps.Clone(h.Sessions), map[string]int64{acl.Open: tree.OpenACLID}
	for _, n := range h.Nodes { // lists that come later are cited, but missing
		if ids[n.ACL] == 0 {
			ids[n.ACL] = int64(len(ids))
			loader.AddACL(ids[n.ACL], []byte(n.ACL))
		}
	}
	var walk func(path string)
	walk = func(path string) {
		for range h.Random.IntN(6) {
			overlapped = append(overlapped, h.Next())
		}
		n, exists := h.Nodes[path]
		if !exists {
			return
		}
		if err := loader.AddNode([]byte(path), n.Data, ids[n.ACL], n.Meta); err != nil {
			t.Fatal(err)
		}
		for _, child := range h.Nodes.Paths()[1:] {
			if model.Parent(child) == path {
				walk(child)
			}
		}
	}
	walk("")
	loaded, err := loader.Finish()
	if err != nil {
		t.Fatal(err)
	}
	return &state.State{Tree: loaded, Sessions: sessions}, overlapped
}

func TestReplayOverAFuzzySnapshotConverges(t *testing.T) {
	misfits := 0
	for seed := range uint64(150) {
		h := model.NewHistory(seed)
		for range h.Random.IntN(60) {
			h.Next()
		}
		s, overlapped := fuzzySnapshot(t, h)
		for _, next := range overlapped {
			if _, mismatch := s.Apply(next); mismatch != nil {
				misfits++
			}
		}
		if diff := model.NodesOf(s.Tree).Diff(h.Nodes); diff != "" || s.Tree.Digest() != h.Nodes.Digest() || !maps.Equal(s.Sessions, h.Sessions) {
			t.Fatalf("seed %d: the digest, the sessions or the nodes differ: %s", seed, diff)
		}
	}
	if misfits == 0 {
		t.Error("no snapshot was fuzzy")
	}
}

func create(path string) txn.Change {
	return txn.Change{Type: wire.OpCreate, Path: []byte(path), ACL: []byte(acl.Open), Ephemeral: true, Version: txn.NextCversion}
}

func TestFailedMultiChangesNothing(t *testing.T) {
	s, steps := state.New(), []txn.Change{create("/a"), {Type: wire.OpError, Err: wire.NoNode}}
	_, mismatch := s.Apply(&txn.Txn{Header: txn.Header{Zxid: 1, Type: wire.OpMulti}, Changes: steps})
	if diff := model.NodesOf(s.Tree).Diff(model.NodesOf(tree.New())); diff != "" || mismatch != nil || s.LastZxid != 1 {
		t.Errorf("at %#x, with the mismatch %v: %s", s.LastZxid, mismatch, diff)
	}
}

func TestEphemeralsGoWithTheirSessionEvenIfUnlisted(t *testing.T) {
	s := state.New()
	s.Sessions = map[int64]int32{1: 1000, 2: 1000}
	for id, path := range map[int64]string{1: "/open", 2: "/closed", 3: "/orphan"} {
		_, _ = s.Apply(&txn.Txn{Header: txn.Header{Session: id, Type: wire.OpCreate}, Changes: []txn.Change{create(path)}})
	}
	_, _ = s.Apply(&txn.Txn{Header: txn.Header{Session: 2, Type: wire.OpCloseSession}, Unlisted: true})
	if orphans := s.DropOrphans(); !slices.Equal(orphans, []int64{3}) || !slices.Equal(s.Tree.Owners(), []int64{1}) {
		t.Errorf("dropped those of %v, and left %q", orphans, model.NodesOf(s.Tree).Paths())
	}
}

func TestCommittedLogKeepsTheNewestThatFit(t *testing.T) {
	for _, test := range []struct{ size, added, kept int }{{100, 3, 3}, {100, 1000, 10}, {3 << 20, 12, 5}, {17 << 20, 2, 1}} {
		payload := func(zxid int) []byte {
			set := txn.Change{Type: wire.OpSetData, Data: make([]byte, test.size+zxid%7)}
			return (&txn.Txn{Header: txn.Header{Zxid: int64(zxid), Type: set.Type}, Changes: []txn.Change{set}}).Append(nil)
		}
		log := state.NewCommittedLog(10)
		for zxid := range test.added {
			log.Add(payload(zxid))
		}
		next := test.added - test.kept
		for zxid, got := range log.All() {
			if zxid != int64(next) || !bytes.Equal(got, payload(next)) {
				t.Fatalf("%+v: transaction %d is in the place of %d", test, zxid, next)
			}
			next++
		}
		if log.Len() != test.kept || next != test.added {
			t.Errorf("%+v: %d are kept, up to %d", test, log.Len(), next)
		}
	}
}

func TestCommittedLogKeepsPayloadsOfMixedSizesApart(t *testing.T) {
	for seed := range byte(8) {
		source := rand.NewChaCha8([32]byte{seed})
		random, limit := rand.New(source), 1<<seed
		log := state.NewCommittedLog(limit)
		var added [][]byte
		for range 400 {
			payload := make([]byte, random.IntN(1<<random.IntN(19)))
			_, _ = source.Read(payload)
			log.Add(payload)
			added = append(added, payload)
			for i, want := range added[max(len(added)-limit, 0):] {
				if !bytes.Equal(log.At(i), want) {
					t.Fatalf("seed %d: after %d were added, payload %d has changed", seed, len(added), i)
				}
			}
		}
	}
}

func TestCommittedLogAllocatesLittleMoreThanItKeeps(t *testing.T) {
	const limit, size = 50_000, 170
	log, payload := state.NewCommittedLog(limit), make([]byte, size)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range 5 * limit {
		log.Add(payload)
	}
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 3*limit*size {
		t.Errorf("%d bytes were allocated to keep %d", allocated, limit*size)
	}
}
