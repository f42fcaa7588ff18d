package tree

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"unsafe"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
)

func heapBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func numbered(i int) []byte { return strconv.AppendInt([]byte("/n"), int64(i), 10) }

func listFor(i int) []byte {
	return wire.AppendACLs(nil, []wire.ACL{{Perms: wire.PermAll, Scheme: "digest", ID: strconv.Itoa(i)}})
}

func TestRecordSize(t *testing.T) {
	if size, more := unsafe.Sizeof(record{}), unsafe.Sizeof(extension{}); size != recordBytes || more != extensionBytes {
		t.Errorf("a record has %d bytes, and an extension %d", size, more)
	}
}

func TestGrowingValuesReuseMemory(t *testing.T) {
	before, tree, data := heapBytes(), New(), make([]byte, 4000)
	for i := range 3000 {
		tree.Create(numbered(i), nil, []byte(acl.Open), 0, txn.NextCversion, Stamp{})
	}
	for size := 64; size <= len(data); size += 64 {
		for i := range 3000 {
			tree.SetData(numbered(i), data[:size], 0, Stamp{})
			tree.Compact()
		}
	}
	if held := heapBytes() - before; held > int(tree.Bytes())+22<<20 {
		t.Errorf("%d bytes are held for %d", held, tree.Bytes())
	}
	runtime.KeepAlive(tree)
}

func TestScatteredSurvivorsHoldLittleMemory(t *testing.T) {
	const count = 60_000
	for name, create := range map[string]func(i int) (list []byte, owner Owner){
		"one session":      func(int) ([]byte, Owner) { return []byte(acl.Open), 7 },
		"a session each":   func(i int) ([]byte, Owner) { return []byte(acl.Open), Owner(i + 1) },
		"containers, ACLs": func(i int) ([]byte, Owner) { return listFor(i), Container },
	} {
		t.Run(name, func(t *testing.T) {
			before, tree, data := heapBytes(), New(), make([]byte, 100)
			tree.compaction.minExcess = 1
			for i := range count {
				list, owner := create(i)
				tree.Create(numbered(i), data, list, owner, txn.NextCversion, Stamp{})
			}
			for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(count) {
				if i%500 != 0 {
					tree.Delete(numbered(i), 0)
					tree.Compact()
				}
			}
			if held := heapBytes() - before; held > 1400<<10 {
				t.Errorf("%d bytes are held for %d nodes", held, tree.Len())
			}
			runtime.KeepAlive(tree)
		})
	}
}

func TestDraftReleasesTheEntriesOfALargeTransaction(t *testing.T) {
	d := NewDraft(New())
	before := heapBytes()
	d.Begin(Stamp{Zxid: 1})
	for i := range 2 * maxIdleEntries {
		d.Get(numbered(i))
	}
	d.Retire(1)
	if held := heapBytes() - before; held > 1<<20 {
		t.Errorf("%d bytes are held", held)
	}
	d.Begin(Stamp{Zxid: 2})
	if !d.Get([]byte("/zookeeper")).Exists || d.Peek(numbered(1)) != nil {
		t.Error("the draft differs from the tree")
	}
}

type modelNode struct {
	crc   uint32
	owner Owner
	list  string
}

func modelOf(n Node) modelNode {
	return modelNode{crc32.ChecksumIEEE(n.Data()), n.Meta().Owner, n.ACL().Encoded()}
}

// A churn grows and shrinks a tree by enough to start sweeps, beside a model of it.
type churn struct {
	t        *testing.T
	tree     *Tree
	random   *rand.Rand
	nodes    map[string]modelNode
	children map[string][]string // oldest first
	paths    []string
	created  int
}

func newChurn(t *testing.T, seed uint64) *churn {
	c := &churn{t: t, tree: New(), random: rand.New(rand.NewPCG(seed, 0)), nodes: map[string]modelNode{}, children: map[string][]string{}}
	c.tree.compaction.minExcess = 1
	c.tree.Delete([]byte("/zookeeper"), 0)
	c.nodes[""] = modelOf(c.tree.Root())
	return c
}

