package proto

import (
	"bytes"
	"strings"

	"github.com/paddock-zk/paddock/core/wire"
)

// Reply is a decoded frame from a server, or one item of a multi's reply.
// Fields that the frame does not carry are zero.
type Reply struct {
	wire.ReplyHeader
	Op     wire.Op // of the request, or as a multi's item gives it; zero for an event
	Path   string
	Data   []byte // nil is null
	Stat   *wire.Stat
	ACL    []wire.ACL
	Names  []string // children, ephemerals, or whoAmI's "scheme:user"
	Number int32    // getAllChildrenNumber, addWatch, or the body of a failed item
	Items  []Reply
	Event  wire.EventType
	State  int32 // of an event
}

// IsEvent reports whether the frame is a watch's notification.
func (r Reply) IsEvent() bool { return r.Xid == wire.XidNotification }

// Code returns the reply's error. For a failed multi that is the error of the item at fault.
func (r Reply) Code() wire.Code {
	for _, item := range r.Items {
		if r.Op == wire.OpMulti && item.Err != wire.OK {
			return item.Err
		}
	}
	return r.Err
}

// String gives the fields that are set, on one line.
func (r Reply) String() string {
	var line fields
	line.add(r.IsEvent(), "%v", r.Event)
	line.add(!r.IsEvent(), "%v %v", r.Op, r.Err)
	line.add(r.Zxid != 0, "zxid=%#x", r.Zxid)
	line.add(r.Path != "", "%q", r.Path)
	line.add(r.Data != nil, "data=%.60q", r.Data)
	line.add(r.ACL != nil, "acl=%s", formatACL(r.ACL))
	line.add(r.Names != nil, "%q", r.Names)
	line.add(r.Number != 0, "%d", r.Number)
	line.add(r.Stat != nil, "%+v", r.Stat)
	line.add(r.Items != nil, "%s", joinItems(r.Items))
	return strings.Join(line, " ")
}

func (r *Reply) readBody(d *wire.Decoder) {
	switch r.Op {
	case wire.OpCreate, wire.OpSync:
		r.Path = readString(d)
	case wire.OpCreate2, wire.OpCreateContainer, wire.OpCreateTTL:
		r.Path, r.Stat = readString(d), new(d.Stat())
	case wire.OpExists, wire.OpSetData, wire.OpSetACL:
		r.Stat = new(d.Stat())
	case wire.OpGetData, wire.OpReconfig:
		r.Data, r.Stat = bytes.Clone(d.Buffer()), new(d.Stat())
	case wire.OpGetACL:
		r.ACL, r.Stat = readVector(d, readACL), new(d.Stat())
	case wire.OpGetChildren, wire.OpGetEphemerals:
		r.Names = readVector(d, readString)
	case wire.OpGetChildren2:
		r.Names, r.Stat = readVector(d, readString), new(d.Stat())
	case wire.OpWhoAmI:
		r.Names = readVector(d, readIdentity)
	case wire.OpGetAllChildrenNumber, wire.OpAddWatch, wire.OpError:
		r.Number = d.Int32()
	case wire.OpSASL:
		r.Data = bytes.Clone(d.Buffer())
	case wire.OpMulti, wire.OpMultiRead:
		r.Items = readItems(d)
	}
}

func readItems(d *wire.Decoder) []Reply {
	items := []Reply{}
	for {
		header := d.MultiHeader()
		if header == (wire.MultiHeader{Op: wire.OpError, Done: true, Err: -1}) {
			return items
		}
		if header.Done || header.Op == wire.OpMulti || header.Op == wire.OpMultiRead || d.Failed() {
			d.Fail()
			return nil
		}
		item := Reply{ReplyHeader: wire.ReplyHeader{Err: header.Err}, Op: header.Op}
		item.readBody(d)
		items = append(items, item)
	}
}

// readVector fails on null, which ZooKeeper never sends and some clients cannot read.
func readVector[T any](d *wire.Decoder, read func(*wire.Decoder) T) []T {
	count := d.Int32()
	if count < 0 {
		d.Fail()
	}
	items := []T{}
	for ; count > 0 && !d.Failed(); count-- {
		items = append(items, read(d))
	}
	return items
}

func readACL(d *wire.Decoder) wire.ACL {
	return wire.ACL{Perms: wire.Perm(d.Int32()), Scheme: readString(d), ID: readString(d)}
}

func readIdentity(d *wire.Decoder) string { return readString(d) + ":" + readString(d) }

func readString(d *wire.Decoder) string {
	if b := d.Buffer(); b != nil {
		return string(b)
	}
	return Null
}
