package ensemble

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/fsbackend/fault"
)

func (w *world) logged(part string) (count int) {
	for what, n := range w.tally {
		if strings.Contains(what, part) {
			count += n
		}
	}
	return count
}

// holds reports whether the logs and snapshots in those folders have a node.
func (w *world) holds(dir store.Dir, path string) bool {
	files, err := dir.List()
	w.must(err)
	restored, err := dir.Restore(files, store.RestoreOptions{})
	w.must(err)
	_, found := restored.State.Tree.Lookup([]byte(path))
	return found
}

// restartAllBut empties the others' committed logs in memory.
func (w *world) restartAllBut(absent *machine) {
	for _, m := range w.others(absent) {
		m.halt()
		m.start()
		w.awaitServing(w.others(absent)...)
	}
}

func TestCatchingUp(t *testing.T) {
	for name, c := range map[string]struct {
		restarts           int
		purge              bool
		fromLogs, snapshot bool
	}{
		"from memory":                 {purge: true},
		"from log files":              {restarts: 1, fromLogs: true},
		"by snapshot after purging":   {restarts: 1, purge: true, snapshot: true},
		"by snapshot after 100 terms": {restarts: 110, snapshot: true},
	} {
		t.Run(name, func(t *testing.T) {
			runStory(t, 1, func(w *world) {
				w.settings.SnapCount, w.settings.PurgeAfterSnapshot = 10, c.purge
				w.startEnsemble(3)
				behind := w.others(w.leader())[0]
				behind.halt()
				path := w.leader().fill(80)
				for range c.restarts {
					w.restartAllBut(behind)
				}
				clear(w.tally)
				behind.start()
				w.expectEverywhere(path)
				if fromLogs, snapshot := w.tally[readLogs] > 0, w.tally[installed] > 0; snapshot != c.snapshot || (!snapshot && fromLogs != c.fromLogs) {
					w.failf("it caught up with %v", w.tally)
				}
			})
		})
	}
}

func TestSnapshotOfSeveralChunksCrossesABadNetwork(t *testing.T) {
	runStory(t, 2, func(w *world) {
		w.startEnsemble(3)
		c := w.leader().connect()
		for i := range 5 {
			large := create(fmt.Sprint("/large", i))
			large.Data = make([]byte, 100_000)
			c.expect(wire.OK, large)
		}
		victim := w.others(w.leader())[0]
		victim.wipe()
		w.network.lossOdds, w.network.repeatOdds = 3, 3
		victim.start()
		w.awaitServing(victim)
		w.healNetwork()
		w.expectEverywhere("/large4")
	})
}

// atEveryCall tells a story once for each call that changes the victim's disk after it is armed,
// with a crash or an error at that call. The directory is checked before every call.
func atEveryCall(t *testing.T, mustReach string, story func(w *world, arm func(victim *machine))) {
	for n, reached := 1, true; reached; n++ {
		for _, inject := range []func(*machine, int){(*machine).crashIn, (*machine).failDiskIn} {
			err := simulate(t, uint64(n), tally{}, func(w *world) {
				w.settings.DataLogDir = pick(w, "", "/logs")
				var armed *machine
				story(w, func(victim *machine) {
					clear(w.tally)
					inject(victim, n)
					armed, victim.enabled = victim, true
					victim.disk.watch = func(call fault.Call) error {
						if call.Kind == fault.SyncDir || call.Kind == fault.SyncFile {
							victim.checkDirectory()
						}
						if w.tally[mustReach] > 0 && victim.serves() {
							victim.disk.failIn = 0
						}
						return nil
					}
				})
				reached = w.tally["fault in a disk call"] > 0
				if !reached && (w.tally[mustReach] == 0 || n < 10) {
					w.failf("the story has not reached %q on member %d", mustReach, armed.id)
				}
			})
			if err != nil {
				t.Fatalf("with a fault at call %d: %v", n, err)
			}
		}
	}
}

func TestFaultAtEveryStepOfAnInstall(t *testing.T) {
	atEveryCall(t, installed, func(w *world, arm func(*machine)) {
		w.build(3, rosterOf(firstIDs(3)))
		victim := w.machines[2]
		victim.writeAsZooKeeper(zxidsOf(1, 9), 1, 1)
		for _, m := range w.others(victim) {
			m.writeAsZooKeeper(append(zxidsOf(1, 5), zxidsOf(2, 2)...), 2, 2)
			m.start()
		}
		w.awaitServing(w.others(victim)...)
		path := w.leader().fill(1)
		arm(victim)
		victim.start()
		w.awaitServing(victim)
		w.heal()
		w.expectEverywhere(path, pathAt(2<<32+2))
		victim.connect().expect(wire.NoNode, exists(pathAt(1<<32+6)))
	})
}

func TestFaultAtEveryStepOfATruncation(t *testing.T) {
	atEveryCall(t, "cut a log", func(w *world, arm func(*machine)) {
		w.settings.LogSizeLimitKB = 1
		w.startEnsemble(3)
		old := w.leader()
		c, kept := old.connect(), old.fill(1)
		w.isolate(old)
		for i := range 5 { // over several logs
			lost := create(fmt.Sprint("/lost", i))
			lost.Data = make([]byte, 400)
			c.send(lost)
			w.sleep(20 * ms)
		}
		old.kill()
		w.await("a new leader", func() bool { return w.leader() != nil })
		later := w.leader().fill(1)
		w.healNetwork()
		old.start()
		arm(old)
		w.awaitServing(old)
		w.heal()
		w.expectEverywhere(kept, later)
		old.halt()
		if w.holds(old.dir(), "/lost0") || !w.holds(old.dir(), later) {
			w.failf("the directory has the wrong history")
		}
	})
}

