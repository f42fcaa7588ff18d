package tree

import (
	"bytes"
	"slices"

	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
)

// The changes in this file come from transactions, which were checked when they
// were prepared. One can still fail to fit when it is replayed over a fuzzy
// snapshot, which may already hold its effect or later ones. Each then reports
// that, and leaves the node as it was just after the transaction. Replay
// of the rest of the log brings back whatever came later.

// Create adds a node, and raises its parent's counter to parentCversion.
// If the node exists, it and its subtree are replaced, and the code is NodeExists.
func (t *Tree) Create(path, data, list []byte, owner Owner, parentCversion int32, at Stamp) (Node, wire.Code) {
	parent, name, ok := t.parentOf(path)
	if !ok {
		return Node{}, wire.NoNode
	}
	code := wire.OK
	if existing, exists := t.Lookup(path); exists {
		t.removeSubtree(parent, existing)
		code = wire.NodeExists
	}
	parentMeta := parent.Meta()
	if parentCversion == txn.NextCversion {
		parentCversion = parentMeta.Cversion + 1
	}
	parentMeta.childCreated(parentCversion, at.Zxid)
	t.changeMeta(parent, &parentMeta)
	n := t.insert(parent, path, data, t.acls.Acquire(list), newMeta(owner, at))
	t.quotaNodeCreated(parent.Path(), name)
	t.chargeQuota(path, 1, len(data))

	t.observer(wire.NodeCreated, path, n.ACL())
	t.childrenChanged(parent, path)
	return n, code
}

// Delete removes a node. If it has children they go too, and the code is NotEmpty.
// The parent's pzxid rises even if the node is already gone.
func (t *Tree) Delete(path []byte, zxid int64) wire.Code {
	parent, _, ok := t.parentOf(path)
	if !ok {
		return wire.NoNode
	}
	parentMeta := parent.Meta()
	parentMeta.childDeleted(zxid)
	t.changeMeta(parent, &parentMeta)
	n, exists := t.Lookup(path)
	if !exists {
		return wire.NoNode
	}
	code, list := wire.OK, n.ACL()
	if n.extension().numChildren > 0 {
		code = wire.NotEmpty
	}
	t.removeSubtree(parent, n)

	t.observer(wire.NodeDeleted, path, list)
	t.childrenChanged(parent, path)
	return code
}

// SetData replaces a node's data, and sets its version.
func (t *Tree) SetData(path, data []byte, version int32, at Stamp) (Node, wire.Code) {
	n, exists := t.Lookup(path)
	if !exists {
		return Node{}, wire.NoNode
	}
	growth := len(data) - n.rec.dataSize()
	t.replaceData(n, data)
	var meta Meta
	n.readMeta(&meta)
	meta.dataSet(version, at)
	t.rehash(n, &meta)
	t.chargeQuota(path, 0, growth)

	t.observer(wire.NodeDataChanged, path, n.ACL())
	return n, wire.OK
}

// SetACL replaces a node's list, and sets its aversion.
func (t *Tree) SetACL(path, list []byte, aversion int32) (Node, wire.Code) {
	n, exists := t.Lookup(path)
	if !exists {
		return Node{}, wire.NoNode
	}
	meta, old := n.Meta(), n.ACLRef()
	meta.Aversion = aversion
	t.changeMeta(n, &meta)
	n.extend().acl = t.acls.Acquire(list)
	t.acls.Release(old)
	return n, wire.OK
}

func (t *Tree) parentOf(path []byte) (parent Node, name []byte, ok bool) {
	parentPath, name, ok := zpath.Split(path)
	if !ok || len(name) == 0 {
		return Node{}, nil, false
	}
	// Not Lookup, which would take the parent of "//x" for the root.
	parent, ok = t.find(parentPath, t.hash(parentPath))
	return parent, name, ok
}

func (t *Tree) childrenChanged(parent Node, childPath []byte) {
	t.observer(wire.NodeChildrenChanged, childPath[:max(parent.rec.pathLen, 1)], parent.ACL())
}

func (t *Tree) removeSubtree(parent, top Node) {
	if top.extension().numChildren > 0 {
		for _, n := range slices.Backward(slices.Collect(top.Subtree())[1:]) {
			t.removeWithQuota(n.parent(), n)
		}
	}
	t.removeWithQuota(parent, top)
}

func (t *Tree) removeWithQuota(parent, n Node) {
	if t.quotas.paths.Len() == 0 {
		t.remove(parent, n)
		return
	}
	path, size := bytes.Clone(n.Path()), n.rec.dataSize()
	t.remove(parent, n)
	t.quotaNodeDeleted(path)
	t.chargeQuota(path, -1, -size)
}

// SetConfig shows an ensemble's membership in /zookeeper/config, which lies outside the digest, with no transaction.
func (t *Tree) SetConfig(text []byte, at Stamp) {
	path := []byte(zpath.Config)
	if n, exists := t.Lookup(path); !exists {
		t.Create(path, text, readOnlyACL(), 0, 0, at)
	} else if !bytes.Equal(n.Data(), text) {
		t.SetData(path, text, wire.AnyVersion, at)
	}
}
