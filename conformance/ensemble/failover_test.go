package ensemble

import (
	"slices"
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/core/wire"
)

// These stories are of what clients see while the leader changes. They use the tickTime of ZooKeeper's sample zoo.cfg.
const stockTickMs = 2000

// A writer keeps a few sequential creates in flight on one connection.
type writer struct {
	conn         *conn
	prefix       string
	created      []string
	stopped      bool
	lastAt       int64
	longestPause int64
}

func (m *machine) startWriter(prefix string) *writer {
	w := m.w
	wr := &writer{conn: m.connect(), prefix: prefix, lastAt: w.now}
	send := func() {
		if !wr.stopped && !wr.conn.closed {
			wr.conn.send(proto.Create(prefix, nil, wire.ModePersistentSequential))
		}
	}
	wr.conn.onNews = func() {
		for _, reply := range wr.conn.frames {
			if reply.Code() != wire.OK {
				w.failf("a create got %v", reply)
			}
			wr.created, wr.longestPause, wr.lastAt = append(wr.created, reply.Path), max(wr.longestPause, w.now-wr.lastAt), w.now
			w.after(20*ms, send)
		}
		wr.conn.frames = nil
	}
	for range 3 {
		send()
	}
	return wr
}

// expectEachOnce fails unless the tree has just the nodes that the writer was told of, made in that order.
func (wr *writer) expectEachOnce() {
	w := wr.conn.w
	wr.stopped = true
	w.await("the last replies", func() bool { return wr.conn.stream.Pending() == 0 || wr.conn.closed })
	c := w.leader().connect()
	c.expect(wire.OK, syncRequest)
	var stored []string
	for _, name := range c.expect(wire.OK, proto.Request{Op: wire.OpGetChildren, Path: "/"}).Names {
		if path := "/" + name; len(path) > 10 && path[:len(path)-10] == wr.prefix {
			stored = append(stored, path)
		}
	}
	slices.Sort(stored)
	if len(stored) == 0 || !slices.Equal(stored, wr.created) {
		w.failf("the client was told of %d nodes, and the tree has %d", len(wr.created), len(stored))
	}
}

func TestClientsKeepTheirConnectionsThroughAChangeOfLeader(t *testing.T) {
	for name, c := range map[string]struct {
		end          func(*machine)
		longestPause int64
	}{
		"stopped": {(*machine).halt, 100 * ms},
		"killed":  {(*machine).kill, 200 * ms},
		"frozen":  {func(m *machine) { m.process.pause(5 * second) }, 1200 * ms},
		"cut off": {func(m *machine) { m.w.isolate(m) }, 1200 * ms},
	} {
		t.Run(name, func(t *testing.T) {
			runStory(t, 4, func(w *world) {
				w.settings.TickMs = stockTickMs
				w.startEnsemble(pick(w, 3, 5))
				old := w.leader()
				a, b := w.others(old)[0], w.others(old)[1]
				writers, watcher := []*writer{a.startWriter("/a"), b.startWriter("/b")}, a.connect()
				watcher.expect(wire.NoNode, proto.Request{Op: wire.OpExists, Path: "/watched", Watch: true})
				lock := w.addHolder(2*stockTickMs, b)
				w.sleep(w.upTo(2 * second))
				lockConn := lock.conn
				c.end(old)
				w.sleep(3 * second)
				b.connect().expect(wire.OK, create("/watched"))
				for _, wr := range writers {
					wr.expectEachOnce()
					if wr.conn.closed || wr.longestPause > c.longestPause {
						w.failf("closed is %t, and the longest pause was %d ms", wr.conn.closed, wr.longestPause/ms)
					}
				}
				if len(watcher.frames) != 1 || lock.conn != lockConn || !lock.believes() {
					w.failf("the watcher has %v, and the holder is %+v", watcher.frames, lock)
				}
			})
		})
	}
}

func TestDeposedLeaderKeepsItsClients(t *testing.T) {
	runStory(t, 4, func(w *world) {
		w.settings.TickMs = stockTickMs
		w.startEnsemble(3)
		old := w.leader()
		wr := old.startWriter("/a")
		w.sleep(w.upTo(100 * ms))
		w.isolate(old)
		w.sleep(2 * second)
		w.healNetwork()
		w.sleep(second)
		wr.expectEachOnce()
		if wr.conn.closed || w.leader() == old {
			w.failf("closed is %t, and the members are %v", wr.conn.closed, w.machines)
		}
	})
}

