package tree

import "github.com/paddock-zk/paddock/core/acl"

// nodeID numbers a record. Zero is no node.
type nodeID = uint32

const (
	rootID nodeID = 1

	nullData = -1 // as a dataLen

	recordBytes    = 72
	extensionBytes = 32
)

// A record is the fixed-size part that every node has. It holds no pointers.
type record struct {
	czxid, mzxid int64
	ctime, mtime int64
	version      int32
	checksum     checksum
	acl          acl.Ref
	blob         uint32 // in the arena: the full path, then the data
	pathLen      int32
	dataLen      int32
	extension    uint32 // zero for none

	// Children form a ring in order of creation.
	parent, next, prev nodeID
}

// An extension is the rest of a node. Most nodes have none: those that are persistent, and have never had a child or a new ACL.
type extension struct {
	pzxid              int64
	owner              Owner
	cversion, aversion int32
	numChildren        int32
	firstChild         nodeID
}

func (r *record) dataSize() int { return int(max(r.dataLen, 0)) }
func (r *record) blobSize() int { return int(r.pathLen) + r.dataSize() }

// impliedExtension stands for the one that a record lacks.
func (r *record) impliedExtension() extension { return extension{pzxid: r.czxid} }

func (t *Tree) extension(id uint32) *extension {
	return &t.extensions.Slab(id / pageRecords)[id%pageRecords]
}

// extension returns a copy of the node's own, or the implied one.
func (n Node) extension() extension {
	if n.rec.extension == 0 {
		return n.rec.impliedExtension()
	}
	return *n.tree.extension(n.rec.extension)
}

// extend returns the node's own extension, which it makes if need be.
func (n Node) extend() *extension {
	if n.rec.extension == 0 {
		n.rec.extension = n.tree.extensions.Alloc()
		*n.tree.extension(n.rec.extension) = n.rec.impliedExtension()
	}
	return n.tree.extension(n.rec.extension)
}

// Meta returns the stored metadata.
func (n Node) Meta() Meta {
	r, x := n.rec, n.extension()
	return Meta{
		Czxid: r.czxid, Mzxid: r.mzxid, Pzxid: x.pzxid, Ctime: r.ctime, Mtime: r.mtime, Owner: x.owner,
		Version: r.version, Cversion: x.cversion, Aversion: x.aversion, NumChildren: x.numChildren,
	}
}

// setMeta stores all but NumChildren, which follows from the links. It leaves the digest to the caller.
func (n Node) setMeta(m *Meta) {
	r := n.rec
	r.czxid, r.mzxid, r.ctime, r.mtime, r.version = m.Czxid, m.Mzxid, m.Ctime, m.Mtime, m.Version
	old := n.extension()
	if x := (extension{m.Pzxid, m.Owner, m.Cversion, m.Aversion, old.numChildren, old.firstChild}); x != old {
		*n.extend() = x
	}
}
