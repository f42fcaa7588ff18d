// Package snapshot reads and writes ZooKeeper's snapshot.<zxid> files.
//
//	header     "ZKSN", int32 2, int64 -1
//	sessions   int32 count, then int64 id and int32 timeout for each
//	ACLs       int32 count, then int64 id and a vector for each
//	nodes      parents first: path, data, int64 ACL id, metadata; the path "/" ends them
//	checksum   int64 Adler-32 of all before it, and the string "/"
//	digest     optional: int64 zxid, int32 version, int64 tree digest, checksum
//	zxid       optional: int64 zxid, checksum
//
// Paddock lists a session twice if it has given it ZooKeeper's form of password.
// ZooKeeper reads the list into a map, so it sees the session once.
//
// Paddock's snapshots are exact: they hold the state as of the zxid in their
// name. ZooKeeper's are fuzzy: they may hold effects of later transactions too.
package snapshot

import (
	"io"
	"maps"
	"slices"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/internal/adler"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
)

const (
	magicAndVersion = "ZKSN\x00\x00\x00\x02"
	databaseID      = -1
	endMark         = "/"
)

// Format chooses how a snapshot is written.
type Format struct {
	Compression Compression
	// ZooKeeper rejects a snapshot with a section that its settings turn off, unless it is the last.
	WithDigest, WithZxid bool
}

// An Encoder produces the snapshot of a state as it is now, a step at a time,
// while the state goes on changing. Its methods need exclusive use of the state.
type Encoder struct {
	tree    *tree.Tree
	zxid    int64
	digest  uint64
	encoded []byte
}

// NewEncoder starts a snapshot. A state can have only one under way.
func NewEncoder(s *state.State) *Encoder {
	out := wire.AppendInt64([]byte(magicAndVersion), databaseID)
	ids := slices.AppendSeq(slices.Collect(maps.Keys(s.Sessions)), maps.Keys(s.ZooKeeperPasswords))
	slices.Sort(ids)
	out = wire.AppendInt32(out, int32(len(ids)))
	for _, id := range ids {
		out = wire.AppendInt32(wire.AppendInt64(out, id), s.Sessions[id])
	}
	out = wire.AppendInt32(out, int32(s.Tree.ACLs().Len()))
	for ref, list := range s.Tree.ACLs().All() {
		out = append(wire.AppendInt64(out, aclID(ref)), list.Encoded()...)
	}
	e := &Encoder{tree: s.Tree, zxid: s.LastZxid, digest: s.Tree.Digest(), encoded: out}
	s.Tree.BeginCapture(e.addNode)
	return e
}

// Zxid returns the zxid that the snapshot is as of.
func (e *Encoder) Zxid() int64 { return e.zxid }

// Step encodes about budget more bytes, and returns all that is ready for a
// Writer. It takes over spare, such as the previous chunk, as its next buffer.
func (e *Encoder) Step(budget int, spare []byte) (chunk []byte, last bool) {
	last = e.tree.StepCapture(budget)
	chunk, e.encoded = e.encoded, spare[:0]
	return chunk, last
}

// Abandon ends the snapshot before its last step.
func (e *Encoder) Abandon() { e.tree.AbandonCapture() }

func (e *Encoder) addNode(n tree.Node) {
	m := n.Meta()
	out := wire.AppendBuffer(wire.AppendBuffer(e.encoded, n.Path()), n.Data())
	for _, v := range [...]int64{aclID(n.ACLRef()), m.Czxid, m.Mzxid, m.Ctime, m.Mtime} {
		out = wire.AppendInt64(out, v)
	}
	out = wire.AppendInt32(wire.AppendInt32(wire.AppendInt32(out, m.Version), m.Cversion), m.Aversion)
	e.encoded = wire.AppendInt64(wire.AppendInt64(out, int64(m.Owner)), m.Pzxid)
}

func aclID(ref acl.Ref) int64 {
	if ref == acl.OpenRef {
		return tree.OpenACLID
	}
	return int64(ref)
}

// A Writer compresses and checksums an Encoder's chunks. It does not touch the state.
type Writer struct {
	stream   io.Writer
	finish   func() error
	checksum adler.Sum
	sections [][]byte // what follows the nodes, each followed by a checksum
}

// NewWriter returns the Writer for this snapshot.
func (e *Encoder) NewWriter(file io.Writer, format Format) *Writer {
	w := &Writer{checksum: adler.Empty, sections: [][]byte{wire.AppendText(nil, endMark)}}
	w.stream, w.finish = format.Compression.writer(file)
	if format.WithDigest {
		section := wire.AppendInt32(wire.AppendInt64(nil, e.zxid), txn.DigestVersion)
		w.sections = append(w.sections, wire.AppendInt64(section, int64(e.digest)))
	}
	if format.WithZxid {
		w.sections = append(w.sections, wire.AppendInt64(nil, e.zxid))
	}
	return w
}

// Write adds the next chunk.
func (w *Writer) Write(chunk []byte) error {
	w.checksum = w.checksum.Add(chunk)
	_, err := w.stream.Write(chunk)
	return err
}

// Finish ends the snapshot, after the last chunk.
func (w *Writer) Finish() error {
	var tail []byte
	for _, section := range w.sections {
		w.checksum = w.checksum.Add(section)
		checksum := wire.AppendText(wire.AppendInt64(nil, int64(w.checksum)), endMark)
		w.checksum = w.checksum.Add(checksum)
		tail = append(append(tail, section...), checksum...)
	}
	if _, err := w.stream.Write(tail); err != nil {
		return err
	}
	return w.finish()
}

// Write writes a whole snapshot of a state that is not changing.
func Write(file io.Writer, s *state.State, format Format) error {
	const step = 1 << 20
	e := NewEncoder(s)
	defer e.Abandon()
	w := e.NewWriter(file, format)
	var chunk []byte
	for last := false; !last; {
		chunk, last = e.Step(step, chunk)
		if err := w.Write(chunk); err != nil {
			return err
		}
	}
	return w.Finish()
}
