package server_test

import (
	"bytes"
	"net"
	"runtime"
	"sync"
	"testing"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/fsbackend/mem"
	"github.com/paddock-zk/paddock/hosts/server"
)

const testBudget, valueBytes = 8 << 20, 400_000

// smallSockets keeps the kernel from taking what the server should have to hold.
type smallSockets struct{ net.Listener }

func (l smallSockets) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err == nil {
		err = socket.(*net.TCPConn).SetWriteBuffer(64 << 10)
	}
	return socket, err
}

// startWithBudget stops the clock, so that no client seems stalled on a slow machine.
func startWithBudget(t *testing.T) (*server.Server, client) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	settings := core.DefaultSettings()
	settings.DataDir, settings.MaxConnsPerAddress, settings.MaxBufferBytes = "/data", 0, testBudget
	s, err := server.Start(server.Options{Settings: settings, Fs: mem.New(), Listener: smallSockets{listener}, Clock: stoppedClock})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	ordinary := connect(t, s)
	ordinary.do(t, request(wire.OpSetData, "/", valueBytes))
	return s, ordinary
}

func stoppedClock() core.Time { return core.Time{} }

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // which empties the pools
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestMemoryStaysWithinTheBudgetWhateverClientsDo(t *testing.T) {
	reads, half := bytes.Repeat(request(wire.OpGetData, "/", 0), 12), request(wire.OpSetData, "/", valueBytes)[:valueBytes]
	for name, misbehave := range map[string]func(client){
		"they do not read":               func(c client) { c.send(reads) },
		"they close their own half":      func(c client) { c.send(reads); _ = c.CloseWrite() },
		"they send half of each request": func(c client) { go c.send(half) },
	} {
		t.Run(name, func(t *testing.T) {
			s, ordinary := startWithBudget(t)
			before := liveHeap()
			for range 100 {
				misbehave(connect(t, s))
				ordinary.do(t, request(wire.OpExists, "/", 0))
			}
			if grown := liveHeap() - before; grown > testBudget {
				t.Errorf("the heap grew by %d bytes", grown)
			}
		})
	}
}

func TestClientsThatReadAreNotChargedForWhatTheyHaveRead(t *testing.T) {
	s, _ := startWithBudget(t)
	for range 3 * testBudget / valueBytes {
		connect(t, s).do(t, request(wire.OpGetData, "/", 0))
	}
}

func TestBurstOverTheBudgetOnlyWaits(t *testing.T) {
	s, _ := startWithBudget(t)
	burst := bytes.Repeat(append(request(wire.OpGetData, "/", 0), request(wire.OpSetData, "/", valueBytes)...), 2)
	var clients sync.WaitGroup
	for range 40 {
		c := connect(t, s)
		go c.send(burst)
		clients.Go(func() {
			if err := c.awaitOK(4); err != nil {
				t.Error(err)
			}
		})
	}
	clients.Wait()
}
