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
	last  Node // the node added last
	// unindexed holds the hashes of the newest nodes, whose ids are consecutive. In a large
	// tree each visit to the index misses the cache, so they go in together.
	unindexed []uint64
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
	l.last = t.insertUnindexed(parent, path, data, list, meta)
	l.unindexed = append(l.unindexed, t.hash(path))
	if len(l.unindexed) == indexBatch {
		l.index()
	}
	return nil
}

// findParent looks first above the last node, where it is if the nodes come depth first, as ZooKeeper's do.
func (l *Loader) findParent(path []byte) (Node, bool) {
	parentPath, name, _ := zpath.Split(path)
	if len(name) == 0 {
		return Node{}, false
	}
	n := l.last
	for int(n.rec.pathLen) > len(parentPath) {
		n = n.parent()
	}
	if bytes.Equal(n.Path(), parentPath) {
		return n, true
	}
	l.index()
	n, _, found := l.tree.parentOf(path)
	return n, found
}

func (l *Loader) index() {
	t := l.tree
	t.index.warm(l.unindexed)
	for i, hash := range l.unindexed {
		n := t.node(l.last.id + 1 - nodeID(len(l.unindexed)-i))
		if _, exists := t.find(n.Path(), hash); exists && l.repeated == nil {
			l.repeated = n.Path()
		}
		t.index.insert(hash, n.id)
	}
	l.unindexed = l.unindexed[:0]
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
