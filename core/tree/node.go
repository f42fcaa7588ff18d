package tree

import (
	"iter"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/wire"
)

// A Node is a handle on one node. It, and any slice that it returns, is valid until the tree changes
// or is compacted, even if the change is to another node.
type Node struct {
	tree *Tree
	rec  *record
	id   nodeID
}

func (n Node) blob() []byte { return n.tree.arena.bytes(n.rec.blob, n.rec.blobSize()) }

// Path returns the full path, which for the root is empty.
func (n Node) Path() []byte { return n.blob()[:n.rec.pathLen:n.rec.pathLen] }

// Data returns the node's data, which is nil if a client set it to null.
func (n Node) Data() []byte {
	if n.rec.dataLen == nullData {
		return nil
	}
	return n.blob()[n.rec.pathLen:]
}

// ACL returns the node's access control list.
func (n Node) ACL() *acl.List { return n.tree.acls.Get(n.ACLRef()) }

// ACLRef returns the list's place in the tree's table.
func (n Node) ACLRef() acl.Ref {
	if id, ok := n.rec.extensionID(); ok {
		return n.tree.extension(id).acl
	}
	return acl.Ref(n.rec.aclOrExtension)
}

// Stat returns the metadata as clients see it.
func (n Node) Stat() wire.Stat {
	var m Meta
	n.readMeta(&m)
	return wire.Stat{
		Czxid: m.Czxid, Mzxid: m.Mzxid, Pzxid: m.Pzxid, Ctime: m.Ctime, Mtime: m.Mtime,
		Version:        m.Version,
		Cversion:       2*m.Cversion - m.NumChildren, // creations plus deletions
		Aversion:       m.Aversion,
		EphemeralOwner: m.Owner.Session(),
		DataLength:     int32(n.rec.dataSize()),
		NumChildren:    m.NumChildren,
	}
}

// Children yields each child with its name, oldest first.
func (n Node) Children() iter.Seq2[[]byte, Node] {
	return func(yield func([]byte, Node) bool) {
		x := n.extension()
		id := x.firstChild
		for range x.numChildren {
			child := n.tree.node(id)
			if !yield(child.Path()[n.rec.pathLen+1:], child) {
				return
			}
			id = child.rec.next
		}
	}
}

// Subtree yields n and all its descendants, parents first.
func (n Node) Subtree() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		type siblings struct {
			next nodeID
			left int32
		}
		// The stack has no entry with none left, so a chain of only children needs no room.
		stack := append(make([]siblings, 0, 16), siblings{n.id, 1})
		for len(stack) > 0 {
			top := &stack[len(stack)-1]
			at := n.tree.node(top.next)
			if !yield(at) {
				return
			}
			top.next, top.left = at.rec.next, top.left-1
			if top.left == 0 {
				stack = stack[:len(stack)-1]
			}
			if x := at.extension(); x.numChildren > 0 {
				stack = append(stack, siblings{x.firstChild, x.numChildren})
			}
		}
	}
}

// parent is for any node but the root.
func (n Node) parent() Node {
	parent, _, _ := n.tree.parentOf(n.Path())
	return parent
}

func (n Node) link(child Node) {
	x := n.extend()
	x.numChildren++
	if x.firstChild == 0 {
		x.firstChild, child.rec.next, child.rec.prev = child.id, child.id, child.id
		return
	}
	first := n.tree.record(x.firstChild)
	child.rec.next, child.rec.prev = x.firstChild, first.prev
	n.tree.record(first.prev).next = child.id
	first.prev = child.id
}

// replaceLinksTo points the parent and the siblings at n, which is a copy of the record oldID.
func (n Node) replaceLinksTo(oldID nodeID) {
	if siblings := n.parent().extend(); siblings.firstChild == oldID {
		siblings.firstChild = n.id
	}
	if n.rec.next == oldID {
		n.rec.next, n.rec.prev = n.id, n.id
	} else {
		n.tree.record(n.rec.prev).next = n.id
		n.tree.record(n.rec.next).prev = n.id
	}
}

func (n Node) unlink(child Node) {
	n.tree.record(child.rec.prev).next = child.rec.next
	n.tree.record(child.rec.next).prev = child.rec.prev
	x := n.extend()
	x.numChildren--
	if x.numChildren == 0 {
		x.firstChild = 0
	} else if x.firstChild == child.id {
		x.firstChild = child.rec.next
	}
}
