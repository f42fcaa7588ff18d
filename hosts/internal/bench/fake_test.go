package bench

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/core/wire"
)

// A fault may change a reply, or act on the connection, before the reply is sent.
type fault func(op wire.Op, reply *wire.ReplyHeader, conn net.Conn)

// fakeServer knows just the requests that a run sends. Like a real server, it
// does not read from a connection while it cannot write to it.
type fakeServer struct {
	fault    fault
	refusing atomic.Bool // closes each new connection

	mutex    sync.Mutex
	values   map[string][]byte
	requests [wire.OpSetData + 1]int
	sessions int
}

// startFake returns a server, and options for a short run against it.
func startFake(t testing.TB, f fault) (*fakeServer, Options) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	s := &fakeServer{fault: f, values: map[string][]byte{}}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go s.serve(conn)
		}
	}()
	o := DefaultOptions()
	o.Server, o.Connections, o.Nodes, o.Warmup, o.Duration = listener.Addr().String(), 3, 50, 0, time.Hour
	return s, o
}

func (s *fakeServer) serve(conn net.Conn) {
	defer conn.Close()
	if s.refusing.Load() {
		return
	}
	in := bufio.NewReaderSize(conn, 64<<10)
	frame, out := make([]byte, 4), []byte(nil)
	for first := true; ; first = false {
		if _, err := io.ReadFull(in, frame[:4]); err != nil {
			return
		}
		length := int(binary.BigEndian.Uint32(frame))
		frame = slices.Grow(frame[:0], length)[:length]
		if _, err := io.ReadFull(in, frame); err != nil {
			return
		}
		var mark int
		out, mark = wire.BeginFrame(out)
		if first {
			out = s.greet(out)
		} else {
			out = s.answer(out, frame, conn)
		}
		out = wire.EndFrame(out, mark)
		if in.Buffered() == 0 || len(out) > 64<<10 {
			if _, err := conn.Write(out); err != nil {
				return
			}
			out = out[:0]
		}
	}
}

func (s *fakeServer) greet(out []byte) []byte {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.sessions++
	return (&wire.ConnectResponse{TimeoutMs: 4000, SessionID: 1}).Append(out)
}

func (s *fakeServer) answer(out, frame []byte, conn net.Conn) []byte {
	var request wire.Request
	d := wire.NewDecoder(frame)
	reply := wire.ReplyHeader{Xid: d.Int32()}
	d.Request(wire.Op(d.Int32()), &request)
	if s.fault != nil {
		spoilt := reply
		s.fault(request.Op, &spoilt, conn)
		if spoilt != reply {
			return spoilt.Append(out)
		}
	}

	s.mutex.Lock()
	defer s.mutex.Unlock()
	if request.Op == wire.OpCloseSession {
		s.sessions--
		return reply.Append(out)
	}
	s.requests[request.Op]++
	value, exists := s.values[string(request.Path)]
	switch {
	case request.Op == wire.OpCreate:
		s.values[string(request.Path)] = slices.Clone(request.Data)
		return wire.AppendBuffer(reply.Append(out), request.Path)
	case !exists:
		reply.Err = wire.NoNode
		return reply.Append(out)
	case request.Op == wire.OpDelete:
		delete(s.values, string(request.Path))
		return reply.Append(out)
	case request.Op == wire.OpGetData:
		return new(wire.Stat).Append(wire.AppendBuffer(reply.Append(out), value))
	}
	return new(wire.Stat).Append(reply.Append(out))
}

func (s *fakeServer) count(op wire.Op) int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.requests[op]
}

func (s *fakeServer) leftovers() (nodes, sessions int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return len(s.values), s.sessions
}
