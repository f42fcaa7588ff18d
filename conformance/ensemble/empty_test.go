package ensemble

import (
	"testing"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
)

// These stories are of members whose directories are empty.

func (m *machine) createInitializeFile() {
	m.w.must(m.disk.fs.MkdirAll(m.w.settings.DataDir, 0o755))
	m.w.must(afero.WriteFile(m.disk.fs, m.dir().InitializePath(), nil, 0o644))
}

func (m *machine) hasInitializeFile() bool {
	found, err := afero.Exists(m.disk.fs, m.dir().InitializePath())
	m.w.must(err)
	return found
}

// expectWaiting starts the machines, and fails unless they serve nobody and log the advice.
func (w *world) expectWaiting(advice string, machines ...*machine) {
	clear(w.tally)
	for _, m := range shuffled(w, machines) {
		m.start()
		w.sleep(w.upTo(second))
	}
	anyServes := func() bool { return len(filter(machines, (*machine).serves)) > 0 }
	if w.within(5*silence, anyServes) || w.logged(advice) == 0 {
		w.failf("the members are %v, and have logged %v", w.machines, w.tally)
	}
}

func (w *world) haltAll() {
	for _, m := range w.machines {
		m.halt()
	}
}

func TestEmptyMembersWaitForTheOneWithData(t *testing.T) {
	for name, makeData := range map[string]func(w *world, holder *machine) string{
		"a standalone server's": func(_ *world, holder *machine) string { holder.serveStandalone("/a"); return "/a" },
		"ZooKeeper's": func(_ *world, holder *machine) string {
			holder.writeAsZooKeeper(zxidsOf(3, 2), 3, 3)
			return pathAt(3<<32 + 2)
		},
		"this ensemble's": func(w *world, holder *machine) string {
			w.startAll()
			path := holder.fill(2)
			w.haltAll()
			for _, m := range w.others(holder) {
				m.wipe()
			}
			w.rules = raftRules{} // which hold only while a majority remembers
			return path
		},
	} {
		t.Run(name, func(t *testing.T) {
			runStory(t, 6, func(w *world) {
				count := pick(w, 3, 5)
				w.build(count, rosterOf(firstIDs(count)))
				holder := pick(w, w.machines...)
				path := makeData(w, holder)
				late := pick(w, holder, holder, pick(w, w.machines...))
				w.expectWaiting("start", w.others(late)...)
				late.start()
				w.expectEverywhere(path)
			})
		})
	}
}

func TestInitializeFileLetsAMajorityBegin(t *testing.T) {
	runStory(t, 6, func(w *world) {
		w.settings.CreateDatabase = w.oneIn(2)
		w.build(3, rosterOf(firstIDs(3)))
		late := pick(w, w.machines...)
		early := w.others(late)
		if w.oneIn(2) {
			w.expectWaiting("create the file", early...)
		}
		pick(w, early...).createInitializeFile()
		for _, m := range early {
			m.start()
		}
		w.awaitServing(early...)
		path := early[0].fill(1)
		late.start()
		w.expectEverywhere(path)
		if len(filter(w.machines, (*machine).hasInitializeFile)) > 0 {
			w.failf("the file is still there")
		}
		early[0].kill() // the late member has a vote by now
		w.awaitServing(early[1], late)
	})
}

func TestEmptyEnsembleWaitsWithoutAutocreate(t *testing.T) {
	runStory(t, 2, func(w *world) {
		w.settings.CreateDatabase = false
		w.build(3, rosterOf(firstIDs(3)))
		w.expectWaiting("db.autocreate is false", w.machines...)
		pick(w, w.machines...).createInitializeFile()
		w.expectEverywhere()
	})
}

func TestLeftoverInitializeFileDoesNotOutlastTheData(t *testing.T) {
	runStory(t, 4, func(w *world) {
		w.startEnsemble(3)
		holder := w.leader()
		wiped, behind := w.others(holder)[0], w.others(holder)[1]
		if w.oneIn(2) {
			wiped.halt()
		}
		wiped.createInitializeFile()
		wiped.start()
		w.sleep(second)
		behind.halt()
		path := holder.fill(1)
		w.haltAll()
		w.must(wiped.disk.fs.RemoveAll(wiped.dir().SnapshotDir))
		w.expectWaiting("cannot vote until", wiped, behind)
		holder.start()
		w.expectEverywhere(path)
	})
}

func TestInitializeFileGoesOnWithTheDataThatIsLeft(t *testing.T) {
	runStory(t, 4, func(w *world) {
		w.settings.ReconfigEnabled = true
		w.startEnsemble(3)
		order := shuffled(w, w.machines)
		holder, wiped, last := order[0], order[1], order[2]
		path := holder.fill(1)
		w.haltAll()
		wiped.wipe()
		last.wipe()
		w.rules = raftRules{}
		running := pick(w, order, order[:2])
		w.expectWaiting("initialize", running...)
		wiped.createInitializeFile()
		w.awaitServing(running...)
		last.start()
		w.expectEverywhere(path)
	})
}

