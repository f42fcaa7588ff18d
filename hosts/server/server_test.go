package server_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/fsbackend/fault"
	"github.com/paddock-zk/paddock/fsbackend/mem"
	"github.com/paddock-zk/paddock/hosts/server"
)

// testTimeout only ends a test that has hung.
const testTimeout = time.Minute

// ownListener gives each connection a goroutine, where it would otherwise be read by an event loop.
var ownListener bool

func TestMain(m *testing.M) {
	for _, ownListener = range []bool{false, true} {
		if code := m.Run(); code != 0 {
			fmt.Println("with ownListener =", ownListener)
			os.Exit(code)
		}
	}
}

func start(t *testing.T, options server.Options) *server.Server {
	t.Helper()
	if ownListener && options.Listen == "" {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		options.Listener = listener
	}
	options.Settings = core.DefaultSettings()
	options.Settings.DataDir, options.Settings.SnapCount, options.Settings.FourLetterWords = "/data", 200, []string{"*"}
	if options.Fs == nil {
		options.Fs = mem.New()
	}
	s, err := server.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(testTimeout); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

type client struct{ *net.TCPConn }

func dial(t *testing.T, s *server.Server) client {
	t.Helper()
	socket, err := net.Dial("tcp", s.Addr())
	if err == nil {
		err = socket.SetDeadline(time.Now().Add(testTimeout))
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { socket.Close() })
	return client{socket.(*net.TCPConn)}
}

func connect(t *testing.T, s *server.Server) client {
	t.Helper()
	c := dial(t, s)
	c.send(wire.AppendBuffer(nil, (&wire.ConnectRequest{TimeoutMs: 60_000}).Append(nil)))
	if _, err := c.nextFrame(); err != nil {
		t.Fatal(err)
	}
	return c
}

// send leaves a failure for the next read to find.
func (c client) send(frames []byte) { _, _ = c.Write(frames) }

func (c client) nextFrame() ([]byte, error) {
	var prefix [4]byte
	if _, err := io.ReadFull(c, prefix[:]); err != nil {
		return nil, err
	}
	d := wire.NewDecoder(prefix[:])
	body := make([]byte, d.Int32())
	_, err := io.ReadFull(c, body)
	return body, err
}

// awaitOK reads n successful replies.
func (c client) awaitOK(n int) error {
	for i := range n {
		body, err := c.nextFrame()
		if d := wire.NewDecoder(body); err != nil || d.ReplyHeader().Err != wire.OK {
			return errors.Join(fmt.Errorf("reply %d of %d is %.16x", i, n, body), err)
		}
	}
	return nil
}

func (c client) do(t *testing.T, frame []byte) {
	t.Helper()
	c.send(frame)
	if err := c.awaitOK(1); err != nil {
		t.Fatal(err)
	}
}

func request(op wire.Op, path string, dataSize int) []byte {
	r := wire.Request{Op: op, Path: []byte(path), Data: make([]byte, dataSize), ACL: []byte(acl.Open), Version: wire.AnyVersion}
	return wire.AppendBuffer(nil, r.Append(wire.AppendRequestHeader(nil, 1, op)))
}

func TestWordIsAnsweredAfterAHalfClose(t *testing.T) {
	s := start(t, server.Options{})
	for range 50 {
		c := dial(t, s)
		c.send([]byte("ruok\n"))
		_ = c.CloseWrite()
		if answer, err := io.ReadAll(c); string(answer) != "imok" || err != nil {
			t.Fatalf("got %q, %v", answer, err)
		}
	}
}

func TestLongAnswerReachesASlowReaderWhole(t *testing.T) {
	const watches, pathSize = 24, 1_000_000
	s := start(t, server.Options{})
	watcher, c := connect(t, s), dial(t, s)
	for i := range watches {
		watcher.do(t, request(wire.OpAddWatch, fmt.Sprint("/", i, strings.Repeat("x", pathSize)), 0))
	}
	c.send([]byte("wchc"))
	first, err := io.CopyN(io.Discard, c, 1)
	time.Sleep(1500 * time.Millisecond) // as a pager or a distant link would
	if rest, restErr := io.Copy(io.Discard, c); first+rest < watches*pathSize || err != nil || restErr != nil {
		t.Errorf("the answer ended after %d bytes: %v, %v", first+rest, err, restErr)
	}
}

func TestStalledReaderHoldsUpNobodyAndThenCatchesUp(t *testing.T) {
	const reads = 200
	s := start(t, server.Options{})
	stalled, other := connect(t, s), connect(t, s)
	other.do(t, request(wire.OpSetData, "/", 500_000))
	stalled.send(bytes.Repeat(request(wire.OpGetData, "/", 0), reads))
	for range 100 {
		other.do(t, request(wire.OpSetData, "/zookeeper", 0))
	}
	if sent := s.Report(0).Traffic.Sent; sent > 100+reads/2 {
		t.Errorf("%d replies were made, most of them for a client that does not read", sent)
	}
	if err := stalled.awaitOK(reads); err != nil {
		t.Error(err)
	}
}

func TestCloseLeavesNoGoroutineWhateverClientsDo(t *testing.T) {
	s := start(t, server.Options{})
	stalled, reset := connect(t, s), connect(t, s)
	stalled.do(t, request(wire.OpSetData, "/", 500_000))
	for _, c := range []client{stalled, reset} {
		c.send(bytes.Repeat(request(wire.OpGetData, "/", 0), 200))
	}
	reset.Close()
	dial(t, s).send([]byte{0})
	eventually(t, "the server has seen the reset", func() bool { return s.Report(0).ConnectionCount == 2 })
	if err := s.Close(); err != nil || s.Report(0) != nil {
		t.Fatalf("Close gave %v, or the server still reports", err)
	}
	eventually(t, "its goroutines have ended", func() bool {
		stacks := make([]byte, 1<<20)
		return !bytes.Contains(stacks[:runtime.Stack(stacks, true)], []byte("hosts/server.("))
	})
}

// underLoad calls stop while clients pipeline creates, and checks that a power cut then loses none that was answered.
func underLoad(t *testing.T, stop func(*server.Server, *fault.Injector)) {
	const depth = 20
	disk, faults := mem.New(), &fault.Injector{}
	s := start(t, server.Options{Fs: faults.Wrap(disk)})
	var clients sync.WaitGroup
	var total atomic.Int64
	answered := make([]int, 4)
	for i := range answered {
		c := connect(t, s)
		clients.Go(func() {
			defer c.Close()
			for sent := 0; sent < depth || c.awaitOK(1) == nil; sent++ {
				c.send(request(wire.OpCreate, fmt.Sprintf("/%d-%d", i, sent), 10))
				answered[i] = max(sent+1-depth, 0)
				total.Add(1)
			}
		})
	}
	eventually(t, "the load is under way", func() bool { return total.Load() > 1000 })
	stop(s, faults)
	clients.Wait()

	c := connect(t, start(t, server.Options{Fs: disk.CrashLosingAll()}))
	defer c.Close()
	for i, count := range answered {
		for n := range count {
			c.do(t, request(wire.OpExists, fmt.Sprintf("/%d-%d", i, n), 0))
		}
	}
}

func TestCloseUnderLoadKeepsWhatWasAnswered(t *testing.T) {
	underLoad(t, func(s *server.Server, _ *fault.Injector) {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
}

func TestDiskFailureStopsTheServer(t *testing.T) {
	underLoad(t, func(s *server.Server, faults *fault.Injector) {
		faults.FailFrom(faults.Calls()+1, fault.ErrIO, fault.SyncFile)
		<-s.Done()
		if err := s.Close(); !errors.Is(err, fault.ErrIO) {
			t.Errorf("Close gave %v", err)
		}
	})
}

// hangInSync returns once the server is stuck syncing the writer's create of /a.
func hangInSync(t *testing.T, s *server.Server, faults *fault.Injector, writer client) (release func()) {
	s.AwaitCommits()
	syncing, released := make(chan struct{}), make(chan struct{})
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	hang := sync.OnceFunc(func() { close(syncing); <-released })
	faults.SetHook(func(call fault.Call) error {
		if call.Kind == fault.SyncFile {
			hang()
		}
		return nil
	})
	writer.send(request(wire.OpCreate, "/a", 0))
	<-syncing
	return release
}

func TestReadsAreAnsweredWhileASyncHangs(t *testing.T) {
	faults := &fault.Injector{}
	s := start(t, server.Options{Fs: faults.Wrap(mem.New())})
	writer, reader := connect(t, s), connect(t, s)
	release := hangInSync(t, s, faults, writer)
	reader.send(request(wire.OpExists, "/a", 0))
	body, err := reader.nextFrame()
	release()
	if d := wire.NewDecoder(body); d.ReplyHeader().Err != wire.NoNode || err != nil {
		t.Errorf("the read gave %x, %v", body, err)
	}
	if err := writer.awaitOK(1); err != nil {
		t.Error(err)
	}
}

// startWithClock also returns a function that lets time pass.
func startWithClock(t *testing.T, faults *fault.Injector) (s *server.Server, advance func(ms int64)) {
	var nowMs atomic.Int64
	s = start(t, server.Options{Fs: faults.Wrap(mem.New()), Clock: func() core.Time { return core.Time{ElapsedMs: nowMs.Load()} }})
	return s, func(ms int64) { nowMs.Add(ms); s.Tick() }
}

func TestSessionThatPingsOutlivesItsHangingSync(t *testing.T) {
	faults := &fault.Injector{}
	s, advance := startWithClock(t, faults)
	writer := connect(t, s)
	release := hangInSync(t, s, faults, writer)
	const pings = 10
	for range pings {
		before := s.Report(0).Traffic.Received
		writer.send(request(wire.OpPing, "", 0))
		advance(15_000)
		eventually(t, "the ping is read", func() bool { return s.Report(0).Traffic.Received > before })
	}
	release()
	if err := writer.awaitOK(1 + pings); err != nil {
		t.Fatal(err)
	}
	writer.do(t, request(wire.OpCreate, "/b", 0))
}

func TestSessionThatDiesInItsHangingSyncExpiresOnTime(t *testing.T) {
	faults := &fault.Injector{}
	s, advance := startWithClock(t, faults)
	writer := connect(t, s)
	release := hangInSync(t, s, faults, writer)
	writer.Close()
	advance(2000)
	eventually(t, "the server has seen the client go", func() bool { return s.Report(0).ConnectionCount == 0 })
	advance(66_000) // past its timeout, and the tick after it
	release()
	s.AwaitCommits()
	if s.Report(0).SessionCount != 0 {
		t.Error("the session has outlived its timeout")
	}
}

func TestTicksDuringSyncsKeepAConnectionInOrder(t *testing.T) {
	faults := &fault.Injector{}
	s, advance := startWithClock(t, faults)
	c := connect(t, s)
	faults.SetHook(func(call fault.Call) error {
		if call.Kind == fault.SyncFile {
			advance(1)
		}
		return nil
	})
	defer faults.SetHook(nil) // Close syncs under the lock
	for i := range 300 {
		path := fmt.Sprint("/", i)
		for _, op := range []wire.Op{wire.OpCreate, wire.OpExists, wire.OpDelete} {
			c.send(request(op, path, 0))
		}
		if err := c.awaitOK(3); err != nil {
			t.Fatal(err)
		}
		c.do(t, request(wire.OpCreate, path, 0))
	}
}

func TestCloseWaitsForAHangingSyncAndAnswersIt(t *testing.T) {
	faults := &fault.Injector{}
	s := start(t, server.Options{Fs: faults.Wrap(mem.New())})
	writer := connect(t, s)
	release := hangInSync(t, s, faults, writer)
	go s.Close()
	time.Sleep(50 * time.Millisecond) // for a Close that does not wait to go wrong
	release()
	if err := errors.Join(writer.awaitOK(1), writer.Close(), s.Close()); err != nil {
		t.Error(err)
	}
}

func TestTakenPortLeavesTheDirectoryAlone(t *testing.T) {
	settings, faults := core.DefaultSettings(), &fault.Injector{}
	settings.DataDir = "/data"
	_, err := server.Start(server.Options{Settings: settings, Fs: faults.Wrap(mem.New()), Listen: start(t, server.Options{}).Addr()})
	if err == nil || faults.Calls() > 0 {
		t.Errorf("Start gave %v, after %d calls on the disk", err, faults.Calls())
	}
}