func (c *churn) data() []byte {
	size := []int{0, 90, 90, 90, 200, 300, 1000, 4100}[c.random.IntN(8)]
	return bytes.Repeat([]byte{byte(c.random.Uint32())}, size)
}

func (c *churn) create() {
	parent := ""
	if len(c.paths) > 0 && c.random.IntN(100) > 0 {
		parent = c.paths[c.random.IntN(len(c.paths))]
	}
	c.created++
	path, data, list := parent+"/"+strconv.Itoa(c.created), c.data(), listFor(c.random.IntN(500))
	owner := []Owner{0, 1, 2, Container}[c.random.IntN(4)]
	c.tree.Create([]byte(path), data, list, owner, txn.NextCversion, Stamp{})
	c.nodes[path] = modelNode{crc32.ChecksumIEEE(data), owner, string(list)}
	c.paths, c.children[parent] = append(c.paths, path), append(c.children[parent], path)
}

// change deletes a random node, or sets its data if it has children.
func (c *churn) change() {
	i := c.random.IntN(len(c.paths))
	path := c.paths[i]
	if len(c.children[path]) > 0 {
		data, n := c.data(), c.nodes[path]
		n.crc = crc32.ChecksumIEEE(data)
		c.nodes[path] = n
		c.tree.SetData([]byte(path), data, 0, Stamp{})
		return
	}
	if code := c.tree.Delete([]byte(path), 0); code != wire.OK {
		c.t.Fatalf("deleting %s: %v", path, code)
	}
	delete(c.nodes, path)
	c.paths[i], c.paths = c.paths[len(c.paths)-1], c.paths[:len(c.paths)-1]
	c.children[parentPath(path)] = slices.DeleteFunc(c.children[parentPath(path)], func(p string) bool { return p == path })
}

func parentPath(path string) string { return path[:bytes.LastIndexByte([]byte(path), '/')] }

// run calls afterEach once the tree has been compacted after a change.
func (c *churn) run(afterEach func()) {
	for _, target := range []int{6000, 1000, 4000, 50} {
		for growing := len(c.paths) < target; len(c.paths) != target; {
			if growing || c.random.IntN(20) == 0 {
				c.create()
			} else {
				c.change()
			}
			c.tree.Compact()
			afterEach()
		}
		c.check()
	}
}

func (c *churn) check() {
	owned := map[Owner][]string{}
	for path, want := range c.nodes {
		n, found := c.tree.Lookup([]byte(path))
		if !found || modelOf(n) != want || (path != "" && string(n.parent().Path()) != parentPath(path)) {
			c.t.Fatalf("%q is lost or changed", path)
		}
		var children []string
		for _, child := range n.Children() {
			children = append(children, string(child.Path()))
		}
		if !slices.Equal(children, c.children[path]) {
			c.t.Fatalf("%q lists %q, want %q", path, children, c.children[path])
		}
		owned[want.owner] = append(owned[want.owner], path)
	}
	var reapable [][]byte
	for n := range c.tree.Reapable() {
		reapable = append(reapable, n.Path())
	}
	slices.SortFunc(reapable, bytes.Compare)
	for owner, got := range map[Owner][][]byte{1: c.tree.Ephemerals(1), 2: c.tree.Ephemerals(2), Container: reapable} {
		slices.Sort(owned[owner])
		if fmt.Sprintf("%s", got) != fmt.Sprint(owned[owner]) {
			c.t.Fatalf("the nodes of owner %d differ", owner)
		}
	}
}

func (c *churn) order() (paths []string) {
	c.tree.BeginCapture(func(n Node) { paths = append(paths, string(n.Path())) })
	c.tree.StepCapture(1 << 30)
	return paths
}

