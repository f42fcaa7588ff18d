package recovery

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/netip"
	"runtime"
	"strings"
	"testing"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/direct"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/fsbackend/mem"
	"github.com/paddock-zk/paddock/hosts/server"
)

const mebibyte = 1 << 20

func serve(t *testing.T, fs afero.Fs, settings core.Settings) *server.Server {
	t.Helper()
	s, err := server.Start(server.Options{Fs: fs, Settings: settings})
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

// A limited server has a bystander, whom no other client's excess may affect.
type limited struct {
	*direct.Host
	log       bytes.Buffer
	bystander *direct.Conn
}

func newLimited(t *testing.T, settings core.Settings) *limited {
	t.Helper()
	l := &limited{}
	var err error
	l.Host, err = direct.Open(mem.New(), settings, [32]byte{}, slog.New(slog.NewTextHandler(&l.log, nil)))
	must(t, err)
	l.bystander = join(t, l.Host)
	return l
}

// expectClosed requires a log line that names the client and all of says.
func (l *limited) expectClosed(t *testing.T, closed bool, says ...string) {
	t.Helper()
	if !closed {
		t.Error("the connection is still open")
	}
	expectText(t, l.log.String(), append(says, "closing a connection", "client=")...)
	do(t, l.bystander, proto.Create("/served-", nil, wire.ModePersistentSequential))
}

// rawID names a connection that sends no handshake, and of which the Host knows nothing.
const rawID = 1 << 20

func (l *limited) dial(id core.ConnID, addr string) {
	l.Engine.Connect(id, netip.AddrPortFrom(netip.MustParseAddr(addr), 1), l.Now)
}

func (l *limited) isClosed(id core.ConnID) (closed bool) {
	l.Engine.Drain(func(output core.Output) { closed = closed || (output.Conn == id && output.Close) })
	return closed
}

func TestFrameLimit(t *testing.T) {
	t.Parallel()
	l := newLimited(t, defaultSettings())
	conn, limit := join(t, l.Host), defaultSettings().MaxFrameBytes
	write := proto.Request{Op: wire.OpSetData, Path: "/", Version: wire.AnyVersion}
	write.Data = make([]byte, limit-wire.RequestHeaderSize-len(write.AppendBody(nil)))
	do(t, conn, write)
	write.Data = append(write.Data, 0)
	conn.Send(write)
	l.Deliver()
	l.expectClosed(t, conn.Closed, fmt.Sprintf("bytes=%d limit=%d setting=jute.maxbuffer", limit+1, limit))
}

func TestLengthsInFramesAllocateNothing(t *testing.T) {
	l := newLimited(t, defaultSettings())
	const huge = 1<<31 - 1
	lengths := wire.AppendInt32(nil, huge)
	path := wire.AppendText(nil, "/a")
	before := allocated()
	for i, body := range [][]byte{lengths, append(path, lengths...), append(wire.AppendBuffer(path, nil), lengths...), append(make([]byte, 8), lengths...)} {
		for _, op := range []wire.Op{wire.OpCreate, wire.OpSetData, wire.OpSetACL, wire.OpMulti, wire.OpSetWatches, wire.OpAuth} {
			l.dial(rawID, "10.0.0.1")
			l.Engine.Receive(rawID, proto.AppendHandshake(nil, client.NewSession()), l.Now)
			l.Engine.Settle(l.Now)
			l.Engine.Receive(rawID, wire.AppendBuffer(nil, append(wire.AppendRequestHeader(nil, int32(i), op), body...)), l.Now)
			l.Engine.Settle(l.Now)
			l.Engine.Receive(rawID, lengths, l.Now)
			l.expectClosed(t, l.isClosed(rawID))
		}
	}
	if grown := allocated() - before; grown > 8*mebibyte {
		t.Errorf("allocated %d bytes", grown)
	}
}

func allocated() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.TotalAlloc
}

func TestConnectionLimits(t *testing.T) {
	t.Parallel()
	settings := defaultSettings()
	settings.MaxConns = 1 + settings.MaxConnsPerAddress + 1
	l, id := newLimited(t, settings), core.ConnID(rawID)
	admits := func(addr string) bool {
		id++
		l.dial(id, addr)
		return !l.isClosed(id)
	}
	for i := range settings.MaxConnsPerAddress {
		if !admits("10.0.0.1") {
			t.Fatalf("connection %d was refused", i+1)
		}
	}
	l.expectClosed(t, !admits("::ffff:10.0.0.1"), "limit=60 setting=maxClientCnxns")
	if !admits("10.0.0.2") {
		t.Error("another address was refused")
	}
	l.expectClosed(t, !admits("10.0.0.3"), "limit=62 setting=maxCnxns")
	l.Engine.Disconnect(rawID + 1)
	if !admits("10.0.0.1") {
		t.Error("a disconnection made no room")
	}
}

