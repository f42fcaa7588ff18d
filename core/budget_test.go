package core_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/wire"
)

const (
	testBudget = 4 << 20
	valueBytes = 100_000
)

// newBudgetHost returns a host with a small budget, and a client that has stored a large value in the root.
func newBudgetHost(t *testing.T, edits ...func(*core.Settings)) (*host, *client) {
	h := newHost(t, append([]func(*core.Settings){func(s *core.Settings) {
		s.MaxBufferBytes, s.MaxFrameBytes, s.MaxConnsPerAddress, s.MinSessionTimeoutMs, s.MaxSessionTimeoutMs = testBudget, 2*valueBytes, 0, 600_000, 600_000
	}}, edits...)...)
	h.reportsAtOnce = true
	ordinary := h.connect()
	ordinary.do("OK", setData("/", valueBytes))
	return h, ordinary
}

func (h *host) connectStalled(n int) (clients []*client) {
	for range n {
		c := h.connect()
		c.stalled, clients = true, append(clients, c)
	}
	return clients
}

func (h *host) wantUnsentWithin(limit int) {
	h.t.Helper()
	total := 0
	for _, c := range h.clients {
		total += c.unsent
	}
	if total > limit {
		h.t.Fatalf("the host holds %d bytes of output, want at most %d", total, limit)
	}
}

// upload sends as a host does: in pieces, and not while the connection is paused. It returns what is left.
func (c *client) upload(data []byte) []byte {
	for len(data) > 0 && !c.paused && !c.closed {
		n := min(len(data), 4<<10)
		c.write(data[:n])
		data = data[n:]
	}
	return data
}

// wantServed requires small requests to be answered at once, and large ones within some seconds.
func (c *client) wantServed() {
	c.t.Helper()
	c.do("OK, OK, OK", ping, setData("/zookeeper", 10), getData("/zookeeper"))
	for _, large := range []request{getData("/"), setData("/", valueBytes)} {
		rest := c.encode(large)
		for range 5 {
			rest = c.upload(rest)
			c.settle()
			if len(c.received) == 0 {
				c.advance(1100)
			}
		}
		c.want("OK")
	}
}

func TestClientsThatDoNotReadStayWithinTheBudget(t *testing.T) {
	h, ordinary := newBudgetHost(t)
	for _, c := range h.connectStalled(250) {
		c.send(slices.Repeat([]request{getData("/")}, 5)...)
		h.wantUnsentWithin(testBudget)
	}
	ordinary.wantServed()
	h.wantUnsentWithin(testBudget)
	h.wantLogged("WARN", "too slow", "client=", "limit=4194304 setting=paddock.maxBufferBytes")
}

func TestOverlappingReadsStayWithinTheBudget(t *testing.T) {
	h, ordinary := newBudgetHost(t)
	var readers sync.WaitGroup
	for _, c := range h.connectStalled(50) {
		readers.Go(func() {
			input := c.encode(slices.Repeat([]request{getData("/")}, 5)...)
			h.ReceiveReads(c.id, input, 0, h.now, func(o core.Output) { c.unsent += len(o.Data) })
		})
	}
	readers.Wait()
	h.wantUnsentWithin(testBudget)
	ordinary.wantServed()
}

func TestHalfSentRequestsStayWithinTheBudget(t *testing.T) {
	const count = 300
	h, ordinary := newBudgetHost(t)
	taken := 0
	for _, c := range h.connectStalled(count) {
		half := c.encode(setData("/", valueBytes))[:valueBytes]
		taken += len(half) - len(c.upload(half))
	}
	if taken > testBudget {
		t.Errorf("the engine took %d bytes", taken)
	}
	ordinary.wantServed()
}

func TestManySmallHoldersDoNotShutOutLargeRequests(t *testing.T) {
	h, ordinary := newBudgetHost(t)
	for _, c := range h.connectStalled(200) {
		c.write(c.encode(setData("/", 20_000))[:16_000])
	}
	ordinary.wantServed()
}

// Whatever the order of events, clients that keep up only wait.
func TestBurstOverTheBudgetIsServedWhole(t *testing.T) {
	const count, each = 60, 4
	for seed := range uint64(3) {
		h, _ := newBudgetHost(t)
		random, clients, unsent := rand.New(rand.NewPCG(seed, 0)), h.connectStalled(count), map[*client][]byte{}
		for _, c := range clients {
			for range each {
				unsent[c] = append(unsent[c], c.encode([]request{getData("/"), setData("/", valueBytes)}[random.IntN(2)])...)
			}
		}
		for round := range 100 {
			for _, i := range random.Perm(count) {
				c := clients[i]
				n := min(len(unsent[c]), random.IntN(valueBytes))
				unsent[c] = unsent[c][n-len(c.upload(unsent[c][:n])):]
				if round%3 == 2 {
					sent := c.unsent
					c.unsent = 0
					h.Sent(c.id, sent, h.now)
				}
			}
			h.settle()
			h.advance(50)
			h.wantUnsentWithin(testBudget)
		}
		for _, c := range clients {
			c.want(strings.Repeat(", OK", each)[2:])
		}
	}
}

