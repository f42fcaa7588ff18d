package proto

import (
	"fmt"
	"slices"

	"github.com/paddock-zk/paddock/core/wire"
)

// AppendHandshake appends the frame that opens a connection.
func AppendHandshake(dst []byte, request wire.ConnectRequest) []byte {
	dst, mark := wire.BeginFrame(dst)
	return wire.EndFrame(request.Append(dst), mark)
}

// DecodeHandshake decodes the body of a server's first frame.
func DecodeHandshake(body []byte) (wire.ConnectResponse, error) {
	d := wire.NewDecoder(slices.Clone(body))
	response := d.ConnectResponse()
	if d.Failed() || !slices.Equal(response.Append(nil), body) {
		return response, fmt.Errorf("malformed handshake reply %x", body)
	}
	return response, nil
}

// Stream is one connection's traffic after the handshake. It numbers the
// requests and remembers them, because a reply does not name its own type.
// The zero value is ready to use.
type Stream struct {
	// PingsMayOvertake is for a member that may lose its leader. It then answers a ping ahead of waiting writes.
	PingsMayOvertake bool

	lastXid int32
	pending []sent
}

type sent struct {
	xid int32
	op  wire.Op
}

// Pending returns the number of requests that have no reply yet.
func (s *Stream) Pending() int { return len(s.pending) }

// Append appends the request's frame.
func (s *Stream) Append(dst []byte, request Request) []byte {
	xid := s.nextXid(request.Op)
	s.pending = append(s.pending, sent{xid, request.Op})
	dst, mark := wire.BeginFrame(dst)
	return wire.EndFrame(request.AppendBody(wire.AppendRequestHeader(dst, xid, request.Op)), mark)
}

func (s *Stream) nextXid(op wire.Op) int32 {
	switch op {
	case wire.OpPing:
		return wire.XidPing
	case wire.OpAuth:
		return wire.XidAuth
	case wire.OpSetWatches, wire.OpSetWatches2:
		return wire.XidSetWatches
	}
	s.lastXid++
	return s.lastXid
}

// Decode decodes the body of the server's next frame, and keeps no reference to it.
// Replies must come in the order of the requests, but for those that ZooKeeper answers at once.
func (s *Stream) Decode(body []byte) (Reply, error) {
	d := wire.NewDecoder(body)
	reply := Reply{ReplyHeader: d.ReplyHeader()}
	if reply.IsEvent() {
		reply.Event, reply.State, reply.Path = wire.EventType(d.Int32()), d.Int32(), readString(&d)
	} else {
		i := slices.IndexFunc(s.pending, func(request sent) bool { return request.xid == reply.Xid })
		if i < 0 || i > 0 && !s.mayOvertake(s.pending[i].op) {
			return reply, fmt.Errorf("reply %+v is out of turn: waiting for %+v", reply.ReplyHeader, s.pending)
		}
		reply.Op = s.pending[i].op
		s.pending = slices.Delete(s.pending, i, i+1)
		if reply.Err == wire.OK {
			reply.readBody(&d)
		} else if reply.Op == wire.OpMultiRead {
			d.Take(len(d.Rest())) // ZooKeeper adds the items it had got to, which no client reads after an error
		}
	}
	if d.Failed() || len(d.Rest()) > 0 {
		return reply, fmt.Errorf("malformed reply to %v: %.200x", reply.Op, body)
	}
	return reply, nil
}

func (s *Stream) mayOvertake(op wire.Op) bool {
	return op == wire.OpAuth || op == wire.OpSASL || (op == wire.OpPing && s.PingsMayOvertake)
}
