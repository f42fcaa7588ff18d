package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/hosts/internal/switchboard"
)

const silence = 10 * time.Second

// A node is a Transport, with all that it has heard and logged.
type node struct {
	*Transport
	server roster.Server

	mu       sync.Mutex
	ups      int
	downs    int
	messages []string
	log      bytes.Buffer
}

func (n *node) locked(do func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	do()
}

func (n *node) LinkUp(roster.ID)   { n.locked(func() { n.ups++ }) }
func (n *node) LinkDown(roster.ID) { n.locked(func() { n.downs++ }) }

func (n *node) Deliver(from roster.ID, messages [][]byte) {
	for _, message := range messages {
		n.locked(func() { n.messages = append(n.messages, fmt.Sprintf("%d:%s", from, message)) })
	}
}

func (n *node) Write(line []byte) (int, error) {
	n.locked(func() { n.log.Write(line) })
	return len(line), nil
}

func (n *node) await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline, met := time.Now().Add(time.Minute), false; ; time.Sleep(time.Millisecond) {
		n.locked(func() { met = condition() })
		if met {
			return
		}
		if time.Now().After(deadline) {
			n.locked(func() { t.Fatalf("server %d never saw %s; it had %d links and logged:\n%s", n.ID, what, n.ups, &n.log) })
		}
	}
}

func (n *node) awaitLog(t *testing.T, text string) {
	t.Helper()
	n.await(t, text, func() bool { return strings.Contains(n.log.String(), text) })
}

func (n *node) awaitEvents(t *testing.T, ups, downs int) {
	t.Helper()
	n.await(t, fmt.Sprint(ups, " links up and ", downs, " down"), func() bool { return n.ups == ups && n.downs == downs })
}

func start(t *testing.T, options Options, listener net.Listener) *node {
	n := new(node)
	options.Logger = slog.New(slog.NewTextHandler(n, nil))
	options.Silence, options.MaxMessageBytes, options.MaxQueuedBytes = silence, 1<<20, 4<<20
	n.Transport = New(options)
	n.Serve(listener)
	n.Start(n)
	t.Cleanup(n.Close)
	return n
}

func startOnTCP(t *testing.T, options Options) *node {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	n := start(t, options, listener)
	n.server = roster.Server{ID: options.ID, Host: "127.0.0.1", PeerPort: listener.Addr().(*net.TCPAddr).Port}
	return n
}

func startOnBoard(t *testing.T, board *switchboard.Board, id roster.ID) *node {
	n := start(t, Options{ID: id, Dial: board.Dialer(id)}, board.Listen(id))
	n.SetPeers(board.Roster().Servers)
	return n
}

// withPair runs a test on two linked nodes, and a clock that skips whatever time all goroutines sleep through.
func withPair(t *testing.T, test func(t *testing.T, board *switchboard.Board, a, b *node)) {
	synctest.Test(t, func(t *testing.T) {
		board := switchboard.New(2)
		t.Cleanup(board.Close)
		a, b := startOnBoard(t, board, 1), startOnBoard(t, board, 2)
		a.awaitEvents(t, 2, 0)
		b.awaitEvents(t, 2, 0)
		test(t, board, a, b)
	})
}

func TestMessagesKeepTheirOrderWhileTheSecondLinkComesUp(t *testing.T) {
	a, b := startOnTCP(t, Options{ID: 1}), startOnTCP(t, Options{ID: 2})
	a.SetPeers([]roster.Server{b.server})
	b.awaitEvents(t, 1, 0) // though 1 is no peer of its own
	b.SetPeers([]roster.Server{a.server})
	var want []string
	for i := range 2000 {
		message := fmt.Sprint(i, strings.Repeat("x", i%500/499*300_000))
		b.send(1, []byte(message))
		want = append(want, "2:"+message)
	}
	a.await(t, "every message in order", func() bool { return slices.Equal(a.messages, want) })
	a.awaitEvents(t, 2, 0)
}

