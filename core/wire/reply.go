package wire

import (
	"encoding/binary"
	"slices"
)

// ReplyHeaderSize is the length of an encoded ReplyHeader.
const ReplyHeaderSize = 16

// ReplyHeader starts each frame that a server sends after the handshake.
// A body follows only if Err is OK.
type ReplyHeader struct {
	Xid  int32
	Zxid int64
	Err  Code
}

// Append appends the header.
func (h ReplyHeader) Append(dst []byte) []byte {
	return AppendInt32(AppendInt64(AppendInt32(dst, h.Xid), h.Zxid), int32(h.Err))
}

// ReplyHeader reads a ReplyHeader.
func (d *Decoder) ReplyHeader() ReplyHeader {
	return ReplyHeader{Xid: d.Int32(), Zxid: d.Int64(), Err: Code(d.Int32())}
}

// StatSize is the length of an encoded Stat.
const StatSize = 68

// Stat is a node's metadata as clients see it.
type Stat struct {
	Czxid          int64 `json:"czxid"`
	Mzxid          int64 `json:"mzxid"`
	Ctime          int64 `json:"ctime"`
	Mtime          int64 `json:"mtime"`
	Version        int32 `json:"version"`
	Cversion       int32 `json:"cversion"`
	Aversion       int32 `json:"aversion"`
	EphemeralOwner int64 `json:"ephemeralOwner"`
	DataLength     int32 `json:"dataLength"`
	NumChildren    int32 `json:"numChildren"`
	Pzxid          int64 `json:"pzxid"`
}

// Append appends the Stat.
func (s *Stat) Append(dst []byte) []byte {
	start := len(dst)
	dst = slices.Grow(dst, StatSize)[:start+StatSize]
	b, be := (*[StatSize]byte)(dst[start:]), binary.BigEndian
	be.PutUint64(b[0:], uint64(s.Czxid))
	be.PutUint64(b[8:], uint64(s.Mzxid))
	be.PutUint64(b[16:], uint64(s.Ctime))
	be.PutUint64(b[24:], uint64(s.Mtime))
	be.PutUint32(b[32:], uint32(s.Version))
	be.PutUint32(b[36:], uint32(s.Cversion))
	be.PutUint32(b[40:], uint32(s.Aversion))
	be.PutUint64(b[44:], uint64(s.EphemeralOwner))
	be.PutUint32(b[52:], uint32(s.DataLength))
	be.PutUint32(b[56:], uint32(s.NumChildren))
	be.PutUint64(b[60:], uint64(s.Pzxid))
	return dst
}

// Stat reads a Stat.
func (d *Decoder) Stat() Stat {
	return Stat{
		Czxid: d.Int64(), Mzxid: d.Int64(), Ctime: d.Int64(), Mtime: d.Int64(),
		Version: d.Int32(), Cversion: d.Int32(), Aversion: d.Int32(),
		EphemeralOwner: d.Int64(), DataLength: d.Int32(), NumChildren: d.Int32(), Pzxid: d.Int64(),
	}
}

// EventType says what a watch saw.
type EventType int32

// The event types.
const (
	NodeCreated EventType = iota + 1
	NodeDeleted
	NodeDataChanged
	NodeChildrenChanged
)

var eventNames = map[EventType]string{
	NodeCreated: "NodeCreated", NodeDeleted: "NodeDeleted",
	NodeDataChanged: "NodeDataChanged", NodeChildrenChanged: "NodeChildrenChanged",
}

// String returns ZooKeeper's name for the event type.
func (t EventType) String() string { return nameOf(eventNames, t) }

// StateConnected is the only keeper state that a server puts in an Event.
const StateConnected int32 = 3

// Event is the body of a frame with XidNotification.
type Event struct {
	Type  EventType
	State int32
	Path  []byte
}

// Append appends the event, without a header.
func (e Event) Append(dst []byte) []byte {
	return AppendBuffer(AppendInt32(AppendInt32(dst, int32(e.Type)), e.State), e.Path)
}

// Event reads an Event.
func (d *Decoder) Event() Event {
	return Event{Type: EventType(d.Int32()), State: d.Int32(), Path: d.Buffer()}
}