func TestWipedMemberDoesNotCountItsPeersByItsFile(t *testing.T) {
	runStory(t, 6, func(w *world) {
		w.settings.ReconfigEnabled, w.staticFiles = true, true
		w.build(5, rosterOf(firstIDs(3)))
		w.startInAnyOrder()
		w.reconfigure(rosterOf(firstIDs(5)))
		m := w.machines
		m[1].halt()
		m[2].halt()
		w.awaitServing(m[0], m[3], m[4])
		path := m[0].fill(1)
		w.haltAll()
		m[0].wipe()
		w.expectWaiting("cannot vote until", m[:3]...)
		w.startAll()
		w.expectEverywhere(path)
	})
}

func TestEachMemberIsWipedInTurn(t *testing.T) {
	runStory(t, 6, func(w *world) {
		w.startEnsemble(pick(w, 3, 5))
		path := w.leader().fill(1)
		for _, m := range shuffled(w, w.machines) {
			m.wipe()
			m.start()
			w.awaitServing(m) // and no longer
		}
		w.expectEverywhere(path)
		if w.logged("begins again") > 0 {
			w.failf("the ensemble lost its quorum")
		}
	})
}

func TestCopyOfAnotherMembersDirectoryJoinsAsNew(t *testing.T) {
	runStory(t, 2, func(w *world) {
		w.startEnsemble(3)
		source, target := w.others(w.leader())[0], w.others(w.leader())[1]
		path := source.fill(1)
		target.kill()
		target.disk.fs = source.disk.fs.Clone()
		target.start()
		w.expectEverywhere(path)
		if w.tally[tookOverVote] == 0 {
			w.failf("the copy votes under an old id")
		}
	})
}

func TestSessionThatHasSeenALostWriteExpires(t *testing.T) {
	runStory(t, 4, func(w *world) {
		w.settings.TickMs = stockTickMs
		w.startEnsemble(3)
		old := w.leader()
		behind, holder, bystander := w.others(old)[0], old.connect(), old.connect()
		w.await("the members to reach one zxid", w.sameZxid)
		behind.halt()
		request := client.Resume(*holder.session)
		request.LastZxidSeen = holder.expect(wire.OK, proto.Create("/lock", nil, wire.ModeEphemeral)).Zxid
		for _, m := range w.others(behind) {
			m.wipe()
		}
		w.rules = raftRules{}
		w.startAll()
		behind.halt() // so that a refilled member leads
		w.awaitServing(w.others(behind)...)
		old.join(client.Resume(*bystander.session))
		if answer := old.ask(request).session; answer == nil || answer.TimeoutMs != 0 {
			w.failf("the holder of a lost lock is told %v", answer)
		}
	})
}

func TestWipedFirstMemberWaitsForThoseThatItsFileDoesNotList(t *testing.T) {
	runStory(t, 3, func(w *world) {
		w.settings.ReconfigEnabled, w.staticFiles = true, true
		w.build(3, rosterOf(firstIDs(1)))
		w.machines[0].enable() // so that it restarts after a fault during the reconfig
		w.startAll()
		w.reconfigure(rosterOf(firstIDs(3)))
		path := w.leader().fill(1)
		w.machines[0].wipe()
		w.startAll()
		w.expectEverywhere(path)
	})
}

func TestOneOfTwoMembersIsWiped(t *testing.T) {
	runStory(t, 4, func(w *world) {
		w.settings.ReconfigEnabled = w.oneIn(2)
		w.startEnsemble(2)
		path := w.leader().fill(1)
		pick(w, w.machines...).wipe()
		w.startAll()
		w.expectEverywhere(path)
	})
}

func TestCopiesOfOneDirectoryBeginAnEnsemble(t *testing.T) {
	runStory(t, 4, func(w *world) {
		w.settings.ReconfigEnabled = w.oneIn(2)
		w.startEnsemble(3)
		path := w.machines[0].fill(1)
		w.haltAll()
		for _, m := range w.machines[1:] {
			m.disk.fs = w.machines[0].disk.fs.Clone()
		}
		if w.settings.ReconfigEnabled {
			w.expectWaiting("initialize", w.machines...)
			w.machines[1].createInitializeFile()
		}
		w.startAll()
		w.expectEverywhere(path)
	})
}

func TestEmptyParticipantsWaitWhileAnObserverHasData(t *testing.T) {
	runStory(t, 2, func(w *world) {
		w.build(4, rosterOf(firstIDs(3), 4))
		w.startAll()
		w.leader().fill(1)
		for _, m := range w.machines[:3] {
			m.wipe()
		}
		w.rules = raftRules{}
		w.expectWaiting("the observer server.4 has later data", w.machines[:3]...)
		w.machines[0].createInitializeFile()
		w.awaitServing(w.machines[:3]...)
	})
}
