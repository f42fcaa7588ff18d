package bench

import (
	"context"
	"errors"
	"io"
	"math"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/core/wire"
)

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error is %v, want one with %q", err, part)
		}
	}
}

func wantClean(t *testing.T, server *fakeServer) {
	t.Helper()
	if nodes, sessions := server.leftovers(); nodes != 0 || sessions != 0 {
		t.Errorf("%d nodes and %d sessions are left", nodes, sessions)
	}
}

// onNth applies f to the nth request with an opcode.
func onNth(op wire.Op, n int32, f func(reply *wire.ReplyHeader, conn net.Conn)) fault {
	var seen atomic.Int32
	return func(got wire.Op, reply *wire.ReplyHeader, conn net.Conn) {
		if got == op && seen.Add(1) == n {
			f(reply, conn)
		}
	}
}

func TestRunCountsWhatTheServerAnswered(t *testing.T) {
	server, o := startFake(t, nil)
	o.Duration = 500 * time.Millisecond
	r, err := Run(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	late := server.count(wire.OpGetData) + server.count(wire.OpSetData) - int(r.Ops)
	if late < 0 || late > o.Connections*o.Depth || r.OpsPerSecond != 2*float64(r.Ops) {
		t.Errorf("%d replies are not counted in %+v", late, r)
	}
	if r.P50Ms > r.P99Ms || r.P99Ms > r.P999Ms || r.P999Ms > r.MaxMs || r.MaxMs <= 0 {
		t.Errorf("latencies are out of order: %+v", r)
	}
	if created := server.count(wire.OpCreate); created != o.Nodes+1 {
		t.Errorf("%d nodes were created", created)
	}
	wantClean(t, server)
}

func TestInterruptedRunCleansUp(t *testing.T) {
	for _, test := range []struct {
		name                    string
		op                      wire.Op
		after                   int32
		nodes, valueSize, depth int
	}{
		{"while creating", wire.OpCreate, 20, 1_000_000_000, 100, 64},
		{"empty values", wire.OpGetData, 200, 1, 0, 1},
		{"deep pipeline", wire.OpGetData, 50_000, 50, 100, 10_000},
		{"more in flight than sockets hold", wire.OpGetData, 200, 4, 1_000_000, 64},
	} {
		t.Run(test.name, func(t *testing.T) {
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			server, o := startFake(t, onNth(test.op, test.after, func(*wire.ReplyHeader, net.Conn) { interrupt() }))
			o.Reads, o.Nodes, o.ValueSize, o.Depth = 0.5, test.nodes, test.valueSize, test.depth
			if _, err := Run(ctx, o); !errors.Is(err, context.Canceled) {
				t.Errorf("error is %v", err)
			}
			wantClean(t, server)
		})
	}
}

func TestWrongRepliesFailTheRun(t *testing.T) {
	for want, spoil := range map[string]func(*wire.ReplyHeader, net.Conn){
		"the server answered Throttled": func(r *wire.ReplyHeader, _ net.Conn) { r.Err = wire.Throttled },
		"answered xid -7":               func(r *wire.ReplyHeader, _ net.Conn) { r.Xid = -7 },
		"the reply has 0 bytes":         func(r *wire.ReplyHeader, _ net.Conn) { r.Zxid++ },
		"lost the connection":           func(_ *wire.ReplyHeader, c net.Conn) { c.Close() },
		"not ZooKeeper's protocol":      func(_ *wire.ReplyHeader, c net.Conn) { _, _ = io.WriteString(c, "HTTP/1.1") },
	} {
		for _, depth := range []int{4, 1000} {
			server, o := startFake(t, onNth(wire.OpSetData, 30, spoil))
			o.Depth = depth
			_, err := Run(t.Context(), o)
			wantError(t, err, want)
			if nodes, _ := server.leftovers(); nodes != 0 {
				t.Errorf("%s: %d nodes are left", want, nodes)
			}
		}
	}
}

func TestRefusedParentIsNotRemoved(t *testing.T) {
	server, o := startFake(t, onNth(wire.OpCreate, 1, func(r *wire.ReplyHeader, _ net.Conn) { r.Err = wire.NodeExists }))
	_, err := Run(t.Context(), o)
	wantError(t, err, "create /paddock-bench-", "NodeExists")
	if server.count(wire.OpDelete) != 0 {
		t.Error("the run deleted a node that was not its own")
	}
	wantClean(t, server)
}

func TestStalledServer(t *testing.T) {
	_, o := startFake(t, func(wire.Op, *wire.ReplyHeader, net.Conn) { <-t.Context().Done() })
	o.Timeout = 200 * time.Millisecond
	_, err := Run(t.Context(), o)
	wantError(t, err, "silent for 200ms")
}

func TestDeadServer(t *testing.T) {
	var server atomic.Pointer[fakeServer]
	started, o := startFake(t, onNth(wire.OpGetData, 10, func(_ *wire.ReplyHeader, conn net.Conn) {
		server.Load().refusing.Store(true)
		conn.Close()
	}))
	server.Store(started)
	o.Connections = 1
	_, err := Run(t.Context(), o)
	wantError(t, err, "lost the connection", "may be left on the server", "gave no session", "maxClientCnxns")
}

func TestBadOptions(t *testing.T) {
	_, err := Run(t.Context(), Options{Server: "a:1,b:", Reads: math.NaN(), ValueSize: -1, Warmup: -1})
	wantError(t, err, "--server", "--workload", "--connections", "--depth", "--reads must be from 0 to 1",
		"--value-size", "--nodes", "--duration", "--warmup", "--timeout")
}

func TestReadWriteFollowsTheShareAndReachesEveryNode(t *testing.T) {
	const draws = 100_000
	for _, share := range []float64{0, 0.25, 1} {
		load, reads, hits := newReadWrite(&nodeSet{count: 10}, share, 0), 0.0, [10]float64{}
		for range draws {
			s, _ := load.next()
			hits[s.node]++
			if s.op == wire.OpGetData {
				reads++
			}
		}
		if math.Abs(reads/draws-share) > 0.05*share*(1-share) {
			t.Errorf("share %v gave %v reads", share, reads)
		}
		for node, n := range hits {
			if math.Abs(n/draws-0.1) > 0.01 {
				t.Errorf("node %d had %v requests", node, n)
			}
		}
	}
}

// bounded ends a workload after a number of requests.
type bounded struct {
	workload
	remaining int
}

func (b *bounded) next() (step, bool) {
	b.remaining--
	s, _ := b.workload.next()
	return s, b.remaining >= 0
}

// prepare returns a function that sends measured requests to a fake server.
func prepare(t testing.TB, depth int) func(requests int) {
	_, o := startFake(t, nil)
	o.Depth = depth
	s, err := dial(t.Context(), o, o.Server)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.close)
	nodes := newNodeSet(o)
	if err := nodes.create(t.Context(), []*session{s}); err != nil {
		t.Fatal(err)
	}
	return func(requests int) {
		m := &meter{until: math.MaxInt64, latencies: newHistogram()}
		err := s.run(t.Context(), &bounded{newReadWrite(nodes, o.Reads, 0), requests}, depth, m)
		if err != nil || m.completed != uint64(requests) {
			t.Fatalf("%d of %d completed, error %v", m.completed, requests, err)
		}
	}
}

func TestNoAllocationForEachRequestOrBatch(t *testing.T) {
	for _, depth := range []int{32, 128} {
		send := prepare(t, depth)
		if allocations := testing.AllocsPerRun(1, func() { send(64_000) }); allocations > 200 {
			t.Errorf("depth %d: %v allocations", depth, allocations)
		}
	}
}

// BenchmarkPipeline includes the fake server's time.
func BenchmarkPipeline(b *testing.B) {
	send := prepare(b, 64)
	b.ReportAllocs()
	b.ResetTimer()
	send(b.N)
}