func TestReadsAndPingsAreAnsweredWhileWritesWait(t *testing.T) {
	runStory(t, 2, func(w *world) {
		w.settings.TickMs = stockTickMs
		w.startEnsemble(3)
		lone := w.others(w.leader())[0]
		reader, writer := lone.connect(), lone.connect()
		early := lone.connect()
		w.isolate(lone)
		early.send(create("/early"), proto.Request{Op: wire.OpPing})
		w.await("the member to give up on its leader", func() bool { return !lone.serves() })
		reader.expect(wire.OK, exists("/"))
		newcomer := lone.dial(client.NewSession())
		writer.send(create("/a"), exists("/a"), proto.Request{Op: wire.OpPing})
		w.sleep(second)
		if len(early.frames) != 1 || len(writer.frames) != 1 || writer.frames[0].Op != wire.OpPing || newcomer.session != nil || newcomer.closed {
			w.failf("the writer has %v, and the newcomer is %+v", writer.frames, newcomer)
		}
		w.healNetwork()
		frames := writer.do()
		w.await("the newcomer's session", func() bool { return newcomer.session != nil })
		if len(frames) != 3 || frames[1].Path != "/a" || frames[2].Code() != wire.OK {
			w.failf("the writer has %v", frames)
		}
	})
}

func TestHolderThatIsCutOffFindsOutBeforeItsLockIsFree(t *testing.T) {
	runStory(t, 24, func(w *world) {
		w.settings.TickMs, w.clockDrift = stockTickMs, true
		w.startEnsemble(3)
		victim := pick(w, w.machines...)
		lock := w.addHolder(2*stockTickMs, victim)
		w.sleep(second + w.upTo(4*second))
		c := lock.conn
		w.isolate(victim)
		freezes := w.oneIn(2)
		if freezes { // and so cannot close the connection
			w.sleep(w.upTo(3 * second))
			victim.process.pause(20 * second)
		}
		w.await("the lock to be free", func() bool { return lock.lost })
		if !freezes && !c.closed {
			w.failf("the connection is still open")
		}
	})
}

func TestRollingRestartLeavesNoOutcomeUnknown(t *testing.T) {
	runStory(t, 6, func(w *world) {
		w.settings.TickMs = stockTickMs
		w.startEnsemble(3)
		for i, m := range shuffled(w, w.machines) {
			m.disk.slowness = 10 * ms
			wr := m.startWriter("/" + string(rune('a'+i)))
			w.sleep(100*ms + w.upTo(100*ms))
			m.halt()
			m.start()
			w.awaitServing(w.machines...)
			wr.expectEachOnce()
		}
	})
}

func TestLongLinksAndStallsCauseNoElection(t *testing.T) {
	runStory(t, 3, func(w *world) {
		w.settings.TickMs = stockTickMs
		for id := range w.network.speeds {
			w.network.speeds[id] = speed{bytesPerSecond: 100 * mB, delay: 50 * ms}
		}
		w.startEnsemble(3)
		term, lock := w.term(), w.addHolder(2*stockTickMs, w.machines[0])
		lockConn := lock.conn
		for i := range int64(40) { // stalls that grow to more than the least timeout
			pick(w, w.leader(), pick(w, w.machines...)).process.pause(min(300*ms+i*30*ms, second))
			w.sleep(second + w.upTo(second))
		}
		if w.leader() == nil || w.term() != term || lock.conn != lockConn {
			w.failf("term %d has not lasted, or the holder has moved: %v", term, w.machines)
		}
	})
}

func TestSilentLeaderIsReplacedInOneElectionOverLongLinks(t *testing.T) {
	runStory(t, 6, func(w *world) {
		w.settings.TickMs = stockTickMs
		for id := range w.network.speeds {
			w.network.speeds[id] = speed{bytesPerSecond: 100 * mB, delay: 50 * ms}
		}
		w.startEnsemble(3)
		w.sleep(3*second + w.upTo(second))
		old, term := w.leader(), w.term()
		w.isolate(old)
		if !w.within(2*second, func() bool { return w.leader() != old && w.leader() != nil }) || w.term() != term+1 {
			w.failf("after term %d the members are %v", term, w.machines)
		}
	})
}

