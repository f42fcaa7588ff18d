package server_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/fsbackend/mem"
	"github.com/paddock-zk/paddock/hosts/server"
)

const crowdSize = 100

func goroutinesIn(function string) int {
	stacks := make([]byte, 4<<20)
	return bytes.Count(stacks[:runtime.Stack(stacks, true)], []byte("hosts/server."+function+"("))
}

// startCrowded returns a server whose connections are all read by event loops. Its clock stands still.
func startCrowded(t *testing.T) (s *server.Server, crowd []client) {
	settings := core.DefaultSettings()
	settings.DataDir, settings.MaxConnsPerAddress, settings.MaxBufferBytes = "/data", 0, testBudget
	s, err := server.Start(server.Options{Settings: settings, Fs: mem.New(), Clock: stoppedClock})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	for range crowdSize {
		crowd = append(crowd, connect(t, s))
	}
	eventually(t, "no connection has a goroutine", func() bool {
		for _, c := range crowd {
			c.do(t, request(wire.OpExists, "/", 0))
		}
		return goroutinesIn("(*conn).read") == 0
	})
	return s, crowd
}

func TestLoopKeepsEachConnectionInOrderHoweverItsBytesAreCut(t *testing.T) {
	_, crowd := startCrowded(t)
	var clients sync.WaitGroup
	for i, c := range crowd[:16] {
		random, path := rand.New(rand.NewPCG(uint64(i), 0)), fmt.Sprint("/", i)
		c.do(t, request(wire.OpCreate, path, 0))
		var frames []byte
		sizes := make([]int, 60)
		for j := range sizes {
			sizes[j] = random.IntN(1 << random.IntN(20))
			frames = slices.Concat(frames, request(wire.OpSetData, path, sizes[j]), request(wire.OpGetData, path, 0))
		}
		clients.Go(func() {
			for len(frames) > 0 {
				n := min(1+random.IntN(1<<random.IntN(20)), len(frames))
				c.send(frames[:n])
				frames = frames[n:]
			}
		})
		clients.Go(func() {
			for _, size := range sizes {
				err := c.awaitOK(1)
				body, readErr := c.nextFrame()
				d := wire.NewDecoder(body)
				d.ReplyHeader()
				if got := len(d.Buffer()); err != nil || readErr != nil || got != size {
					t.Errorf("%s has %d bytes, want %d: %v", path, got, size, errors.Join(err, readErr))
					c.Close()
					return
				}
			}
		})
	}
	clients.Wait()
}

func TestLoopIsNotHeldUpByAClientThatDoesNotRead(t *testing.T) {
	_, crowd := startCrowded(t)
	stalled, other := crowd[0], crowd[1]
	other.do(t, request(wire.OpSetData, "/", valueBytes))
	for range 100 {
		stalled.send(request(wire.OpGetData, "/", 0))
		other.do(t, request(wire.OpExists, "/", 0))
	}
	if err := stalled.awaitOK(100); err != nil {
		t.Fatal(err)
	}
	eventually(t, "it is back in its loop", func() bool {
		stalled.do(t, request(wire.OpExists, "/", 0))
		return goroutinesIn("(*conn).read") == 0
	})
}

// The end of the input may come in the same event as its last bytes.
func TestLoopAnswersAndThenNoticesAHalfClose(t *testing.T) {
	s, crowd := startCrowded(t)
	for _, c := range crowd {
		c.send(request(wire.OpGetData, "/", 0))
		_ = c.CloseWrite()
	}
	for _, c := range crowd {
		if err := c.awaitOK(1); err != nil {
			t.Fatal(err)
		}
		if _, err := c.nextFrame(); !errors.Is(err, io.EOF) {
			t.Fatalf("got %v, want the end", err)
		}
	}
	eventually(t, "all have ended", func() bool { return s.Report(0).ConnectionCount == 0 })
}

func TestLoopEndsTheConnectionOfAnExpiredSession(t *testing.T) {
	s, crowd := startCrowded(t)
	for _, connection := range s.Report(monitor.Connections).Connections {
		s.ExpireSession(connection.SessionID)
	}
	for _, c := range crowd {
		if _, err := c.nextFrame(); !errors.Is(err, io.EOF) {
			t.Fatalf("got %v, want the end", err)
		}
	}
	// The clients stay silent, so only the deadline can end their sockets.
	eventually(t, "all have ended", func() bool { return s.Report(0).ConnectionCount == 0 })
}

func TestLoopStaysWithinTheBudget(t *testing.T) {
	_, crowd := startCrowded(t)
	ordinary := crowd[0]
	ordinary.do(t, request(wire.OpSetData, "/", valueBytes))
	reads, half := bytes.Repeat(request(wire.OpGetData, "/", 0), 30), request(wire.OpSetData, "/", valueBytes)[:valueBytes]
	before := liveHeap()
	for i, c := range crowd[1:] {
		go c.send([][]byte{reads, half}[i%2])
		ordinary.do(t, request(wire.OpExists, "/", 0))
	}
	// What is allocated during a collection counts as live, so the server must first come to rest.
	eventually(t, "the heap is within the budget", func() bool { return liveHeap()-before <= testBudget })
}

func TestCloseLeavesNoLoopAndNoDescriptor(t *testing.T) {
	descriptors := func() int {
		entries, _ := os.ReadDir("/proc/self/fd")
		return len(entries)
	}
	start(t, server.Options{}).Close() // which makes Go open its own poller
	before := descriptors()
	s, crowd := startCrowded(t)
	crowd[0].do(t, request(wire.OpSetData, "/", valueBytes))
	for _, c := range crowd[:2] {
		c.send(bytes.Repeat(request(wire.OpGetData, "/", 0), 200))
	}
	crowd[0].Close()
	crowd[2].send([]byte{0})
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	for _, c := range crowd {
		c.Close()
	}
	if after := descriptors(); after > before || goroutinesIn("(*Server).runLoop") > 0 {
		t.Errorf("a loop is left, or %d descriptors where there were %d", after, before)
	}
}
