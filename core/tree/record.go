package tree

import "github.com/paddock-zk/paddock/core/acl"

// nodeID numbers a record. Zero is no node.
type nodeID = uint32

const (
	rootID nodeID = 1

	nullData = -1 // as a dataLen

	recordBytes    = 64 // one cache line
	extensionBytes = 40

	hasExtension = 1 << 31
)

// A record is the fixed-size part that every node has. It holds no pointers.
type record struct {
	czxid, mzxid int64
	ctime, mtime int64
	version      int32
	checksum     checksum
	blob         uint32 // in the arena: the full path, then the data
	pathLen      int32
	dataLen      int32
	// aclOrExtension is an acl.Ref, or else hasExtension plus the number of the extension, which holds the Ref.
	aclOrExtension uint32

	// Children form a ring in order of creation. Their parent is found by its path.
	next, prev nodeID
}

// An extension is the rest of a node. Most nodes have none: those that are persistent, and have never had a child or a new ACL.
type extension struct {
	pzxid              int64
	owner              Owner
	cversion, aversion int32
	numChildren        int32
	firstChild         nodeID
	acl                acl.Ref
}

func (r *record) dataSize() int { return int(max(r.dataLen, 0)) }
func (r *record) blobSize() int { return int(r.pathLen) + r.dataSize() }

func (r *record) extensionID() (id uint32, ok bool) {
	return r.aclOrExtension &^ hasExtension, r.aclOrExtension&hasExtension != 0
}

func (t *Tree) extension(id uint32) *extension {
	return &t.extensions.Slab(id / pageRecords)[id%pageRecords]
}

// extension returns a copy of the node's own, or the one that the record implies.
func (n Node) extension() extension {
	if id, ok := n.rec.extensionID(); ok {
		return *n.tree.extension(id)
	}
	return extension{pzxid: n.rec.czxid, acl: acl.Ref(n.rec.aclOrExtension)}
}

// extend returns the node's own extension, which it makes if need be.
func (n Node) extend() *extension {
	if id, ok := n.rec.extensionID(); ok {
		return n.tree.extension(id)
	}
	return n.newExtension()
}

// newExtension gives the node a copy of the one that it has or implies.
func (n Node) newExtension() *extension {
	id := n.tree.extensions.Alloc()
	x := n.tree.extension(id)
	*x = n.extension()
	n.rec.aclOrExtension = id | hasExtension
	return x
}

// Meta returns the stored metadata.
func (n Node) Meta() (m Meta) {
	n.readMeta(&m)
	return m
}

// readMeta is for each write's path. A struct that is copied just after its fields were set stalls the processor.
func (n Node) readMeta(m *Meta) {
	r := n.rec
	m.Czxid, m.Mzxid, m.Ctime, m.Mtime, m.Version = r.czxid, r.mzxid, r.ctime, r.mtime, r.version
	if id, ok := r.extensionID(); ok {
		x := n.tree.extension(id)
		m.Pzxid, m.Owner, m.Cversion, m.Aversion, m.NumChildren = x.pzxid, x.owner, x.cversion, x.aversion, x.numChildren
	} else {
		m.Pzxid, m.Owner, m.Cversion, m.Aversion, m.NumChildren = r.czxid, 0, 0, 0, 0
	}
}

// setMeta stores all but NumChildren, which follows from the links. It leaves the digest to the caller.
func (n Node) setMeta(m *Meta) {
	r := n.rec
	r.czxid, r.mzxid, r.ctime, r.mtime, r.version = m.Czxid, m.Mzxid, m.Ctime, m.Mtime, m.Version
	if _, extended := r.extensionID(); extended || m.Pzxid != m.Czxid || m.Owner != 0 || m.Cversion != 0 || m.Aversion != 0 {
		x := n.extend()
		x.pzxid, x.owner, x.cversion, x.aversion = m.Pzxid, m.Owner, m.Cversion, m.Aversion
	}
}