func TestLeaderThatCannotHearGivesWay(t *testing.T) {
	runStory(t, 2, func(w *world) {
		w.settings.TickMs = stockTickMs
		w.startEnsemble(3)
		old := w.leader()
		for _, m := range w.others(old) {
			w.block(m, old)
		}
		if !w.within(3500*ms, func() bool { return w.leader() != old && w.leader() != nil }) {
			w.failf("the members are %v", w.machines)
		}
	})
}

func TestOldHandshakeDoesNotTakeTheSession(t *testing.T) {
	runStory(t, 6, func(w *world) {
		w.startEnsemble(3)
		frozen, other := w.others(w.leader())[0], w.others(w.leader())[1]
		session := *other.connect().session
		frozen.process.pause(second)
		frozen.dial(client.Resume(session))
		w.sleep(pick(w, w.upTo(300*ms), 950*ms))
		live := other.join(client.Resume(session))
		w.sleep(2 * second)
		live.expect(wire.OK, create("/a"))

		clear(w.tally)
		frozen.join(client.Resume(session))
		w.sleep(100 * ms)
		if !live.closed || w.logged("resumed on another") != 1 {
			w.failf("after a true move, closed is %t and the log has %v", live.closed, w.tally)
		}
	})
}

func TestOldMembersCanStopAtTheReconfigReply(t *testing.T) {
	runStory(t, 12, func(w *world) {
		w.settings.ReconfigEnabled = true
		w.build(6, rosterOf(firstIDs(3)))
		w.startAll()
		old, next := w.machines[:3], rosterOf([]roster.ID{4, 5, 6})
		for _, m := range w.machines[3:] {
			m.file, m.disk.slowness = rosterOf(append(firstIDs(3), firstIDs(6)[3:]...)), pick[int64](w, ms, 30*ms)
			m.start()
		}
		w.sleep(silence)
		c := pick(w, old...).connect()
		c.onNews = func() {
			if len(c.frames) > 0 {
				for _, m := range w.machines {
					m.cutPower()
				}
			}
		}
		c.expect(wire.OK, proto.Request{Op: wire.OpReconfig, Data: []byte(next.String())})
		w.startAll()
		w.leader().fill(1)
	})
}

func TestNewTimeoutOutlastsTheLeader(t *testing.T) {
	runStory(t, 4, func(w *world) {
		w.settings.TickMs = stockTickMs
		w.startEnsemble(3)
		old, request := w.leader(), client.NewSession()
		home := w.others(old)[1]
		request.TimeoutMs = 4000
		request = client.Resume(*home.join(request).session)
		request.TimeoutMs = 30_000
		c := home.join(request)
		old.kill()
		for range 2 {
			w.sleep(10 * second)
			c.expect(wire.OK, proto.Request{Op: wire.OpPing})
		}
	})
}

func TestLargeWritesOverSlowLinksCauseNoElectionAndCloseNoSession(t *testing.T) {
	for _, c := range []struct{ bytesPerSecond, writes, writeBytes int64 }{{500 * kB, 1, mB}, {2 * mB, 120, 100 * kB}} {
		runStory(t, 1, func(w *world) {
			w.settings.TickMs = stockTickMs
			for id := range w.network.speeds {
				w.network.speeds[id] = speed{bytesPerSecond: c.bytesPerSecond, delay: ms}
			}
			w.startEnsemble(3)
			for _, m := range w.machines {
				w.addHolder(3*stockTickMs, m)
			}
			w.sleep(3 * second)
			term, large := w.term(), proto.Create("/large", make([]byte, c.writeBytes), wire.ModePersistentSequential)
			replies := w.leader().connect().do(slices.Repeat([]proto.Request{large}, int(c.writes))...)
			w.others(w.leader())[0].connect().expect(wire.OK, large)
			if len(replies) != int(c.writes) || w.term() != term || w.logged("closing a connection") > 0 {
				w.failf("%d replies, and the log has %v", len(replies), w.tally)
			}
		})
	}
}
