package tree_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/internal/model"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
)

func forSeeds(t *testing.T, test func(t *testing.T, h *model.History, s *state.State)) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, model.NewHistory(seed), state.New()) })
	}
}

func apply(t *testing.T, s *state.State, next *txn.Txn) {
	t.Helper()
	if _, mismatch := s.Apply(next); mismatch != nil {
		t.Fatal(mismatch)
	}
	if s.Tree.Digest() != next.Digest {
		t.Fatalf("transaction %#x gives the digest %d, want %d", next.Zxid, s.Tree.Digest(), next.Digest)
	}
}

func TestDigestAndStatAreThoseOfZooKeeper394(t *testing.T) {
	nodes, open := tree.New(), []byte(acl.Open)
	if nodes.Digest() != 1371985504 {
		t.Errorf("a fresh tree has the digest %d", nodes.Digest())
	}
	nodes.Create([]byte("/a"), []byte("one"), open, 0, 1, tree.Stamp{Zxid: 1, Time: 1000})
	nodes.Create([]byte("/a/e"), nil, open, 77, 1, tree.Stamp{Zxid: 2, Time: 2000})
	nodes.Create([]byte("/a/x"), []byte{}, open, 0, 2, tree.Stamp{Zxid: 3, Time: 3000})
	nodes.SetData([]byte("/a"), []byte("two"), 1, tree.Stamp{Zxid: 4, Time: 4000})
	a, _ := nodes.SetACL([]byte("/a"), open, 1)
	nodes.Delete([]byte("/a/x"), 6)
	want := wire.Stat{Czxid: 1, Mzxid: 4, Ctime: 1000, Mtime: 4000, Version: 1, Cversion: 3, Aversion: 1, DataLength: 3, NumChildren: 1, Pzxid: 6}
	if nodes.Digest() != 4972488780 || a.Stat() != want {
		t.Errorf("the digest is %d, and the Stat %+v", nodes.Digest(), a.Stat())
	}
}

func TestTreeMatchesTheModel(t *testing.T) {
	forSeeds(t, func(t *testing.T, h *model.History, s *state.State) {
		for range 400 {
			apply(t, s, h.Next())
			if diff := model.NodesOf(s.Tree).Diff(h.Nodes); diff != "" {
				t.Fatalf("at %#x: %s", s.LastZxid, diff)
			}
			checkIndexes(t, s.Tree, h.Nodes)
		}
	})
}

// checkIndexes compares all that the tree keeps beside its nodes.
func checkIndexes(t *testing.T, got *tree.Tree, want model.Nodes) {
	size, reapable, lists, children := 0, 0, map[string]bool{acl.Open: true}, map[string][]string{}
	for _, path := range want.Paths() {
		n := want[path]
		size, lists[n.ACL] = size+len(path)+len(n.Data), true
		if n.Meta.Owner < 0 {
			reapable++
		}
		if path != "" {
			children[model.Parent(path)] = append(children[model.Parent(path)], path)
		}
	}
	gotCounts := [...]int{got.Len(), int(got.Bytes()), len(slices.Collect(got.Reapable())), got.ACLs().Len() + 1}
	if wantCounts := [...]int{len(want), size, reapable, len(lists)}; gotCounts != wantCounts {
		t.Fatalf("nodes, bytes, reapable nodes and lists number %v, want %v", gotCounts, wantCounts)
	}
	for path := range want {
		n, found := got.Lookup([]byte(path))
		if !found {
			t.Fatalf("%q is not found", path)
		}
		var listed []string
		for name := range n.Children() {
			listed = append(listed, path+"/"+string(name))
		}
		slices.Sort(listed)
		if !slices.Equal(listed, children[path]) {
			t.Fatalf("%q lists %q, want %q", path, listed, children[path])
		}
	}
	checkEphemerals(t, got.Ephemerals, want)
}

func checkEphemerals(t *testing.T, ephemerals func(session int64) [][]byte, nodes model.Nodes) {
	for session := int64(1); session <= 3; session++ {
		want := slices.DeleteFunc(nodes.Paths(), func(path string) bool { return nodes[path].Meta.Owner != tree.Owner(session) })
		if got := ephemerals(session); fmt.Sprintf("%s", got) != fmt.Sprint(want) {
			t.Fatalf("session %d owns %s, want %s", session, got, want)
		}
	}
}

func draft(d *tree.Draft, next *txn.Txn) {
	parentOf := func(path []byte) *tree.Entry { return d.Get([]byte(model.Parent(string(path)))) }
	for _, path := range next.Ephemerals {
		d.Delete(parentOf(path), d.Get(path))
	}
	for _, c := range next.Changes {
		switch {
		case c.Type.IsCreate():
			d.Create(parentOf(c.Path), d.Get(c.Path), c.Data, c.ACL, state.OwnerOf(&c, next.Session))
		case c.Type == wire.OpDelete:
			d.Delete(parentOf(c.Path), d.Get(c.Path))
		case c.Type == wire.OpSetData:
			d.SetData(d.Get(c.Path), c.Data)
		case c.Type == wire.OpSetACL:
			d.SetACL(d.Get(c.Path), c.ACL)
		}
	}
}

