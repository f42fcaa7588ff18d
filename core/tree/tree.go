// Package tree holds the znodes.
//
// Nodes are fixed-size records in pointer-free pages, found by full path
// through a hash index. Paths and data live in an arena, each stored once.
// Nothing that the tree returns depends on hashing, so equal histories give
// equal listings and equal snapshots.
package tree

import (
	"bytes"
	"hash/maphash"
	"iter"
	"maps"
	"slices"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
)

const pageRecords = 1024

// An Observer hears of each change that a watch could see, with the list that guards it.
type Observer func(event wire.EventType, path []byte, guard *acl.List)

// A Tree is a hierarchy of nodes. Many may read it at once, while none changes it.
type Tree struct {
	pages     []*[pageRecords]record
	unused    nodeID // the first id never handed out
	firstFree nodeID
	arena     arena
	index     index
	seed      maphash.Seed
	acls      *acl.Table

	nodeCount int
	byteCount int64
	digest    digester

	ephemerals map[int64]nodeSet // by session
	reapable   nodeSet
	quotas     quotas

	capture  *capture
	observer Observer
}

type nodeSet map[nodeID]struct{}

func newEmpty() *Tree {
	return &Tree{
		unused: rootID, seed: maphash.MakeSeed(), acls: acl.NewTable(),
		ephemerals: map[int64]nodeSet{}, reapable: nodeSet{},
		quotas:   quotas{paths: map[string]bool{}, lengths: zpath.Lengths{}},
		observer: func(wire.EventType, []byte, *acl.List) {},
	}
}

// New returns the tree of a new server.
func New() *Tree {
	t := newEmpty()
	open, empty := []byte(acl.Open), []byte{}
	root := t.insert(Node{}, empty, empty, t.acls.Acquire(open), Meta{})
	reserved := t.insert(root, []byte(zpath.Reserved), empty, t.acls.Acquire(open), Meta{})
	t.insert(reserved, []byte(zpath.Config), empty, t.acls.Acquire(readOnlyACL()), Meta{Aversion: -1})
	t.insert(reserved, []byte(zpath.Quota), empty, t.acls.Acquire(open), Meta{})
	return t
}

func readOnlyACL() []byte {
	return wire.AppendACLs(nil, []wire.ACL{{Perms: wire.PermRead, Scheme: "world", ID: "anyone"}})
}

// Observe sets who hears of changes.
func (t *Tree) Observe(observer Observer) { t.observer = observer }

// Root returns the root node.
func (t *Tree) Root() Node { return t.node(rootID) }

// Lookup finds a node by its full path. Both "/" and "" are the root.
func (t *Tree) Lookup(path []byte) (Node, bool) {
	path = storedPath(path)
	return t.find(path, t.hash(path))
}

// Len returns the number of nodes.
func (t *Tree) Len() int { return t.nodeCount }

// Bytes returns the size of all paths and data.
func (t *Tree) Bytes() int64 { return t.byteCount }

// ACLs returns the table of the lists in use.
func (t *Tree) ACLs() *acl.Table { return t.acls }

// Ephemerals returns copies of the paths of a session's nodes, sorted.
func (t *Tree) Ephemerals(session int64) [][]byte {
	paths := make([][]byte, 0, len(t.ephemerals[session]))
	for id := range t.ephemerals[session] {
		paths = append(paths, bytes.Clone(t.node(id).Path()))
	}
	slices.SortFunc(paths, bytes.Compare)
	return paths
}

// Owners returns the sessions that have ephemeral nodes, sorted.
func (t *Tree) Owners() []int64 { return slices.Sorted(maps.Keys(t.ephemerals)) }

// EphemeralCount returns the number of ephemeral nodes.
func (t *Tree) EphemeralCount() int {
	count := 0
	for _, nodes := range t.ephemerals {
		count += len(nodes)
	}
	return count
}

// Reapable yields the containers and TTL nodes, in no fixed order.
func (t *Tree) Reapable() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		for id := range t.reapable {
			if !yield(t.node(id)) {
				return
			}
		}
	}
}

