package tree

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"iter"

	"github.com/paddock-zk/paddock/core/zpath"
)

// A checksum is one node's share of the tree digest: a CRC-32 over its path,
// data and metadata. The tree digest is the wrapping sum of all shares.
type checksum struct {
	// content is the CRC as far as the end of the data, so that a change to the
	// metadata alone, such as a new child, need not read the data again.
	content uint32
	share   uint32
}

func contentCRC(path, data []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(path), crc32.IEEETable, data)
}

// A digester keeps a tree digest current.
type digester struct {
	sum     uint64
	scratch [64]byte // here rather than on the stack, from where it would escape to the heap
}

// update recomputes a node's share after a change.
func (d *digester) update(c *checksum, path []byte, m *Meta) {
	if bytes.HasPrefix(path, []byte(zpath.Reserved+"/")) {
		return // quota usage and the ensemble's members change without transactions
	}
	b, be := d.scratch[4:], binary.BigEndian
	be.PutUint64(b[0:], uint64(m.Czxid))
	be.PutUint64(b[8:], uint64(m.Mzxid))
	be.PutUint64(b[16:], uint64(m.Pzxid))
	be.PutUint64(b[24:], uint64(m.Ctime))
	be.PutUint64(b[32:], uint64(m.Mtime))
	be.PutUint32(b[40:], uint32(m.Version))
	be.PutUint32(b[44:], uint32(m.Cversion))
	be.PutUint32(b[48:], uint32(m.Aversion))
	be.PutUint64(b[52:], uint64(m.Owner))
	d.remove(c)
	// This is crc32.Update(c.content, b), but in 64 bytes, the least for which that uses
	// the processor's carry-less multiply. A CRC's state can be folded into the next four
	// bytes, and zeros ahead of them then change nothing.
	binary.LittleEndian.PutUint32(b, binary.LittleEndian.Uint32(b)^^c.content)
	c.share = crc32.Update(^uint32(0), crc32.IEEETable, d.scratch[:])
	d.sum += uint64(c.share)
}

func (d *digester) remove(c *checksum) {
	d.sum -= uint64(c.share)
	c.share = 0
}

// Digest returns the tree digest.
func (t *Tree) Digest() uint64 { return t.digest.sum }

// DigestIf returns what the digest would be if these nodes had the path and owner that edit gives them.
func (t *Tree) DigestIf(nodes iter.Seq[Node], edit func(path []byte, owner Owner) ([]byte, Owner)) uint64 {
	d := digester{sum: t.digest.sum}
	for n := range nodes {
		path, meta, c := n.Path(), n.rec.meta, n.rec.checksum
		path, meta.Owner = edit(path, meta.Owner)
		c.content = contentCRC(path, n.Data())
		d.update(&c, path, &meta)
	}
	return d.sum
}