func TestHandshakeTimeLimit(t *testing.T) {
	t.Parallel()
	l := newLimited(t, defaultSettings())
	l.dial(rawID, "10.0.0.1")
	// Sending it a byte at a time wins no more time.
	for _, b := range proto.AppendHandshake(nil, client.NewSession())[:9] {
		l.Now.ElapsedMs += 1000
		l.Engine.Receive(rawID, []byte{b}, l.Now)
		l.Engine.Tick(l.Now)
		if l.isClosed(rawID) {
			t.Fatalf("closed after %d ms", l.Now.ElapsedMs)
		}
	}
	l.Now.ElapsedMs += 3000
	l.Engine.Tick(l.Now)
	l.expectClosed(t, l.isClosed(rawID), "limit=10000 setting=nio.sessionlessCnxnTimeout")
}

func watchOf(path string) proto.Request {
	return proto.Request{Op: wire.OpAddWatch, Path: path, Kind: wire.AddWatchPersistent}
}

func TestWatchLimit(t *testing.T) {
	t.Parallel()
	settings := defaultSettings()
	settings.MaxWatchesPerConn = 100
	l := newLimited(t, settings)
	conn := join(t, l.Host)
	for i := range 200 {
		do(t, conn, watchOf(fmt.Sprint("/", i%100)))
	}
	replies, _ := conn.Do(watchOf("/more"))
	l.expectClosed(t, conn.Closed && len(replies) == 0, "watches=101 limit=100 setting=paddock.maxWatchesPerConnection")
	if left := l.Engine.Report(0, l.Now).WatchCount; left != 0 {
		t.Errorf("%d watches are left", left)
	}
}

// sendUntilClosed sends requests of about a million bytes, and requires a close at about limit.
func sendUntilClosed(t *testing.T, conn *direct.Conn, limit int, request func(text string) proto.Request) {
	t.Helper()
	const size = 1_000_000
	filler := strings.Repeat("x", size)
	for i := range limit / size {
		do(t, conn, request(fmt.Sprint(i, filler)))
	}
	if replies, err := conn.Do(request("last" + filler)); err == nil {
		t.Errorf("got %v past the limit", replies)
	}
}

func TestWatchedPathBytesLimit(t *testing.T) {
	l := newLimited(t, defaultSettings())
	conn := join(t, l.Host)
	sendUntilClosed(t, conn, 256*mebibyte, func(text string) proto.Request { return watchOf("/" + text) })
	l.expectClosed(t, conn.Closed, "watched paths", fmt.Sprint("limit=", 256*mebibyte))
}

func TestIdentityLimit(t *testing.T) {
	t.Parallel()
	l := newLimited(t, defaultSettings())
	conn := join(t, l.Host)
	sendUntilClosed(t, conn, mebibyte, func(text string) proto.Request { return proto.Login(text + ":password") })
	l.expectClosed(t, conn.Closed, "too many identities", fmt.Sprint("limit=", mebibyte))
}

func TestUnreadEventsLimit(t *testing.T) {
	l, path := newLimited(t, defaultSettings()), "/"+strings.Repeat("x", 1_000_000)
	do(t, l.bystander, proto.Create(path, nil, wire.ModePersistent))
	conn := join(t, l.Host)
	do(t, conn, watchOf(path))
	unread := 0
	for closed := false; !closed && unread < 100*mebibyte; {
		l.bystander.Send(proto.Request{Op: wire.OpSetData, Path: path, Version: wire.AnyVersion})
		l.Engine.Settle(l.Now)
		l.Engine.Drain(func(output core.Output) { unread, closed = unread+len(output.Data), closed || output.Close })
	}
	if unread < 64*mebibyte || unread > 66*mebibyte {
		t.Errorf("closed with %d bytes unread", unread)
	}
	expectText(t, l.log.String(), "too much output unread", fmt.Sprint("limit=", 64*mebibyte))
}

func TestWaitingRequestsPauseTheConnection(t *testing.T) {
	value := make([]byte, 1_000_000)
	for name, request := range map[string]proto.Request{
		"for the disk":           {Op: wire.OpSetData, Path: "/", Data: value, Version: wire.AnyVersion},
		"for the client to read": {Op: wire.OpSync, Path: string(value)},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLimited(t, defaultSettings())
			conn, sent, paused, unsent := join(t, l.Host), 0, false, 0
			var id core.ConnID
			drain := func() {
				l.Engine.Drain(func(output core.Output) { id, paused, unsent = output.Conn, output.Paused, unsent+len(output.Data) })
			}
			for ; !paused && sent < 40*mebibyte; sent += len(value) {
				conn.Send(request)
				drain()
			}
			if sent < 16*mebibyte || sent > 24*mebibyte {
				t.Errorf("paused after %d bytes", sent)
			}
			l.Engine.Settle(l.Now)
			l.Engine.Sent(id, unsent, l.Now)
			drain()
			if paused {
				t.Error("still paused")
			}
		})
	}
}