func TestOutputThatCannotWaitClosesTheLargestHolders(t *testing.T) {
	path := "/" + strings.Repeat("x", valueBytes)
	for name, provoke := range map[string]func(h *host, ordinary *client, stalled []*client){
		"events": func(h *host, ordinary *client, stalled []*client) {
			ordinary.do("OK", create(path, wire.ModePersistent))
			for _, c := range stalled {
				c.send(onPath(wire.OpAddWatch, "/", wire.Request{Kind: wire.AddWatchRecursive}))
			}
			ordinary.do("OK, OK", setData(path, 1), setData(path, 1))
		},
		"a multiRead": func(h *host, _ *client, stalled []*client) {
			items := slices.Repeat([]wire.Request{{Op: wire.OpGetData, Path: []byte("/")}}, 500)
			stalled[0].send(request{wire.OpMultiRead, wire.AppendMulti(nil, items)})
		},
	} {
		t.Run(name, func(t *testing.T) {
			h, ordinary := newBudgetHost(t)
			provoke(h, ordinary, h.connectStalled(100))
			h.wantUnsentWithin(testBudget)
			h.wantLogged("WARN", "among the largest", "setting=paddock.maxBufferBytes")
			ordinary.wantServed()
		})
	}
}

func TestRequestLargerThanTheBudgetIsServed(t *testing.T) {
	const size = 2 * testBudget
	_, c := newBudgetHost(t, func(s *core.Settings) { s.MaxFrameBytes = size + 100 })
	c.upload(c.encode(setData("/", size)))
	c.do("OK, OK, OK", getData("/"), getData("/"))
}

func TestResumedSessionLeavesNoOutputBehind(t *testing.T) {
	h, _ := newBudgetHost(t, func(s *core.Settings) { s.MaxBufferBytes = 0 })
	c := h.connect()
	for range 30 {
		c.stalled = true
		c.send(getData("/"))
		c = h.resume(c.session)
	}
	h.wantUnsentWithin(0)
}

func TestClosingConnectionsAreCounted(t *testing.T) {
	const limit = 5
	for name, test := range map[string]struct {
		edit func(*core.Settings)
		want int
	}{
		"maxCnxns":       {func(s *core.Settings) { s.MaxConns = limit }, limit * valueBytes},
		"maxClientCnxns": {func(s *core.Settings) { s.MaxConnsPerAddress = limit }, limit * valueBytes},
		"the budget":     {func(*core.Settings) {}, testBudget},
	} {
		t.Run(name, func(t *testing.T) {
			h, ordinary := newBudgetHost(t, test.edit)
			for range 60 {
				c := h.connectStalled(1)[0]
				c.send(getData("/"), closeSession)
				h.settle()
				h.wantUnsentWithin(test.want)
			}
			ordinary.wantServed()
			for range 25 { // for the sessions to expire too
				h.advance(core.LingerMs)
				h.settle()
			}
			h.wantUnsentWithin(0)
		})
	}
}

func TestAllWatchesTogetherAreBounded(t *testing.T) {
	const memory = 32 << 20
	h, ordinary := newBudgetHost(t, func(s *core.Settings) { s.MemoryLimitBytes = memory })
	ordinary.do("NoNode", watch("/lock"))
	filler := strings.Repeat("x", valueBytes)
	for i := range 15 {
		c := h.connect()
		for j := range 10 {
			c.send(watch(fmt.Sprint("/", i, "-", j, filler)))
		}
	}
	if held := h.Report(0, h.now).WatchCount * valueBytes; held > memory/3 {
		t.Errorf("watched paths take %d bytes", held)
	}
	h.wantLogged("WARN", "all watches together")
	ordinary.do("NodeCreated /lock, OK", create("/lock", wire.ModePersistent))
}

func TestBudgetFollowsTheMemoryLimit(t *testing.T) {
	for _, test := range []struct{ set, memory, want int64 }{
		{0, 0, 256 << 20}, {0, 64 << 30, 256 << 20}, {0, 256 << 20, 32 << 20}, {0, 1, 4 << 20}, {1 << 30, 256 << 20, 1 << 30},
	} {
		if got := (&core.Settings{MaxBufferBytes: test.set, MemoryLimitBytes: test.memory}).BufferBytes(); got != test.want {
			t.Errorf("%+v: got %d", test, got)
		}
	}
}