func TestHealthyLinksAreNeverClosed(t *testing.T) {
	withPair(t, func(t *testing.T, board *switchboard.Board, a, b *node) {
		for _, peers := range [][]roster.Server{board.Roster().Servers, nil, board.Roster().Servers} {
			a.SetPeers(peers)
			time.Sleep(10 * silence)
		}
		a.awaitEvents(t, 2, 0)
		b.awaitEvents(t, 2, 0)
	})
}

func TestSilentLinksAreClosedAndMadeAgain(t *testing.T) {
	withPair(t, func(t *testing.T, board *switchboard.Board, a, b *node) {
		board.Block(1, 2)
		time.Sleep(silence - time.Second)
		b.awaitEvents(t, 2, 0)
		b.awaitEvents(t, 2, 2)
		b.awaitLog(t, "silent for 10s")
		board.Heal()
		a.awaitEvents(t, 4, 2)
	})
}

func TestAPeerThatDoesNotReadLosesItsLink(t *testing.T) {
	withPair(t, func(t *testing.T, board *switchboard.Board, a, _ *node) {
		board.Block(1, 2)
		for range 9 {
			a.send(2, make([]byte, 1<<20))
		}
		a.awaitLog(t, "behind in reading")
	})
}

func TestAnOversizedMessageIsRefused(t *testing.T) {
	withPair(t, func(t *testing.T, _ *switchboard.Board, a, b *node) {
		a.send(2, make([]byte, 1<<20+1))
		b.awaitLog(t, "the same jute.maxbuffer")
		b.awaitEvents(t, 3, 1)
	})
}

func TestAPeerThatStopsIsMissedAtOnceAndFoundAgain(t *testing.T) {
	withPair(t, func(t *testing.T, board *switchboard.Board, a, b *node) {
		b.send(1, []byte("last words"))
		b.Close()
		synctest.Wait()
		a.locked(func() {})
		if a.downs != 2 || !slices.Equal(a.messages, []string{"2:last words"}) {
			t.Errorf("%d links went down, after %q", a.downs, a.messages)
		}
		time.Sleep(complaintPeriod / 2)
		start(t, Options{ID: 2}, board.Listen(2))
		time.Sleep(lastRedial)
		synctest.Wait()
		a.locked(func() {})
		if a.ups != 3 || strings.Count(a.log.String(), "cannot link") != 1 {
			t.Errorf("%d links came up, and the log is:\n%s", a.ups, &a.log)
		}
	})
}

func TestOnlyTheProcessAtTheListedAddressKeepsAnID(t *testing.T) {
	a, genuine, double := startOnTCP(t, Options{ID: 1}), startOnTCP(t, Options{ID: 2}), startOnTCP(t, Options{ID: 2})
	double.SetPeers([]roster.Server{a.server})
	a.awaitEvents(t, 1, 0)
	a.SetPeers([]roster.Server{genuine.server})
	double.awaitLog(t, "linked to another process with myid 2")
	a.send(2, []byte("hello"))
	genuine.await(t, "the message", func() bool { return len(genuine.messages) == 1 })
	a.awaitEvents(t, 2, 1)
}

func TestAChangedAddressIsDialed(t *testing.T) {
	a, old, moved := startOnTCP(t, Options{ID: 1}), startOnTCP(t, Options{ID: 2}), startOnTCP(t, Options{ID: 2})
	a.SetPeers([]roster.Server{old.server})
	a.awaitEvents(t, 1, 0)
	a.SetPeers([]roster.Server{moved.server})
	old.awaitEvents(t, 1, 1)
	moved.awaitEvents(t, 1, 0)
}

type farConn struct{ net.Conn }

func (farConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 1} }

