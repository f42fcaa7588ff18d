package launch

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
)

// A Writer pipelines sequential creates through one server, under a parent of its own.
// If its socket closes it resumes its session there, trying every 2 ms, so that no client library's back-off is in its figures.
type Writer struct {
	addr, parent string
	stop         chan struct{}
	done         sync.WaitGroup

	mu      sync.Mutex
	created []string
	expired bool

	// These may be read after Stop.
	Reconnects   int
	LongestPause time.Duration
}

// StartWriter returns once the parent exists.
func (s *Server) StartWriter(t testing.TB, parent string) *Writer {
	t.Helper()
	w, c := &Writer{addr: s.Addr, parent: parent, stop: make(chan struct{})}, client.Open(t, s.Addr)
	c.Must(t, proto.Create(parent, nil, wire.ModePersistent))
	w.done.Go(func() { w.write(t, c) })
	t.Cleanup(w.Stop)
	return w
}

func (w *Writer) write(t testing.TB, c *client.Conn) {
	const inFlight = 8
	requests := slices.Repeat([]proto.Request{proto.Create(w.parent+"/n", nil, wire.ModePersistentSequential)}, inFlight)
	defer func() { c.Close() }()
	for last := time.Now(); ; time.Sleep(2 * time.Millisecond) {
		select {
		case <-w.stop:
			return
		default:
		}
		replies, err := c.Do(requests...)
		for _, reply := range replies {
			if reply.Code() != wire.OK {
				t.Errorf("a create got %v", reply)
			}
			w.LongestPause, last = max(w.LongestPause, time.Since(last)), time.Now()
			w.mu.Lock()
			w.created = append(w.created, strings.TrimPrefix(reply.Path, w.parent+"/"))
			w.mu.Unlock()
		}
		if err == nil {
			continue
		}
		if next, err := client.Connect(w.addr, client.Resume(c.Session)); err == nil {
			c.Close()
			w.expired = w.expired || next.Session.SessionID != c.Session.SessionID
			c = next
			w.Reconnects++
		}
	}
}

func (w *Writer) count() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.created)
}

// AwaitProgress returns once some creates that are sent from now on have been acknowledged.
func (w *Writer) AwaitProgress(t testing.TB) {
	t.Helper()
	const some = 50
	for goal, began := w.count()+some, time.Now(); w.count() < goal; time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > patience {
			t.Fatal("writes have not resumed")
		}
	}
}

// Stop waits for the creates that are in flight. It may be called more than once.
func (w *Writer) Stop() {
	select {
	case <-w.stop:
	default:
		close(w.stop)
	}
	w.done.Wait()
}

// RequireAcknowledged fails unless the server at addr has every node that the stopped Writer was told of, and the Writer its session.
func (w *Writer) RequireAcknowledged(t testing.TB, addr string) {
	t.Helper()
	c := client.Open(t, addr)
	c.Must(t, proto.Request{Op: wire.OpSync, Path: w.parent})
	stored := c.Must(t, proto.Request{Op: wire.OpGetChildren, Path: w.parent}).Names
	slices.Sort(stored)
	for i, name := range w.created {
		if _, found := slices.BinarySearch(stored, name); !found || (i > 0 && name <= w.created[i-1]) {
			t.Fatalf("%s/%s was acknowledged, and is lost or was given out twice", w.parent, name)
		}
	}
	if w.expired {
		t.Errorf("the session that writes %s has expired", w.parent)
	}
}

// RequireEachOnce fails unless the stopped Writer kept its socket, and each of its creates happened once, in order.
func (w *Writer) RequireEachOnce(t testing.TB) {
	t.Helper()
	stored := client.Open(t, w.addr).Must(t, proto.Request{Op: wire.OpGetChildren, Path: w.parent}).Names
	slices.Sort(stored)
	if w.Reconnects > 0 || !slices.Equal(stored, w.created) {
		t.Errorf("%d reconnects; %d creates were acknowledged, and the tree has %d", w.Reconnects, len(w.created), len(stored))
	}
}
