// Package txn encodes and decodes ZooKeeper's transactions: the payloads of log records.
//
//	header   session, cxid, zxid, time, type
//	body     by type
//	digest   optional: int32 2, then the int64 digest of the tree after the transaction
//	mark     optional, Paddock's own: "PDK1" on the first record of each synced batch
//
// ZooKeeper ignores the mark: it is too short to be taken for a digest.
package txn

import (
	"bytes"
	"fmt"

	"github.com/paddock-zk/paddock/core/wire"
)

const (
	// HeaderSize is the length of an encoded Header.
	HeaderSize = 32
	// DigestVersion numbers the way that tree digests are computed.
	DigestVersion = 2
	// NextCversion stands for the parent's counter in creates from before ZooKeeper logged it.
	NextCversion = -1

	// ZooKeeperPasswordCxid marks a createSession that gives the session ZooKeeper's form of password.
	// The session may be open already. ZooKeeper ignores the cxid, and only stores the timeout again.
	ZooKeeperPasswordCxid = -10

	// MarkSize is what the mark adds to a payload.
	MarkSize = len(batchMark)

	digestSize = 12
	batchMark  = "PDK1"
)

// Header says who caused a transaction, and where it stands in history.
type Header struct {
	Session int64
	Cxid    int32
	Zxid    int64
	Time    int64 // milliseconds since 1970
	Type    wire.Op
}

// A Change is the body of a transaction, or one step of a multi.
// Each type uses only some of the fields.
type Change struct {
	Type      wire.Op
	Path      []byte
	Data      []byte
	ACL       []byte    // an encoded vector
	Version   int32     // the node's new version or aversion; in a create, the parent's new cversion
	Ephemeral bool      // create, create2
	TTL       int64     // createTTL, in milliseconds
	TimeoutMs int32     // createSession
	Err       wire.Code // error
}

// Txn is one transaction. A decoded Txn points into its payload.
type Txn struct {
	Header
	// Changes holds the steps of a multi, nothing for closeSession, and otherwise one Change.
	Changes []Change
	// Ephemerals lists nodes that closeSession deletes; the session's others go too.
	Ephemerals [][]byte
	// Unlisted is true for the older closeSession, which has no body.
	Unlisted bool

	Digest    uint64
	HasDigest bool
	// StartsBatch proves that Paddock had synced every earlier record before it wrote this one.
	StartsBatch bool
}

// Reset makes t an empty transaction with header h, keeping its storage.
func (t *Txn) Reset(h Header) {
	*t = Txn{Header: h, Changes: t.Changes[:0], Ephemerals: t.Ephemerals[:0]}
}

// Failure returns the code of a refused write, or OK. A transaction that failed changes nothing.
func (t *Txn) Failure() wire.Code {
	for i := range t.Changes {
		if change := &t.Changes[i]; change.Type == wire.OpError && change.Err != wire.OK {
			return change.Err
		}
	}
	return wire.OK
}

// Epoch returns the upper half of a zxid, which numbers an ensemble's leaders.
func Epoch(zxid int64) int64 { return zxid >> 32 }

// Follows reports whether next can come straight after last: it is the next
// number, or the first of a later epoch.
func Follows(last, next int64) bool {
	return next == last+1 || (Epoch(next) > Epoch(last) && uint32(next) <= 1)
}

// PeekZxid returns the zxid in a payload of at least HeaderSize bytes.
func PeekZxid(payload []byte) int64 {
	d := wire.NewDecoder(payload[12:])
	return d.Int64()
}

// PeekHeader returns the header of a payload.
func PeekHeader(payload []byte) Header {
	d := wire.NewDecoder(payload)
	return decodeHeader(&d)
}

func decodeHeader(d *wire.Decoder) Header {
	return Header{Session: d.Int64(), Cxid: d.Int32(), Zxid: d.Int64(), Time: d.Int64(), Type: wire.Op(d.Int32())}
}

// AppendMark adds the mark to a payload that has none.
func AppendMark(payload []byte) []byte { return append(payload, batchMark...) }

// Unmarked returns the payload that t was decoded from, without any mark. A mark applies to one server's log only.
func (t *Txn) Unmarked(payload []byte) []byte {
	if t.StartsBatch {
		return payload[:len(payload)-len(batchMark)]
	}
	return payload
}

// Append appends the payload.
func (t *Txn) Append(dst []byte) []byte {
	dst = wire.AppendInt32(wire.AppendInt64(dst, t.Session), t.Cxid)
	dst = wire.AppendInt64(wire.AppendInt64(dst, t.Zxid), t.Time)
	dst = wire.AppendInt32(dst, int32(t.Type))
	switch t.Type {
	case wire.OpMulti:
		dst = wire.AppendInt32(dst, int32(len(t.Changes)))
		for i := range t.Changes {
			step, mark := wire.BeginFrame(wire.AppendInt32(dst, int32(t.Changes[i].Type)))
			dst = wire.EndFrame(t.Changes[i].append(step), mark)
		}
	case wire.OpCloseSession:
		if !t.Unlisted {
			dst = wire.AppendBuffers(dst, t.Ephemerals)
		}
	default:
		dst = t.Changes[0].append(dst)
	}
	if t.HasDigest {
		dst = wire.AppendInt64(wire.AppendInt32(dst, DigestVersion), int64(t.Digest))
	}
	if t.StartsBatch {
		dst = AppendMark(dst)
	}
	return dst
}