func TestDraftIsTheTreePlusWhatIsPending(t *testing.T) {
	forSeeds(t, func(t *testing.T, h *model.History, s *state.State) {
		d := tree.NewDraft(s.Tree)
		var pending []*txn.Txn
		commit := func(n int) {
			for _, next := range pending[:n] {
				apply(t, s, next)
			}
			pending = pending[n:]
			d.Retire(s.LastZxid)
		}
		for range 400 {
			before, next := maps.Clone(h.Nodes), h.Next()
			d.Begin(tree.Stamp{Zxid: next.Zxid, Time: next.Time})
			if h.Random.IntN(3) == 0 {
				draft(d, next)
				d.Rollback()
				checkDraft(t, d, s.Tree, before)
			}
			draft(d, next)
			pending = append(pending, next)
			if h.Random.IntN(4) == 0 {
				commit(h.Random.IntN(len(pending) + 1))
			}
			checkDraft(t, d, s.Tree, h.Nodes)
		}
		commit(len(pending))
		for path := range h.Nodes {
			if d.Peek([]byte(path)) != nil {
				t.Errorf("%q is still drafted", path)
			}
		}
	})
}

func checkDraft(t *testing.T, d *tree.Draft, applied *tree.Tree, want model.Nodes) {
	t.Helper()
	nodes := model.NodesOf(applied)
	for _, path := range append(nodes.Paths(), want.Paths()...) {
		switch e := d.Peek([]byte(path)); {
		case e == nil:
		case !e.Exists:
			delete(nodes, path)
		case e.DataSize != len(want[path].Data):
			t.Fatalf("%q has %d bytes, want %d", path, e.DataSize, len(want[path].Data))
		default:
			nodes[path] = model.Node{Data: want[path].Data, ACL: e.ACL.Encoded(), Meta: e.Meta}
		}
	}
	if diff := nodes.Diff(want); diff != "" || d.Digest() != want.Digest() {
		t.Fatalf("the digest is %d, want %d; %s", d.Digest(), want.Digest(), diff)
	}
	checkEphemerals(t, d.Ephemerals, want)
}

func TestCaptureShowsTheTreeAsItWasWhenItBegan(t *testing.T) {
	forSeeds(t, func(t *testing.T, h *model.History, s *state.State) {
		for range 20 {
			want, got := maps.Clone(h.Nodes), model.Nodes{}
			s.Tree.BeginCapture(func(visited tree.Node) {
				path, n := string(visited.Path()), model.NodeOf(visited)
				if _, again := got[path]; again || (path != "" && got[model.Parent(path)].ACL == "") {
					t.Fatalf("%q is visited twice, or before its parent", path)
				}
				n.Meta.NumChildren = want[path].Meta.NumChildren
				got[path] = n
			})
			for !s.Tree.StepCapture(1) {
				for range h.Random.IntN(4) {
					apply(t, s, h.Next())
				}
			}
			if diff := got.Diff(want); diff != "" {
				t.Fatal(diff)
			}
		}
	})
}

func TestQuotaUsageFollowsTheSubtree(t *testing.T) {
	forSeeds(t, func(t *testing.T, h *model.History, s *state.State) {
		const quota = "/zookeeper/quota/a"
		limits := []byte("count=2,bytes=-1=;byteHardLimit=100000;countHardLimit=-1")
		for range 50 {
			apply(t, s, h.Next())
		}
		for _, path := range []string{quota, quota + "/zookeeper_limits", quota + "/zookeeper_stats"} {
			s.Tree.Create([]byte(path), limits, []byte(acl.Open), 0, txn.NextCversion, tree.Stamp{})
		}
		for range 200 {
			apply(t, s, h.Next())
			count, size := 0, 0
			for path, n := range h.Nodes {
				if len(path) > 0 && path[1] == 'a' {
					count, size = count+1, size+len(n.Data)
				}
			}
			if usage, _ := s.Tree.Lookup([]byte(quota + "/zookeeper_stats")); string(usage.Data()) != fmt.Sprintf("count=%d,bytes=%d", count, size) {
				t.Fatalf("the usage is %s, want %d and %d", usage.Data(), count, size)
			}
			atLimit, breached := s.Tree.CheckQuota([]byte("/a/x"), 1, 100000-size)
			past, _ := s.Tree.CheckQuota([]byte("/a/x"), 1, 100001-size)
			if breached != (count >= 2) || atLimit.Hard || !past.Hard {
				t.Fatalf("with %d nodes of %d bytes, the breaches are %+v and %+v", count, size, atLimit, past)
			}
		}
	})
}
