package ensemble

import (
	"fmt"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/snapshot"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/core/wire"
)

func TestWritesOutliveFailoverAndRestart(t *testing.T) {
	runStory(t, 5, func(w *world) {
		w.startEnsemble(3)
		var paths []string
		writeThrough := func(machines []*machine) {
			w.awaitServing(machines...)
			for _, m := range machines {
				paths = append(paths, fmt.Sprint("/n", len(paths)))
				m.connect().expect(wire.OK, create(paths[len(paths)-1]))
			}
		}
		writeThrough(w.machines)
		old := w.leader()
		old.kill()
		w.sleep(2 * ms)
		writeThrough(w.others(old))
		old.start()
		w.expectEverywhere(paths...)
		for _, m := range w.machines {
			m.cutPower()
		}
		w.startAll()
		writeThrough(w.machines)
		for _, m := range w.machines {
			m.halt()
		}
		w.startAll()
		w.expectEverywhere(paths...)
	})
}

func TestKilledLeaderIsReplacedAtOnce(t *testing.T) {
	runStory(t, 20, func(w *world) {
		w.startEnsemble(pick(w, 3, 5))
		old := w.leader()
		w.sleep(w.upTo(second))
		old.kill()
		if !w.within(150*ms, func() bool { return w.leader() != nil && all(w.others(old), (*machine).serves) }) {
			w.failf("the election takes too long: %v", w.machines)
		}
	})
}

func TestStoppingLeaderAnswersItsWritesAndHandsOver(t *testing.T) {
	runStory(t, 10, func(w *world) {
		w.startEnsemble(3)
		old := w.leader()
		c := old.connect()
		old.disk.slowness = 20 * ms
		c.send(create("/a"), create("/b"))
		w.sleep(c.latency)
		old.process.stop()
		if !w.within(second, func() bool { return old.process == nil }) || w.tally["changed role"] < 4 {
			w.failf("the leader has not handed over: %v", w.machines)
		}
		w.sleep(30 * ms)
		if w.leader() == nil || len(c.frames) != 2 {
			w.failf("the writes got %v, and the members are %v", c.frames, w.machines)
		}
	})
}

// pinger keeps a session alive with nothing but pings, and fails the run if it expires.
func (w *world) pinger(session wire.ConnectResponse, c *conn) {
	switch {
	case c.session != nil && c.session.TimeoutMs == 0:
		w.failf("session %#x has expired", session.SessionID)
	case c.closed || w.now-c.heardAt > int64(session.TimeoutMs)*ms/2:
		c.close()
		c = pick(w, w.machines...).dial(client.Resume(session))
	case c.session != nil:
		c.send(proto.Request{Op: wire.OpPing})
	}
	w.after(100*ms, func() { w.pinger(session, c) })
}

func TestLiveSessionsOutlastFailoversAndSilentOnesExpire(t *testing.T) {
	runStory(t, 4, func(w *world) {
		w.build(4, rosterOf(firstIDs(3), 4))
		w.startAll()
		open := func(m *machine, path string) *conn {
			request := client.NewSession()
			request.TimeoutMs = 2 * silence / ms
			c := m.join(request)
			c.expect(wire.OK, proto.Create(path, nil, wire.ModeEphemeral))
			return c
		}
		var live []string
		for _, m := range w.machines {
			live = append(live, fmt.Sprint("/live", m.id))
			c := open(m, live[len(live)-1])
			w.pinger(*c.session, c)
		}
		silent := open(pick(w, w.machines...), "/silent")
		for _, end := range []func(*machine){(*machine).kill, (*machine).halt, (*machine).cutPower} {
			w.sleep(3 * silence)
			end(w.leader())
			w.sleep(w.upTo(3 * silence))
			w.startAll()
		}
		w.expectEverywhere(live...)
		for _, m := range w.machines {
			m.connect().expect(wire.NoNode, exists("/silent"))
			if answer := m.ask(client.Resume(*silent.session)).session; answer == nil || answer.TimeoutMs != 0 {
				w.failf("member %d answered an expired session with %v", m.id, answer)
			}
		}
	})
}