func storedPath(path []byte) []byte {
	if string(path) == zpath.Root {
		return path[:0]
	}
	return path
}

func (t *Tree) hash(path []byte) uint64 { return maphash.Bytes(t.seed, path) }

func (t *Tree) record(id nodeID) *record { return &t.pages[id/pageRecords][id%pageRecords] }

func (t *Tree) node(id nodeID) Node { return Node{t, t.record(id), id} }

func (t *Tree) find(path []byte, hash uint64) (Node, bool) {
	for id := range t.index.candidates(hash) {
		if n := t.node(id); bytes.Equal(n.Path(), path) {
			return n, true
		}
	}
	return Node{}, false
}

func (t *Tree) allocRecord() Node {
	id := t.firstFree
	if id != 0 {
		t.firstFree = t.record(id).next
	} else {
		id = t.unused
		if t.unused++; int(id/pageRecords) == len(t.pages) {
			t.pages = append(t.pages, new([pageRecords]record))
		}
	}
	t.capture.exclude(id)
	return t.node(id)
}

// insert adds a node that does not exist. The caller has acquired its list.
func (t *Tree) insert(parent Node, path, data []byte, list acl.Ref, meta Meta) Node {
	n := t.insertUnindexed(parent, path, data, list, meta)
	t.index.insert(t.hash(path), n.id)
	return n
}

func (t *Tree) insertUnindexed(parent Node, path, data []byte, list acl.Ref, meta Meta) Node {
	n := t.allocRecord()
	*n.rec = record{meta: meta, acl: list, pathLen: int32(len(path)), dataLen: dataLenOf(data)}
	n.rec.blob = t.arena.alloc(n.rec.blobSize())
	blob := n.blob()
	copy(blob[copy(blob, path):], data)
	n.rec.checksum.content = contentCRC(blob, nil)
	t.rehash(n)

	if n.id != rootID {
		parent.link(n)
	}
	t.nodeCount++
	t.byteCount += int64(len(blob))
	if session := meta.Owner.Session(); session != 0 {
		if t.ephemerals[session] == nil {
			t.ephemerals[session] = nodeSet{}
		}
		t.ephemerals[session][n.id] = struct{}{}
	} else if meta.Owner.Reapable() {
		t.reapable[n.id] = struct{}{}
	}
	return n
}

// remove takes out a node that has no children.
func (t *Tree) remove(n Node) {
	t.capture.preserve(n)
	if session := n.rec.meta.Owner.Session(); session != 0 {
		if delete(t.ephemerals[session], n.id); len(t.ephemerals[session]) == 0 {
			delete(t.ephemerals, session)
		}
	} else if n.rec.meta.Owner.Reapable() {
		delete(t.reapable, n.id)
	}
	t.nodeCount--
	t.byteCount -= int64(n.rec.blobSize())
	n.parent().unlink(n)
	t.index.remove(t.hash(n.Path()), n.id)
	t.digest.remove(&n.rec.checksum)
	t.acls.Release(n.rec.acl)
	t.arena.free(n.rec.blob, n.rec.blobSize())
	*n.rec = record{pathLen: freeRecord, next: t.firstFree}
	t.firstFree = n.id
}

// replaceData leaves the digest to the caller, who may have more to change.
func (t *Tree) replaceData(n Node, data []byte) {
	t.capture.preserve(n)
	path, oldBlob, oldSize := n.Path(), n.rec.blob, n.rec.blobSize()
	n.rec.dataLen = dataLenOf(data)
	if !fitsSameSlot(oldSize, n.rec.blobSize()) {
		n.rec.blob = t.arena.alloc(n.rec.blobSize())
		copy(n.blob(), path)
		t.arena.free(oldBlob, oldSize)
	}
	blob := n.blob()
	copy(blob[len(path):], data)
	n.rec.checksum.content = contentCRC(blob, nil)
	t.byteCount += int64(len(blob) - oldSize)
}

func (t *Tree) rehash(n Node) { t.digest.update(&n.rec.checksum, n.Path(), &n.rec.meta) }

func dataLenOf(data []byte) int32 {
	if data == nil {
		return nullData
	}
	return int32(len(data))
}
