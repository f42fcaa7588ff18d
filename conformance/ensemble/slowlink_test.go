package ensemble

import (
	"fmt"
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
)

const (
	kB = 1000
	mB = 1000 * kB

	beganDownload = "downloading a snapshot"
)

// store makes nodes that hold about that many bytes in all.
func (w *world) store(size int64) {
	const nodeBytes = 20 * kB
	c := w.leader().connect()
	for range size / nodeBytes {
		c.expect(wire.OK, proto.Create("/data", make([]byte, nodeBytes), wire.ModePersistentSequential))
	}
}

// refillSlowly starts an empty member behind a slow link, in an ensemble that holds size bytes.
func (w *world) refillSlowly(size int64, link speed) (victim *machine, meter *speed) {
	w.startEnsemble(3)
	w.store(size)
	victim = w.others(w.leader())[0]
	victim.wipe()
	w.network.speeds[victim.id] = link
	clear(w.tally)
	victim.start()
	return victim, &w.network.speeds[victim.id]
}

func (w *world) expectSentOnce(meter *speed, size int64) {
	if meter.bytes < size || meter.bytes > size+size/10 {
		w.failf("%d bytes were sent for %d", meter.bytes, size)
	}
}

func TestSnapshotFillsASlowLinkOnceAndHoldsUpNoHeartbeat(t *testing.T) {
	for _, c := range []struct {
		size int64
		link speed
	}{
		{6 * mB, speed{bytesPerSecond: 2 * mB}},
		{6 * mB, speed{bytesPerSecond: 2 * mB, delay: 50 * ms}},
		{16 * mB, speed{bytesPerSecond: 10 * mB, delay: 50 * ms}},
		{3 * mB, speed{bytesPerSecond: 250 * kB, delay: 50 * ms}}, // which takes three times initLimit
	} {
		t.Run(fmt.Sprintf("%d kB a second, %d ms", c.link.bytesPerSecond/kB, 2*c.link.delay/ms), func(t *testing.T) {
			runStory(t, 1, func(w *world) {
				victim, meter := w.refillSlowly(c.size, c.link)
				w.await("the download to begin", func() bool { return w.tally[beganDownload] > 0 })
				ideal := c.size * second / c.link.bytesPerSecond
				const roundTripsToOpenTheWindow = 8
				if !w.within(ideal*11/10+roundTripsToOpenTheWindow*2*c.link.delay, func() bool { return w.tally[installed] > 0 }) {
					w.failf("only %d bytes were sent in the time for %d", meter.bytes, c.size)
				}
				w.awaitServing(victim)
				w.expectSentOnce(meter, c.size)
				if meter.longestWait > 120*ms+64*kB*second/c.link.bytesPerSecond { // the target, and a few chunks
					w.failf("a message waited %d ms for others", meter.longestWait/ms)
				}
				if lines := int64(w.tally["still downloading a snapshot"]); lines != ideal/(5*second) {
					w.failf("%d lines of progress in %d s", lines, ideal/second)
				}
			})
		})
	}
}

func TestDownloadResumes(t *testing.T) {
	for name, interrupt := range map[string]func(w *world, victim *machine){
		"after its link breaks": func(w *world, victim *machine) { w.network.sever(w.network.links[victim.id][w.leader().id]) },
		"after a long partition": func(w *world, victim *machine) {
			w.isolate(victim)
			w.sleep(5 * silence)
			w.healNetwork()
		},
		"after a pause": func(w *world, victim *machine) { victim.process.pause(silence / 2) },
	} {
		t.Run(name, func(t *testing.T) {
			runStory(t, 1, func(w *world) {
				const size = 6 * mB // so that the window that each break loses is a small part
				victim, meter := w.refillSlowly(size, speed{bytesPerSecond: 500 * kB, delay: 10 * ms})
				for _, sent := range []int64{size / 3, size * 2 / 3} {
					w.await("a part of the snapshot", func() bool { return meter.bytes > sent })
					interrupt(w, victim)
				}
				w.awaitServing(victim)
				w.expectSentOnce(meter, size)
			})
		})
	}
}

func TestDownloadStartsOverWithAnotherLeader(t *testing.T) {
	runStory(t, 2, func(w *world) {
		w.startEnsemble(5)
		w.store(2 * mB)
		victim := w.others(w.leader())[0]
		victim.wipe()
		meter := &w.network.speeds[victim.id]
		meter.bytesPerSecond = mB
		victim.start()
		w.await("half of the snapshot", func() bool { return meter.bytes > mB })
		old := w.leader()
		old.kill()
		w.awaitServing(w.others(old)...)
		old.start()
		w.expectEverywhere(victim.fill(1))
		w.commonTreeOnceQuiet()
	})
}

func (w *world) commonTreeOnceQuiet() {
	w.await("the members to agree", w.sameZxid)
	w.commonTree()
}

func TestDownloadThatOutlastsTheLogsEndsInAMemberWhileWritesGoOn(t *testing.T) {
	runStory(t, 1, func(w *world) {
		w.settings.SnapCount, w.settings.PurgeAfterSnapshot = 200, true
		const size = 2 * mB
		victim, meter := w.refillSlowly(size, speed{bytesPerSecond: 100 * kB, delay: 50 * ms})
		w.await("the download to begin", func() bool { return w.tally[beganDownload] > 0 })
		c := w.leader().connect()
		c.expect(wire.OK, create("/busy"))
		write := proto.Request{Op: wire.OpSetData, Path: "/busy", Data: make([]byte, 20*kB), Version: wire.AnyVersion}
		for range 1500 { // more than the leader keeps in memory
			c.expect(wire.OK, write)
		}
		if w.tally[installed] > 0 {
			w.failf("the download ended before the logs could be purged")
		}
		meter.bytesPerSecond = 10 * mB
		w.await("the member to catch up", func() bool {
			c.expect(wire.OK, write)
			return victim.serves() && w.leader().report().Zxid-victim.report().Zxid < 20
		})
		if w.tally[beganDownload] != 1 || w.tally[readLogs] == 0 {
			w.failf("it caught up with %v", w.tally)
		}
	})
}

func TestLogCrossesASlowLinkOnce(t *testing.T) {
	for _, link := range []speed{{bytesPerSecond: 2 * mB, delay: 50 * ms}, {bytesPerSecond: 250 * kB}} {
		runStory(t, 1, func(w *world) {
			const size = 4 * mB
			w.startEnsemble(3)
			behind := w.others(w.leader())[0]
			behind.halt()
			w.store(size)
			w.network.speeds[behind.id] = link
			clear(w.tally)
			term := w.term()
			behind.start()
			if !w.within(size*second/link.bytesPerSecond*11/10+second, func() bool { return behind.serves() && w.sameZxid() }) {
				w.failf("the members are %v", w.machines)
			}
			w.sleep(silence)
			w.expectSentOnce(&w.network.speeds[behind.id], size)
			if w.tally[installed] > 0 || w.tally["changed role"] != 1 || w.term() != term {
				w.failf("it caught up with %v", w.tally)
			}
		})
	}
}

func TestMemberThatIsBehindServesOnlyOnceItHasCaughtUp(t *testing.T) {
	runStory(t, 1, func(w *world) {
		w.startEnsemble(3)
		behind := w.others(w.leader())[0]
		behind.halt()
		w.store(mB)
		zxid := w.leader().report().Zxid
		w.network.speeds[behind.id] = speed{bytesPerSecond: mB}
		behind.start()
		w.awaitServing(behind)
		if behind.report().Zxid < zxid {
			w.failf("it serves before zxid %#x: %v", zxid, behind)
		}
	})
}
