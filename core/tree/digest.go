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
type checksum uint32

// A digester keeps a tree digest current.
type digester struct {
	sum     uint64
	scratch [64]byte // here rather than on the stack, from where it would escape to the heap
}

// isDigested is false for quota usage and the ensemble's members, which change without transactions.
func isDigested(path []byte) bool { return !bytes.HasPrefix(path, []byte(zpath.Reserved+"/")) }

func contentCRC(path, data []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(path), crc32.IEEETable, data)
}

// update computes a node's share. content is the CRC of its path and data.
func (d *digester) update(c *checksum, path []byte, content uint32, m *Meta) {
	if isDigested(path) {
		d.set(c, d.appendMeta(content, m))
	}
}

// updateMeta is for a change to the metadata alone, such as a new child. It need not read
// the data again: a CRC changes by the same bits whatever comes before the change.
func (d *digester) updateMeta(c *checksum, path []byte, old, m *Meta) {
	if isDigested(path) {
		d.set(c, *c^d.appendMeta(0, old)^d.appendMeta(0, m))
	}
}

func (d *digester) set(c *checksum, share checksum) {
	d.sum += uint64(share) - uint64(*c)
	*c = share
}

func (d *digester) appendMeta(crc uint32, m *Meta) checksum {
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
	// This is crc32.Update(crc, b), but in 64 bytes, the least for which that uses
	// the processor's carry-less multiply. A CRC's state can be folded into the next four
	// bytes, and zeros ahead of them then change nothing.
	binary.LittleEndian.PutUint32(b, binary.LittleEndian.Uint32(b)^^crc)
	return checksum(crc32.Update(^uint32(0), crc32.IEEETable, d.scratch[:]))
}

// Digest returns the tree digest.
func (t *Tree) Digest() uint64 { return t.digest.sum }

// DigestIf returns what the digest would be if these nodes had the path and owner that edit gives them.
func (t *Tree) DigestIf(nodes iter.Seq[Node], edit func(path []byte, owner Owner) ([]byte, Owner)) uint64 {
	d := digester{sum: t.digest.sum}
	for n := range nodes {
		path, meta, c := n.Path(), n.Meta(), n.rec.checksum
		path, meta.Owner = edit(path, meta.Owner)
		d.update(&c, path, contentCRC(path, n.Data()), &meta)
	}
	return d.sum
}
