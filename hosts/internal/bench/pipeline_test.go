package bench

import (
	"bytes"
	"io"
	"math"
	"net"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/hosts/internal/client"
)

// cannedConn replies with fixed bytes, a few at a time.
type cannedConn struct {
	net.Conn
	replies io.Reader
	chunk   int
}

func (c cannedConn) Read(p []byte) (int, error)    { return c.replies.Read(p[:min(len(p), c.chunk)]) }
func (cannedConn) Write(p []byte) (int, error)     { return len(p), nil }
func (cannedConn) SetReadDeadline(time.Time) error { return nil }
func (cannedConn) Close() error                    { return nil }

// runOn sends three writes, across the point at which xids wrap.
func runOn(t *testing.T, replies []byte, chunk int) error {
	conn := client.NewConn(cannedConn{replies: bytes.NewReader(replies), chunk: chunk}, "", client.Options{MaxFrame: frameOverhead, BufferBytes: frameOverhead})
	s := &session{conn: conn, sent: math.MaxInt32 - 2, maxFrame: frameOverhead}
	return s.run(t.Context(), &bounded{newReadWrite(&nodeSet{count: 1}, 0, 0), 3}, 3, nil)
}

func goodReplies() (replies []byte) {
	for _, xid := range []int32{math.MaxInt32 - 1, math.MaxInt32, 1} {
		replies = wire.AppendBuffer(replies, new(wire.Stat).Append(wire.ReplyHeader{Xid: xid}.Append(nil)))
	}
	return replies
}

func TestRepliesMayArriveInAnyPieces(t *testing.T) {
	replies := goodReplies()
	for chunk := range replies {
		if err := runOn(t, replies, chunk+1); err != nil {
			t.Errorf("pieces of %d: %v", chunk+1, err)
		}
	}
}

func FuzzReplies(f *testing.F) {
	f.Add(goodReplies(), byte(7))
	f.Add(goodReplies()[:200], byte(255))
	f.Add([]byte{0, 0, 0, 0}, byte(0))
	f.Fuzz(func(t *testing.T, replies []byte, chunk byte) {
		if err := runOn(t, replies, int(chunk)+1); err == nil && len(replies) < len(goodReplies()) {
			t.Errorf("%d bytes passed for three replies", len(replies))
		}
	})
}
