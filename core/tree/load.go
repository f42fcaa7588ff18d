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

// OpenACLID is the id by which a snapshot cites the open list, without listing it.
const OpenACLID = -1

// A Loader builds a tree from the contents of a snapshot.
type Loader struct {
	tree       *Tree
	lists      map[int64]acl.Ref
	lastParent Node // siblings mostly come together
}

// NewLoader returns a Loader that has nothing yet, not even a root.
func NewLoader() *Loader {
	return &Loader{tree: newEmpty(), lists: map[int64]acl.Ref{}}
}

// AddACL defines the list that nodes cite by id.
func (l *Loader) AddACL(id int64, encoded []byte) { l.lists[id] = l.tree.acls.Acquire(encoded) }

// AddNode adds a node, after its parent. The root's path is empty. A fuzzy
// snapshot may cite a list that it lacks: the node then gets acl.UnknownRef,
// until the transaction that set the list is replayed.
func (l *Loader) AddNode(path, data []byte, aclID int64, meta Meta) error {
	t := l.tree
	if (len(path) == 0) != (t.nodeCount == 0) {
		return fmt.Errorf("node %q is out of place: the root comes first, and once", path)
	}
	if len(path) > 0 {
		if !l.findParent(path) {
			return fmt.Errorf("node %q has no parent", path)
		}
		if _, exists := t.Lookup(path); exists {
			return fmt.Errorf("node %q appears twice", path)
		}
	}
	list, known := acl.OpenRef, true
	if aclID != OpenACLID {
		list, known = l.lists[aclID]
	}
	if !known {
		list = acl.UnknownRef
	}
	t.acls.Retain(list)
	meta.NumChildren = 0
	t.insert(l.lastParent, path, data, list, meta)
	return nil
}

func (l *Loader) findParent(path []byte) (found bool) {
	parentPath, name, _ := zpath.Split(path)
	if l.lastParent.rec != nil && len(name) > 0 && bytes.Equal(l.lastParent.Path(), parentPath) {
		return true
	}
	l.lastParent, _, found = l.tree.parentOf(path)
	return found
}

// Finish returns the tree.
func (l *Loader) Finish() (*Tree, error) {
	if l.tree.nodeCount == 0 {
		return nil, errors.New("there is no root node")
	}
	for _, id := range slices.Sorted(maps.Keys(l.lists)) { // in order, since freed refs are reused in order
		l.tree.acls.Release(l.lists[id])
	}
	l.tree.loadQuotas()
	return l.tree, nil
}
