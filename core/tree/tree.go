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

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/internal/shrink"
	"github.com/paddock-zk/paddock/core/internal/slab"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
)

const (
	pageShift   = 10
	pageRecords = 1 << pageShift
)

// An Observer is told of each change that a watch could see, with the ACL that applies to it.
type Observer func(event wire.EventType, path []byte, list *acl.List)

// A Tree is a hierarchy of nodes. Many may read it at once, while none changes it.
type Tree struct {
	records    slab.Pool[*[pageRecords]record]
	extensions slab.Pool[*[pageRecords]extension]
	arena      arena
	compaction compaction
	index      index
	seed       maphash.Seed
	acls       *acl.Table

	nodeCount int
	byteCount int64
	digest    digester

	ephemerals shrink.Map[int64, *nodeSet] // by session
	reapable   nodeSet
	quotas     quotas

	capture  *capture
	observer Observer
}

func newEmpty() *Tree {
	t := &Tree{
		records:    slab.NewPool(pageShift, func() *[pageRecords]record { return new([pageRecords]record) }),
		extensions: slab.NewPool(pageShift, func() *[pageRecords]extension { return new([pageRecords]extension) }),
		compaction: compaction{minExcess: minExcessBytes},
		seed:       maphash.MakeSeed(),
		acls:       acl.NewTable(),
		quotas:     quotas{lengths: zpath.Lengths{}},
		observer:   func(wire.EventType, []byte, *acl.List) {},
	}
	t.records.Alloc() // id 0 stands for none
	t.arena.init()
	return t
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

// Observe sets who is told of changes.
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

func storedPath(path []byte) []byte {
	if string(path) == zpath.Root {
		return path[:0]
	}
	return path
}

func (t *Tree) hash(path []byte) uint64 { return maphash.Bytes(t.seed, path) }

func (t *Tree) record(id nodeID) *record { return &t.records.Slab(id / pageRecords)[id%pageRecords] }

func (t *Tree) node(id nodeID) Node { return Node{t, t.record(id), id} }

func (t *Tree) find(path []byte, hash uint64) (Node, bool) {
	for id := range t.index.candidates(hash) {
		if n := t.node(id); bytes.Equal(n.Path(), path) {
			return n, true
		}
	}
	return Node{}, false
}

// insert adds a node that does not exist. The caller has acquired its list.
func (t *Tree) insert(parent Node, path, data []byte, list acl.Ref, meta Meta) Node {
	n := t.insertUnindexed(parent, path, data, list, meta)
	t.index.insert(t.hash(path), n.id)
	return n
}

func (t *Tree) insertUnindexed(parent Node, path, data []byte, list acl.Ref, meta Meta) Node {
	n := t.node(t.records.Alloc())
	t.capture.exclude(n.id)
	*n.rec = record{aclOrExtension: uint32(list), pathLen: int32(len(path)), dataLen: dataLenOf(data)}
	n.rec.blob = t.arena.alloc(n.rec.blobSize())
	blob := n.blob()
	copy(blob[copy(blob, path):], data)
	t.rehash(n, &meta)

	if n.id != rootID {
		parent.link(n)
	}
	t.nodeCount++
	t.byteCount += int64(len(blob))
	t.addOwned(n)
	return n
}

// remove takes out a node that has no children.
func (t *Tree) remove(parent, n Node) {
	t.capture.preserve(n)
	t.removeOwned(n)
	t.nodeCount--
	t.byteCount -= int64(n.rec.blobSize())
	parent.unlink(n)
	t.index.remove(t.hash(n.Path()), n.id)
	t.digest.set(&n.rec.checksum, 0)
	t.acls.Release(n.ACLRef())
	t.compaction.freedBytes += recordBytes + t.arena.free(n.rec.blob, n.rec.blobSize())
	if id, ok := n.rec.extensionID(); ok {
		t.compaction.freedBytes += extensionBytes
		t.extensions.Free(id)
	}
	t.records.Free(n.id)
}

// replaceData leaves the digest to the caller, who may have more to change.
func (t *Tree) replaceData(n Node, data []byte) {
	t.capture.preserve(n)
	path, oldBlob, oldSize := n.Path(), n.rec.blob, n.rec.blobSize()
	n.rec.dataLen = dataLenOf(data)
	if !fitsSameSlot(oldSize, n.rec.blobSize()) {
		n.rec.blob = t.arena.alloc(n.rec.blobSize())
		copy(n.blob(), path)
		t.compaction.freedBytes += t.arena.free(oldBlob, oldSize)
	}
	blob := n.blob()
	copy(blob[len(path):], data)
	t.byteCount += int64(len(blob) - oldSize)
}

// rehash stores the metadata that goes with new data.
func (t *Tree) rehash(n Node, meta *Meta) {
	n.setMeta(meta)
	t.digest.update(&n.rec.checksum, n.Path(), n.Data(), meta)
}

// changeMeta is for a change that leaves the data as it is.
func (t *Tree) changeMeta(n Node, meta *Meta) {
	t.capture.preserve(n)
	old := n.Meta()
	n.setMeta(meta)
	t.digest.updateMeta(&n.rec.checksum, n.Path(), &old, meta)
}

func dataLenOf(data []byte) int32 {
	if data == nil {
		return nullData
	}
	return int32(len(data))
}
