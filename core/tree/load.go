package tree

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/zpath"
)

// OpenACLID is the id by which a snapshot refers to the open list, without listing it.
const OpenACLID = -1

const indexBatch = 128

// A Loader builds a tree from the contents of a snapshot.
type Loader struct {
	tree  *Tree
	lists map[int64]acl.Ref
	// branch ends with the node added last. Before it are its nearest ancestors.
	branch []Node
	// The nodes after indexedID, whose ids are consecutive, are not in the index yet. They go in as late as they can:
	// it then need not grow step by step, and its cache misses overlap.
	indexedID nodeID
	repeated  []byte // the first path found twice
}

// NewLoader returns a Loader that has nothing yet, not even a root.
func NewLoader() *Loader {
	return &Loader{tree: newEmpty(), lists: map[int64]acl.Ref{}}
}

// AddACL defines the list that nodes refer to by id.
func (l *Loader) AddACL(id int64, encoded []byte) { l.lists[id] = l.tree.acls.Acquire(encoded) }

// AddNode adds a node, after its parent. The root's path is empty. A fuzzy
// snapshot may refer to a list that it lacks: the node then gets acl.UnknownRef,
// until the transaction that set the list is replayed.
func (l *Loader) AddNode(path, data []byte, aclID int64, meta Meta) error {
	t := l.tree
	if (len(path) == 0) != (t.nodeCount == 0) {
		return fmt.Errorf("node %q is out of place: the root comes first, and once", path)
	}
	parent, found := l.findParent(path)
	if !found && len(path) > 0 {
		return fmt.Errorf("node %q has no parent", path)
	}
	list, known := acl.OpenRef, true
	if aclID != OpenACLID {
		list, known = l.lists[aclID]
	}
	if !known {
		list = acl.UnknownRef
	}
	t.acls.Retain(list)
	l.branch = append(l.branch, t.insertUnindexed(parent, path, data, list, meta))
	return nil
}

// findParent leaves the parent at the end of branch. It is there already if the nodes come depth first, as ZooKeeper's do.
func (l *Loader) findParent(path []byte) (Node, bool) {
	parentPath, name, _ := zpath.Split(path)
	if len(name) == 0 {
		return Node{}, false
	}
	for i, n := range slices.Backward(l.branch) {
		if int(n.rec.pathLen) > len(parentPath) {
			continue
		}
		if bytes.Equal(n.Path(), parentPath) {
			l.branch = l.branch[:i+1]
			return n, true
		}
		break
	}
	n, _, found := l.tree.parentOf(path)
	if !found {
		l.index()
		n, _, found = l.tree.parentOf(path)
	}
	l.branch = append(l.branch[:0], n)
	return n, found
}

func (l *Loader) index() {
	t := l.tree
	if t.nodeCount > 2*int(l.indexedID) {
		t.index.reserve(t.nodeCount)
	}
	var batch [indexBatch]uint64
	for int(l.indexedID) < t.nodeCount {
		hashes := batch[:min(t.nodeCount-int(l.indexedID), indexBatch)]
		for i := range hashes {
			hashes[i] = t.hash(t.node(l.indexedID + 1 + nodeID(i)).Path())
		}
		t.index.warm(hashes)
		for _, hash := range hashes {
			l.indexedID++
			l.indexNode(hash, t.node(l.indexedID))
		}
	}
}

func (l *Loader) indexNode(hash uint64, n Node) {
	for id := range l.tree.index.candidates(hash) {
		if l.repeated == nil && bytes.Equal(l.tree.node(id).Path(), n.Path()) {
			l.repeated = n.Path()
		}
	}
	l.tree.index.insert(hash, n.id)
}

// Finish returns the tree.
func (l *Loader) Finish() (*Tree, error) {
	if l.tree.nodeCount == 0 {
		return nil, errors.New("there is no root node")
	}
	l.index()
	if l.repeated != nil {
		return nil, fmt.Errorf("node %q appears twice", l.repeated)
	}
	for _, id := range slices.Sorted(maps.Keys(l.lists)) { // in order, so that equal snapshots give equal tables
		l.tree.acls.Release(l.lists[id])
	}
	l.tree.loadQuotas()
	return l.tree, nil
}