func TestAnotherEnsemblesMemberIsRefusedAndKeepsItsData(t *testing.T) {
	runStory(t, 6, func(w *world) {
		w.startEnsemble(3)
		stranger := pick(w, w.machines...)
		stranger.connect().expect(wire.OK, create("/theirs"))
		for _, m := range w.machines {
			m.halt()
		}
		w.rules = raftRules{}
		for _, m := range w.others(stranger) {
			m.wipe()
			m.createInitializeFile()
			m.start()
		}
		w.awaitServing(w.others(stranger)...)
		w.leader().connect().expect(wire.OK, create("/ours"))
		term := w.term()
		stranger.start()
		w.sleep(3 * silence)
		if stranger.serves() || w.term() != term || w.logged("another ensemble's data") < 2 {
			w.failf("the ensembles have met: %v", w.machines)
		}
		w.leader().connect().expect(wire.NoNode, exists("/theirs"))
		stranger.halt()
		if !w.holds(stranger.dir(), "/theirs") {
			w.failf("the stranger's data is gone")
		}
	})
}

func TestSecondStandaloneServersDataIsKeptAside(t *testing.T) {
	runStory(t, 4, func(w *world) {
		w.build(3, rosterOf(firstIDs(3)))
		w.machines[0].serveStandalone("/1")
		w.machines[1].serveStandalone("/2") // at the same zxid
		w.startAll()
		for _, m := range w.machines[:2] {
			m.halt()
			dir, own := m.dir(), fmt.Sprint("/", m.id)
			aside, err := afero.Glob(dir.Fs, filepath.Join(dir.SnapshotDir, "paddock.replaced.*"))
			w.must(err)
			if !w.holds(dir, own) && (len(aside) != 1 || !w.holds(store.Dir{Fs: dir.Fs, SnapshotDir: aside[0], LogDir: aside[0]}, own)) {
				w.failf("the data of member %d is gone", m.id)
			}
		}
	})
}

// A write is on two members of three. One is wiped, and the other is away.
func TestWipedMemberDoesNotHelpToLoseAWrite(t *testing.T) {
	runStory(t, 6, func(w *world) {
		w.startEnsemble(3)
		holder := w.leader()
		wiped, behind := w.others(holder)[0], w.others(holder)[1]
		behind.halt()
		path := holder.fill(1)
		wiped.wipe()
		behind.start()
		wiped.start()
		if w.oneIn(2) { // long enough to have surveyed both, and too short to be refilled
			w.block(holder, behind)
			wiped.disk.slowness = silence
			w.sleep(100 * ms)
		}
		holder.kill()
		wiped.disk.slowness = ms
		w.sleep(4 * silence)
		if w.leader() != nil && !w.holds(w.leader().dir(), path) {
			w.failf("a member without the write leads: %v", w.machines)
		}
		w.healNetwork()
		holder.start()
		w.expectEverywhere(path)
	})
}

func TestLeaderIsRemovedAndComesBackToObserveAndToVote(t *testing.T) {
	runStory(t, 3, func(w *world) {
		w.settings.ReconfigEnabled = true
		w.build(5, rosterOf(firstIDs(3)))
		w.startInAnyOrder()
		w.reconfigure(rosterOf(firstIDs(5)))
		old := w.leader()
		rest := filter(firstIDs(5), func(id roster.ID) bool { return id != old.id })[:3]
		for _, step := range []struct {
			next  roster.Roster
			modes string
		}{{rosterOf(rest), "looking down"}, {rosterOf(rest, old.id), "observer"}, {rosterOf(firstIDs(5)), "follower leader"}} {
			w.reconfigure(step.next)
			if !w.within(patience, func() bool { return strings.Contains(step.modes, old.mode()) }) {
				w.failf("the old leader is %v in %v", old, step.next)
			}
		}
		w.conclude()
	})
}

func TestMemberRestoredFromABackupIsRefilled(t *testing.T) {
	runStory(t, 2, func(w *world) {
		w.startEnsemble(3)
		leader := w.leader()
		victim := w.others(leader)[0]
		backup := victim.disk.fs.Clone()
		path := victim.fill(3)
		victim.kill()
		victim.disk.fs = backup
		clear(w.tally)
		victim.start()
		w.await("a new Raft id", func() bool { return w.tally[tookOverVote] > 0 })
		w.heal()
		w.expectEverywhere(path)
	})
}

func TestReconfigIsAnsweredWhenTheConfigFileHasOutlastedTheData(t *testing.T) {
	runStory(t, 2, func(w *world) {
		w.settings.ReconfigEnabled = true
		file := rosterOf(firstIDs(3))
		file.Version = 5<<32 + 3
		w.build(3, file)
		w.startAll()
		w.leader().connect().expect(wire.OK, proto.Request{Op: wire.OpReconfig, Data: []byte(rosterOf(firstIDs(3), 4).String())})
	})
}

func TestReconfigIsRefusedWhileAVoterThatItNeedsIsDownloading(t *testing.T) {
	runStory(t, 1, func(w *world) {
		w.settings.ReconfigEnabled = true
		w.build(3, rosterOf(firstIDs(1)))
		w.startAll()
		w.store(mB)
		next := rosterOf(firstIDs(3))
		for _, m := range w.machines[1:] {
			m.file, w.network.speeds[m.id] = next, speed{bytesPerSecond: 300 * kB}
			m.start()
		}
		w.sleep(second)
		request := proto.Request{Op: wire.OpReconfig, Data: []byte(next.String())}
		w.leader().connect().expect(wire.NewConfigNoQuorum, request)
		w.sleep(4 * second)
		w.leader().connect().expect(wire.OK, request)
	})
}