func TestCompactionIsInvisibleAndBoundsTheExcess(t *testing.T) {
	for seed := range uint64(2) {
		c := newChurn(t, seed)
		var want, got map[string]modelNode
		movedBehind := 0
		c.run(func() {
			used, excess := c.tree.arena.usage()
			used, excess = used+c.tree.records.Len()*recordBytes, excess+c.tree.records.Excess()*recordBytes
			if excess > used/2+1<<20 {
				t.Fatalf("%d bytes are in excess of %d", excess, used)
			}
			if c.tree.capture == nil {
				want, got = maps.Clone(c.nodes), map[string]modelNode{}
				c.tree.BeginCapture(func(n Node) {
					path := string(n.Path())
					if _, again := got[path]; again || (path != "" && got[parentPath(path)].list == "") {
						t.Fatalf("%q is visited twice, or before its parent", path)
					}
					got[path] = modelOf(n)
				})
			}
			movedBehind += len(c.tree.capture.movedBehind)
			if c.tree.StepCapture(500) && !maps.Equal(got, want) {
				t.Fatalf("a capture of %d nodes gave %d, or other contents", len(want), len(got))
			}
		})
		if movedBehind == 0 {
			t.Error("no record moved behind a capture's cursor")
		}

		// This tree has another hash seed, and took no snapshots.
		twin := newChurn(t, seed)
		twin.run(func() {})
		if !slices.Equal(c.order(), twin.order()) {
			t.Error("equal histories give snapshots in different orders")
		}
	}
}

func TestAParentThatMovesKeepsItsChildren(t *testing.T) {
	const fillers, children = 20_000, 100
	tree, open := New(), []byte(acl.Open)
	tree.compaction.minExcess = 1
	child := func(i int) []byte { return append([]byte("/wide"), numbered(i)...) }
	idOfParent := func() nodeID {
		n, _ := tree.Lookup([]byte("/wide"))
		return n.id
	}
	for i := range fillers {
		tree.Create(numbered(i), make([]byte, 200), open, 0, txn.NextCversion, Stamp{})
	}
	tree.Create([]byte("/wide"), nil, open, 0, txn.NextCversion, Stamp{})
	for i := range children {
		tree.Create(child(i), make([]byte, 200), open, 0, txn.NextCversion, Stamp{})
	}
	first := idOfParent()
	for i := range fillers {
		if i%500 != 0 {
			tree.Delete(numbered(i), 0)
			tree.Compact()
		}
	}
	if idOfParent() == first {
		t.Error("the parent still holds its page")
	}
	for i := range children {
		if code := tree.Delete(child(i), 0); code != wire.OK {
			t.Fatalf("deleting child %d gave %v", i, code)
		}
	}
	if code := tree.Delete([]byte("/wide"), 0); code != wire.OK {
		t.Errorf("deleting the parent gave %v", code)
	}
}

func BenchmarkChanges(b *testing.B) {
	const count = 500_000
	paths, data := make([][]byte, count), make([]byte, 100)
	for i := range paths {
		paths[i] = numbered(i)
	}
	fill := func() *Tree {
		tree := New()
		for _, path := range paths {
			tree.Create(path, data, []byte(acl.Open), 0, txn.NextCversion, Stamp{})
		}
		return tree
	}
	shuffled := slices.Clone(paths)
	rand.New(rand.NewPCG(1, 2)).Shuffle(count, func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	b.Run("create", func(b *testing.B) {
		for b.Loop() {
			fill()
		}
	})
	b.Run("lookup", func(b *testing.B) {
		for tree := fill(); b.Loop(); {
			for _, path := range shuffled {
				tree.Lookup(path)
			}
		}
	})
	for name, order := range map[string][][]byte{"deleteInOrder": paths, "deleteAtRandom": shuffled} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				tree := fill()
				b.StartTimer()
				for _, path := range order {
					tree.Delete(path, 0)
					tree.Compact()
				}
			}
		})
	}
}
