package core_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/fsbackend/fault"
)

func TestNothingShowsBeforeItsSyncAndReadsGoOn(t *testing.T) {
	h := newHost(t)
	writer, rival, reader := h.connect(), h.connect(), h.connect()
	writer.send(create("/a", wire.ModePersistent), getData("/a"))
	sync := h.Begin(core.Commits)
	rival.send(create("/a", wire.ModePersistent)) // its refusal rests on a write that could still be lost
	for _, step := range []func(){func() {}, sync} {
		step()
		reader.send(watch("/a"), ping)
		reader.want("NoNode, OK")
		writer.want("")
	}
	h.Finish(core.Commits, h.now)
	h.drain()
	writer.want("OK, OK")
	reader.want("NodeCreated /a")
	rival.want("")
	rival.do("NodeExists")

	writer.send(remove("/a"))
	h.crash()
	h.connect().do("OK", getData("/a"))
}

func TestFailedSyncAcknowledgesNothing(t *testing.T) {
	h := newHost(t)
	writer, reader := h.connect(), h.connect()
	reader.do("NoNode", watch("/a"))
	h.faults.FailFrom(h.faults.Calls()+1, fault.ErrIO, fault.SyncFile)
	writer.do("closed", create("/a", wire.ModePersistent))
	reader.want("closed")
	h.faults.Heal()
	h.dial().do("closed")
	if !errors.Is(h.Err(), fault.ErrIO) || !errors.Is(h.Close(h.now), fault.ErrIO) {
		t.Errorf("the failure is %v", h.Err())
	}
}

func TestCloseAnswersWhatIsPending(t *testing.T) {
	h := newHost(t)
	c := h.connect()
	c.send(create("/a", wire.ModeEphemeral), getData("/a"))
	if err := h.Close(h.now); err != nil {
		t.Fatal(err)
	}
	c.stalled = true // only Drain may follow Close
	h.drain()
	c.want("OK, OK, closed")
	h.crash()
	h.resume(c.session).do("OK", getData("/a"))
}

// A pipeline writes and reads one node of its own, and so knows the version that each reply must show.
type pipeline struct {
	*client
	unwritten []byte
	pending   []expectation
}

type expectation struct {
	xid, version int32
	op           wire.Op
}

func newPipeline(c *client, random *rand.Rand) *pipeline {
	p, path, version := &pipeline{client: c}, fmt.Sprint("/", c.id), int32(0)
	c.do("OK", create(path, wire.ModePersistent))
	for range 150 {
		size := []int{0, 100, 600_000}[random.IntN(3)]
		r := []request{getData(path), getData(path), setData(path, size), setData(path, size), auth("digest"), {op: wire.OpWhoAmI}}[random.IntN(6)]
		if r.op == wire.OpSetData {
			version++
		}
		p.unwritten = append(p.unwritten, c.encode(r)...)
		p.pending = append(p.pending, expectation{c.lastXid, version, r.op})
	}
	return p
}

func (p *pipeline) checkReplies() {
	for ; len(p.received) > 0; p.pending = p.pending[1:] {
		d, want := p.nextFrame(), p.pending[0]
		header, version := d.ReplyHeader(), want.version
		if want.op == wire.OpGetData || want.op == wire.OpSetData {
			d.Take(len(d.Rest()) - wire.StatSize)
			version = d.Stat().Version
		}
		if header.Xid != want.xid || header.Err != wire.OK || version != want.version {
			p.t.Fatalf("got %+v with version %d, want %+v", header, version, want)
		}
	}
}

func TestPipelinesAreAnsweredInOrderWhateverTheyWaitFor(t *testing.T) {
	for seed := range uint64(3) {
		h, random := newHost(t), rand.New(rand.NewPCG(seed, 0))
		pipelines := []*pipeline{newPipeline(h.connect(), random), newPipeline(h.connect(), random), newPipeline(h.connect(), random)}
		var sync func()
		for step := 0; slices.ContainsFunc(pipelines, func(p *pipeline) bool { return len(p.pending) > 0 }); step++ {
			switch p, roll := pipelines[random.IntN(3)], random.IntN(10); {
			case step > 20_000:
				t.Fatalf("seed %d: a connection was never resumed", seed)
			case roll < 7 && !p.paused && len(p.unwritten) > 0:
				n := min(1+random.IntN(3<<20), len(p.unwritten))
				p.write(p.unwritten[:n])
				p.unwritten = p.unwritten[n:]
			case roll == 7:
				p.stalled = !p.stalled
			case roll > 7 && sync == nil:
				sync = h.Begin(core.Commits)
			case roll > 7:
				sync()
				sync = nil
				h.Finish(core.Commits, h.now)
			}
			h.drain()
			for _, p := range pipelines {
				p.checkReplies()
			}
		}
	}
}