func TestSlowDisksCauseNoStormOfElections(t *testing.T) {
	runStory(t, 6, func(w *world) {
		w.startEnsemble(pick(w, 3, 5))
		for _, m := range w.machines {
			m.disk.slowness = silence / 8
		}
		w.addUsers(2)
		term := w.term()
		w.sleep(5 * silence)
		if w.leader() == nil || w.term() != term {
			w.failf("term %d has not lasted: %v", term, w.machines)
		}
		old := w.leader()
		old.kill()
		w.sleep(2 * ms)
		w.awaitServing(w.others(old)...)
		w.sleep(2 * silence)
		if w.leader() == nil || w.term() > term+4 {
			w.failf("after term %d the members are %v", term, w.machines)
		}
	})
}

func TestMemberWhoseDiskHangsStopsServing(t *testing.T) {
	runStory(t, 8, func(w *world) {
		w.startEnsemble(3)
		victim := pick(w, w.machines...)
		c, other := victim.connect(), w.others(victim)[0].connect()
		victim.disk.slowness = 10_000 * silence
		other.send(create("/a"))
		w.sleep(silence + second)
		if !c.closed || victim.serves() {
			w.failf("member %d goes on serving a tree that stands still", victim.id)
		}
		w.others(victim)[0].fill(1)
	})
}

func TestReadOnlyMode(t *testing.T) {
	runStory(t, 6, func(w *world) {
		w.readOnlyMode = true
		w.startEnsemble(3)
		lone := pick(w, w.machines...)
		path := lone.fill(1)
		w.isolate(lone)
		if w.oneIn(2) {
			w.sleep(2 * silence)
			lone.cutPower()
			lone.start()
		}
		w.await("read-only mode", func() bool { return lone.mode() == "read-only" })
		request := client.NewSession()
		if lone.ask(request).session != nil {
			w.failf("a client that wants to write was let in")
		}
		request.ReadOnly = true
		c := lone.join(request)
		c.expect(wire.OK, exists(path))
		c.expect(wire.NotReadOnly, create("/b"))
		c.expect(wire.NotReadOnly, syncRequest)
		w.heal()
		w.sleep(10 * ms)
		if !c.closed || !c.session.ReadOnly {
			w.failf("the read-only connection is %+v", c)
		}
		lone.fill(1)
	})
}

func TestMemberWithoutQuorumStopsServing(t *testing.T) {
	runStory(t, 6, func(w *world) {
		w.startEnsemble(3)
		lone := pick(w, w.machines...)
		c := lone.connect()
		w.isolate(lone)
		request := client.NewSession()
		request.ReadOnly = true
		w.sleep(silence + 100*ms)
		if !c.closed || lone.ask(request).session != nil {
			w.failf("member %d serves alone", lone.id)
		}
	})
}

func TestMemberWhoseTreeDiffersStops(t *testing.T) {
	runStory(t, 2, func(w *world) {
		w.startEnsemble(3)
		victim := w.others(w.leader())[0]
		path := victim.fill(1)
		victim.halt()
		files, err := victim.dir().List()
		w.must(err)
		restored, err := victim.dir().Restore(files, store.RestoreOptions{})
		w.must(err)
		restored.State.Tree.SetData([]byte(path), []byte("rot"), 0, tree.Stamp{})
		w.must(victim.dir().WriteSnapshot(restored.State, snapshot.Format{}))
		victim.mayFail = true
		victim.start()
		w.leader().fill(1)
		w.await("the member to stop", func() bool { return victim.process == nil })
		if victim.err == nil || !strings.Contains(victim.err.Error(), "differs") {
			w.failf("it stopped with %v", victim.err)
		}
		victim.wipe()
		victim.start()
		w.expectEverywhere(path)
	})
}

// A member whose disk hangs must not win on votes that it asked for with nothing saved, or after a crash it could win that term again.
func TestTermIsLedOnce(t *testing.T) {
	runStory(t, 6, func(w *world) {
		w.startEnsemble(3)
		old := w.leader()
		hung, other := w.others(old)[0], w.others(old)[1]
		c := old.connect()
		hung.disk.slowness = 1000 * silence
		w.block(old, other)
		w.block(other, old)
		c.send(create("/never"))
		w.sleep(100 * ms)
		old.cutPower()
		old.start()
		w.sleep(3 * silence)
		hung.cutPower()
		hung.disk.slowness = ms
		w.isolate(old)
		hung.start()
		w.awaitServing(hung, other)
		path := hung.fill(1)
		w.healNetwork()
		w.expectEverywhere(path)
		old.connect().expect(wire.NoNode, exists("/never"))
	})
}