// Decode reads a payload into t, reusing t's storage.
func (t *Txn) Decode(payload []byte) error {
	d := wire.NewDecoder(payload)
	t.Reset(decodeHeader(&d))
	switch t.Type {
	case wire.OpMulti:
		for range d.Count(8) {
			stepType, step := wire.Op(d.Int32()), wire.NewDecoder(d.Buffer())
			t.decodeChange(&step, stepType)
			if step.Failed() || stepType == wire.OpCreateSession {
				d.Fail()
				break
			}
		}
	case wire.OpCloseSession:
		t.Unlisted = isTrailer(d.Rest())
		if !t.Unlisted {
			t.Ephemerals = d.Buffers(t.Ephemerals)
		}
	default:
		t.decodeChange(&d, t.Type)
	}
	if d.Failed() {
		return fmt.Errorf("transaction %#x of type %v is malformed or of an unknown type", t.Zxid, t.Type)
	}
	if len(d.Rest()) >= digestSize {
		t.HasDigest, t.Digest = d.Int32() == DigestVersion, uint64(d.Int64())
	}
	t.StartsBatch = string(d.Rest()) == batchMark
	return nil
}

// isTrailer tells a closeSession without a body from one with: a digest starts
// like a list of two paths, but two paths cannot be that short.
func isTrailer(rest []byte) bool {
	if len(rest) == len(batchMark) || len(rest) == digestSize+len(batchMark) {
		rest = bytes.TrimSuffix(rest, []byte(batchMark))
	}
	d := wire.NewDecoder(rest)
	return len(rest) == 0 || (len(rest) == digestSize && d.Int32() == DigestVersion)
}

func (t *Txn) decodeChange(d *wire.Decoder, changeType wire.Op) {
	t.Changes = append(t.Changes, Change{Type: changeType})
	c := &t.Changes[len(t.Changes)-1]
	switch changeType {
	case wire.OpCreate, wire.OpCreate2:
		c.Path, c.Data, c.ACL, c.Ephemeral = d.Buffer(), d.Buffer(), d.EncodedACLs(), d.Bool()
		c.Version = NextCversion
		if len(d.Rest()) > 0 || changeType == wire.OpCreate2 {
			c.Version = d.Int32()
		}
	case wire.OpCreateContainer, wire.OpCreateTTL:
		c.Path, c.Data, c.ACL, c.Version = d.Buffer(), d.Buffer(), d.EncodedACLs(), d.Int32()
		if changeType == wire.OpCreateTTL {
			c.TTL = d.Int64()
		}
	case wire.OpDelete, wire.OpDeleteContainer:
		c.Path = d.Buffer()
	case wire.OpSetData, wire.OpReconfig:
		c.Path, c.Data, c.Version = d.Buffer(), d.Buffer(), d.Int32()
	case wire.OpSetACL:
		c.Path, c.ACL, c.Version = d.Buffer(), d.EncodedACLs(), d.Int32()
	case wire.OpCheck:
		c.Path, c.Version = d.Buffer(), d.Int32()
	case wire.OpCreateSession:
		c.TimeoutMs = d.Int32()
	case wire.OpError:
		c.Err = wire.Code(d.Int32())
	default:
		d.Fail()
	}
}

func (c *Change) append(dst []byte) []byte {
	switch c.Type {
	case wire.OpCreateSession:
		return wire.AppendInt32(dst, c.TimeoutMs)
	case wire.OpError:
		return wire.AppendInt32(dst, int32(c.Err))
	}
	dst = wire.AppendBuffer(dst, c.Path)
	switch c.Type {
	case wire.OpDelete, wire.OpDeleteContainer:
		return dst
	case wire.OpCreate, wire.OpCreate2:
		dst = wire.AppendBool(append(wire.AppendBuffer(dst, c.Data), c.ACL...), c.Ephemeral)
	case wire.OpCreateContainer, wire.OpCreateTTL:
		dst = append(wire.AppendBuffer(dst, c.Data), c.ACL...)
	case wire.OpSetData, wire.OpReconfig:
		dst = wire.AppendBuffer(dst, c.Data)
	case wire.OpSetACL:
		dst = append(dst, c.ACL...)
	}
	dst = wire.AppendInt32(dst, c.Version)
	if c.Type == wire.OpCreateTTL {
		dst = wire.AppendInt64(dst, c.TTL)
	}
	return dst
}