func TestNothingLeavesLoopbackUnauthenticated(t *testing.T) {
	n := startOnTCP(t, Options{ID: 1, Dial: func(_ context.Context, address string) (net.Conn, error) {
		t.Errorf("it dialed %s", address)
		return nil, errors.ErrUnsupported
	}})
	n.SetPeers([]roster.Server{{ID: 2, Host: "zk2.example", PeerPort: 2888}})
	n.awaitLog(t, "paddock.peerSecretFile=")

	near, far := net.Pipe()
	defer far.Close()
	if _, err := n.shakeHands(t.Context(), farConn{near}, nil); !errors.Is(err, errOffLoopback) {
		t.Errorf("a caller from afar got %v", err)
	}
}

func cut(stream []byte, limit int, nextRead func() int) (messages []string, err error) {
	frames := frameBuffer{limit: limit}
	for len(stream) > 0 && err == nil {
		n := copy(frames.space(), stream[:min(nextRead(), len(stream))])
		var got [][]byte
		got, err = frames.filled(n)
		for _, message := range got {
			messages = append(messages, string(message))
		}
		stream = stream[n:]
	}
	return messages, err
}

func TestFramesSurviveAnySplit(t *testing.T) {
	sizes := rapid.OneOf(rapid.IntRange(0, 9), rapid.IntRange(idleBufferBytes-9, idleBufferBytes+9), rapid.Just(3*idleBufferBytes))
	rapid.Check(t, func(t *rapid.T) {
		var stream []byte
		var want []string
		for i, size := range rapid.SliceOfN(sizes, 0, 8).Draw(t, "sizes") {
			message := bytes.Repeat([]byte{byte(i), 1, 2}, size)[:size]
			stream = appendFrame(stream, message)
			if size > 0 {
				want = append(want, string(message))
			}
		}
		got, err := cut(stream, 3*idleBufferBytes, func() int { return 1 + sizes.Draw(t, "read") })
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %d messages of %d, and %v", len(got), len(want), err)
		}
	})
}

func FuzzFrames(f *testing.F) {
	f.Add(appendFrame(appendFrame(nil, nil), []byte("message")))
	f.Fuzz(func(t *testing.T, stream []byte) {
		whole, wholeErr := cut(stream, 100, func() int { return len(stream) })
		bytewise, err := cut(stream, 100, func() int { return 1 })
		if !slices.Equal(whole, bytewise) || !errors.Is(wholeErr, err) {
			t.Errorf("%q, %v at once, but %q, %v a byte at a time", whole, wholeErr, bytewise, err)
		}
	})
}

func TestAPeerIsReachedAtWhicheverAddressAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		board := switchboard.New(2)
		t.Cleanup(board.Close)
		called := board.Roster().Servers[1]
		start(t, Options{ID: 2}, board.Listen(2))
		caller := start(t, Options{ID: 1, Dial: func(ctx context.Context, address string) (net.Conn, error) {
			if address != called.PeerAddr() { // a network that drops every packet
				<-ctx.Done()
				return nil, ctx.Err()
			}
			return board.Dialer(1)(ctx, address)
		}}, board.Listen(1))
		caller.SetPeers([]roster.Server{must(roster.ParseServer("server.2=127.0.0.1:1:2|" + called.Addresses()[0].String()))})
		caller.awaitEvents(t, 1, 0)
	})
}

func (n *node) send(to roster.ID, message []byte) {
	n.Send(to, message)
	n.Flush()
}

func TestFlushNeverWaitsForAPeerAndKeepsTheOrder(t *testing.T) {
	for _, auth := range []Auth{nil, secretA()} {
		a, b := startOnTCP(t, Options{ID: 1, Auth: auth}), startOnTCP(t, Options{ID: 2, Auth: auth})
		a.SetPeers([]roster.Server{b.server})
		a.awaitEvents(t, 1, 0)
		var want []string
		b.locked(func() { // so that it stops reading, and the socket fills
			for i := range 700 {
				message := fmt.Sprint(i, strings.Repeat("x", 10_000))
				a.send(2, []byte(message))
				want = append(want, "1:"+message)
			}
		})
		b.await(t, "every message in order", func() bool { return slices.Equal(b.messages, want) })
	}
}
