package client

import (
	"bytes"
	"context"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/core/wire"
)

func TestConnectStrings(t *testing.T) {
	servers, chroot, err := ParseServers("a, b:1,[::1]/x/y/")
	if !slices.Equal(servers, []string{"a:2181", "b:1", "[::1]:2181"}) || chroot != "/x/y" {
		t.Errorf("got %q, %q and %v", servers, chroot, err)
	}
	for _, bad := range []string{"", "a,", "a:", "a:0", "a:65536", "::1", "a//", "a/x/../y", "http://a", "a/x//"} {
		if _, _, err := ParseServers(bad); err == nil {
			t.Errorf("%q is accepted", bad)
		}
	}
}

func TestWhatIsNotAServerIsExplained(t *testing.T) {
	for greeting, want := range map[string]string{"": "silent for", "HTTP/1.1 400 Bad Request\r\n": "not ZooKeeper's protocol"} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		o := Options{Servers: []string{listener.Addr().String()}, Timeout: time.Second}
		if greeting != "" {
			o.Timeout = time.Minute
			go func() {
				if conn, err := listener.Accept(); err == nil {
					_, _ = conn.Write([]byte(greeting))
					context.AfterFunc(t.Context(), func() { conn.Close() })
				}
			}()
		}
		if _, err := Dial(t.Context(), o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v", greeting, err)
		}
	}
}

func FuzzAFrameAnswersOnlyItsOwnRequest(f *testing.F) {
	f.Add(int32(wire.OpGetChildren2), append(wire.ReplyHeader{Xid: 1}.Append(nil), make([]byte, 72)...))
	f.Add(int32(wire.OpDelete), wire.ReplyHeader{Xid: 2}.Append(nil))
	f.Fuzz(func(t *testing.T, op int32, frame []byte) {
		s := newSession(NewConn(nil, "", Options{}))
		c := &call{session: s, xid: 1, op: wire.Op(op), reply: make(chan Reply, 1)}
		s.pending <- c
		if err := s.deliver(frame); len(c.reply) > 0 && (err != nil || string(frame[:4]) != "\x00\x00\x00\x01") {
			t.Errorf("it was answered, with %v", err)
		}
	})
}

func TestFramesOfAnySizeArriveInAnyPieces(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var frames [][]byte
	var stream []byte
	for i := range 300 {
		frames = append(frames, bytes.Repeat([]byte{byte(i)}, random.IntN(1<<random.IntN(10))))
		stream = wire.AppendBuffer(stream, frames[i])
	}
	near, far := net.Pipe()
	defer near.Close()
	go func() {
		for piece := range slices.Chunk(stream, 37) {
			_, _ = far.Write(piece)
		}
	}()
	c := NewConn(near, "", Options{Timeout: time.Minute, BufferBytes: 32})
	for i, want := range frames {
		if got, err := c.readFrame(1 << 10); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("frame %d has %d bytes, want %d; error %v", i, len(got), len(want), err)
		}
	}
}