func TestWritesWaitForASlowDiskAndThenResume(t *testing.T) {
	h := newHost(t)
	c, other := h.connect(), h.connect()
	sent := 0
	for ; !c.paused; sent++ {
		c.send(setData("/", 1_000_000))
		if sent > 20 {
			t.Fatal("the connection is never paused")
		}
	}
	other.send(ping, setData("/", 0))
	other.want("OK")
	other.do("OK")
	c.want(strings.Repeat("OK, ", sent-1) + "OK")
	if c.paused || other.paused {
		t.Error("a connection is still paused")
	}
}

// The replies add up to more than a connection may have unread, and all hang on one batch.
func TestReadsOfWhatIsStillPendingDoNotOverflowTheOutput(t *testing.T) {
	const reads = 100
	name := "/" + strings.Repeat("n", 800_000)
	long := wire.Request{Op: wire.OpSetACL, Path: []byte("/"), Version: wire.AnyVersion, ACL: wire.AppendACLs(nil, []wire.ACL{
		{Perms: wire.PermAll, Scheme: "world", ID: "anyone"}, {Scheme: "digest", ID: name + ":hash"},
	})}
	for op, write := range map[wire.Op]request{
		wire.OpGetData: setData("/", len(name)), wire.OpGetChildren: create(name, wire.ModePersistent), wire.OpGetACL: {long.Op, long.Append(nil)},
	} {
		t.Run(op.String(), func(t *testing.T) {
			requests := append([]request{write}, slices.Repeat([]request{onPath(op, "/", wire.Request{})}, reads)...)
			newHost(t).connect().do(strings.Repeat("OK, ", reads)+"OK", requests...)
		})
	}
}

func TestGoneConnectionsHoldNoBuffersWhileTheDiskStalls(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	h := newHost(t)
	input, before := append(hello(wire.ConnectResponse{}), make([]byte, 1<<20)...), heap()
	for range 50 {
		c := h.dial()
		c.write(input)
		h.Disconnect(c.id)
	}
	if held := heap() - before; held > 10<<20 {
		t.Errorf("%d bytes are held", held)
	}
	h.connect().do("OK", ping)
}

func TestSnapshotIsSkippedWhileOneIsUnderWay(t *testing.T) {
	h := newHost(t, func(s *core.Settings) { s.SnapCount = 10 })
	c := h.connect()
	for i := range 30 {
		c.send(create(fmt.Sprint("/", i), wire.ModePersistent))
		h.Step(core.Commits, h.now)
	}
	h.wantLogged("WARN", "skipping a snapshot")
	c.do(strings.Repeat("OK, ", 29) + "OK")
	h.crash()
	if r := h.Report(0, h.now); r.NodeCount != 35 || r.CommittedLogCount < 20 || r.CommittedLogCount > 26 {
		t.Errorf("restored %d nodes by replaying %d transactions, want 35 from the first snapshot", r.NodeCount, r.CommittedLogCount)
	}
}

func TestGetDataAllocatesNothing(t *testing.T) {
	h := newHost(t)
	c := h.connect()
	c.do("OK", setData("/", 100))
	input, sent := c.encode(getData("/")), 0
	deliver := func(output core.Output) { sent = len(output.Data) }
	allocations := testing.AllocsPerRun(100, func() {
		h.Receive(c.id, input, h.now)
		h.Drain(deliver)
		h.Sent(c.id, sent, h.now)
	})
	if allocations != 0 || sent != 4+wire.ReplyHeaderSize+4+100+wire.StatSize {
		t.Errorf("%v allocations for a reply of %d bytes", allocations, sent)
	}
}

func TestCommitBegunAheadIsNotAnsweredEarly(t *testing.T) {
	h := newHost(t)
	c := h.connect()
	c.send(create("/first", wire.ModePersistent))
	h.Begin(core.Commits)()
	c.send(create("/second", wire.ModePersistent))
	second := h.Begin(core.Commits)
	h.Finish(core.Commits, h.now)
	h.drain()
	if got := h.Report(0, h.now); got.NodeCount != 6 || got.Outstanding != 1 {
		t.Fatalf("before the second sync: %d nodes, %d outstanding; want 6 and 1", got.NodeCount, got.Outstanding)
	}
	second()
	if h.Begin(core.Commits) != nil {
		t.Error("began a commit with nothing to write")
	}
	h.Finish(core.Commits, h.now)
	h.drain()
	if got := h.Report(0, h.now); got.NodeCount != 7 || got.Outstanding != 0 {
		t.Errorf("after it: %d nodes, %d outstanding; want 7 and 0", got.NodeCount, got.Outstanding)
	}
}
