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
	scratch [512]byte // here rather than on the stack, from where it would escape to the heap
}

const metaBytes = 60

// isDigested is false for quota usage and the ensemble's members, which change without transactions.
func isDigested(path []byte) bool { return !bytes.HasPrefix(path, []byte(zpath.Reserved+"/")) }

// update computes a node's share.
func (d *digester) update(c *checksum, path, data []byte, m *Meta) {
	if isDigested(path) {
		d.set(c, d.share(path, data, m))
	}
}

// updateMeta is for a change to the metadata alone, such as a new child. It need not read
// the data again: a CRC changes by the same bits whatever comes before the change.
func (d *digester) updateMeta(c *checksum, path []byte, old, m *Meta) {
	if isDigested(path) {
		d.set(c, *c^d.share(nil, nil, old)^d.share(nil, nil, m))
	}
}

func (d *digester) set(c *checksum, share checksum) {
	d.sum += uint64(share) - uint64(*c)
	*c = share
}

// share gathers a small node in one piece, since each call of crc32 costs as much as some hundred bytes do.
func (d *digester) share(path, data []byte, m *Meta) checksum {
	var crc uint32
	if len(path)+len(data)+metaBytes > len(d.scratch) {
		crc = crc32.Update(crc32.ChecksumIEEE(path), crc32.IEEETable, data)
		path, data = nil, nil
	}
	// crc32 uses the processor's carry-less multiply only for blocks of 16 bytes, four or more, so zeros
	// go in front. They change nothing if the CRC's state starts at zero, and is folded into the next four bytes.
	size := len(path) + len(data) + metaBytes
	padded := d.scratch[:(size+15)&^15]
	*(*[16]byte)(padded) = [16]byte{}
	b := padded[len(padded)-size:]
	copy(b[copy(b, path):], data)
	putMeta((*[metaBytes]byte)(b[size-metaBytes:]), m)
	binary.LittleEndian.PutUint32(b, binary.LittleEndian.Uint32(b)^^crc)
	return checksum(crc32.Update(^uint32(0), crc32.IEEETable, padded))
}

func putMeta(b *[metaBytes]byte, m *Meta) {
	be := binary.BigEndian
	be.PutUint64(b[0:], uint64(m.Czxid))
	be.PutUint64(b[8:], uint64(m.Mzxid))
	be.PutUint64(b[16:], uint64(m.Pzxid))
	be.PutUint64(b[24:], uint64(m.Ctime))
	be.PutUint64(b[32:], uint64(m.Mtime))
	be.PutUint32(b[40:], uint32(m.Version))
	be.PutUint32(b[44:], uint32(m.Cversion))
	be.PutUint32(b[48:], uint32(m.Aversion))
	be.PutUint64(b[52:], uint64(m.Owner))
}

// Digest returns the tree digest.
func (t *Tree) Digest() uint64 { return t.digest.sum }

// DigestIf returns what the digest would be if these nodes had the path and owner that edit gives them.
func (t *Tree) DigestIf(nodes iter.Seq[Node], edit func(path []byte, owner Owner) ([]byte, Owner)) uint64 {
	d := digester{sum: t.digest.sum}
	for n := range nodes {
		path, meta, c := n.Path(), n.Meta(), n.rec.checksum
		path, meta.Owner = edit(path, meta.Owner)
		d.update(&c, path, n.Data(), &meta)
	}
	return d.sum
}
