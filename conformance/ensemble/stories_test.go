package ensemble

import (
	"slices"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/core/wire"
)

// stories take turns, by seed.
var stories = []func(*world){fixedMembers, reconfigs, fixedMembers, editedFiles, growth, takeover, elections}

func randomRun(seed uint64) func(*world) {
	return func(w *world) {
		s := &w.settings
		s.SnapCount, s.PurgeAfterSnapshot = pick(w, 10, 40, 200), !w.oneIn(3)
		s.DataLogDir, s.SnapshotCompression = pick(w, "", "/logs"), pick(w, "", "", "", "", "", "", "snappy")
		s.PreAllocKB = pick[int64](w, 0, 4)
		w.clockDrift = w.oneIn(2)
		stories[seed%uint64(len(stories))](w)
		w.conclude()
	}
}

func (w *world) someRoster() roster.Roster {
	return pick(w, rosterOf(firstIDs(3)), rosterOf(firstIDs(3)), rosterOf(firstIDs(3), 4), rosterOf(firstIDs(5)), rosterOf(firstIDs(5), 6))
}

// startInAnyOrder may begin the faults before there is an ensemble.
func (w *world) startInAnyOrder() {
	w.unsettled = true
	stormy := w.oneIn(3)
	for _, m := range shuffled(w, w.members()) {
		m.enable()
		if stormy {
			w.injectFault()
		}
		w.sleep(w.upTo(pick[int64](w, ms, 100*ms, 2*silence)))
	}
	w.heal()
	w.unsettled = false
	w.addUsers(4)
	w.addHolder(pick[int32](w, 2*tickMs, 4*tickMs), pick(w, nil, pick(w, w.machines...)))
}

func fixedMembers(w *world) {
	file := w.someRoster()
	w.build(len(file.Servers), file)
	w.startInAnyOrder()
	w.injectFaultsFor(4 * silence)
}

// elections ends one leadership after another, on a network that may lose messages too.
func elections(w *world) {
	file := w.someRoster()
	w.build(len(file.Servers), file)
	w.startInAnyOrder()
	w.network.lossOdds, w.network.repeatOdds, w.network.delayOdds = pick(w, 0, 10), pick(w, 0, 10), pick(w, 0, 30)
	for range 6 {
		w.await("a leader", func() bool { return w.leader() != nil })
		w.sendRequests()
		if old := w.leader(); old != nil {
			pick(w, old.kill, old.cutPower, old.process.stop, func() { old.process.pause(w.upTo(silence)) })()
		}
		w.sendRequests()
		w.sleep(w.upTo(silence / 2))
	}
}

func growth(w *world) {
	file := pick(w, rosterOf(firstIDs(3)), rosterOf(firstIDs(5)))
	w.build(len(file.Servers), file)
	w.history.inherited = []string{"/a", "/a/b"}
	pick(w, w.machines...).serveStandalone(w.history.inherited...)
	w.startInAnyOrder()
	w.injectFaultsFor(silence)
}

func takeover(w *world) {
	file := w.someRoster()
	w.build(len(file.Servers), file)
	w.inheritFromZooKeeper()
	w.startInAnyOrder()
	w.injectFaultsFor(silence)
}

// nextRoster goes from three voters to five and back. Any member may leave, or come to observe.
func (w *world) nextRoster() roster.Roster {
	ids := shuffled(w, firstIDs(5))
	if len(w.membership.Voters()) == 3 && !w.oneIn(4) {
		return rosterOf(ids)
	}
	return rosterOf(ids[:3], ids[3:3+w.random.IntN(2)]...)
}

func sameServers(a, b roster.Roster) bool { return slices.Equal(a.Servers, b.Servers) }

// settle waits until a change of membership is over, so that wiping one member is safe again.
func (w *world) settle() {
	w.heal()
	w.await("a write under the new membership", func() bool {
		c := pick(w, w.members()...).ask(client.NewSession())
		return c.session != nil && len(c.do(proto.Request{Op: wire.OpCloseSession})) == 1
	})
	w.await("the members to reach one zxid", w.sameZxid)
	w.unsettled = false
}

func reconfigs(w *world) {
	w.settings.ReconfigEnabled, w.staticFiles = true, w.oneIn(2)
	w.build(5, rosterOf(firstIDs(3)))
	w.startInAnyOrder()
	for range 3 {
		w.reconfigure(w.nextRoster())
		w.injectFaultsFor(w.upTo(silence / 2))
		w.heal()
	}
}

// reconfigure does as ZooKeeper's guide says: a joiner starts with a file that has the members and itself.
func (w *world) reconfigure(next roster.Roster) {
	w.unsettled = true
	for _, s := range next.Servers {
		if m := w.machines[s.ID-1]; !lists(w.membership, s.ID) {
			m.halt()
			file, err := w.membership.Amend(s.String(), "")
			w.must(err)
			m.file = file
			m.enable()
		}
	}
	for tries := 0; !sameServers(w.membership, next); tries++ {
		switch tries {
		case 3:
			w.heal()
		case 100:
			w.failf("the reconfig to %v does not succeed; the members are %v", next, w.machines)
		}
		w.sleep(w.upTo(200 * ms))
		if c := pick(w, w.members()...).dial(client.NewSession()); w.within(silence, func() bool { return c.session != nil || c.closed }) {
			if !c.closed {
				c.send(proto.Request{Op: wire.OpReconfig, Data: []byte(next.String())})
			}
		}
		w.sleep(w.upTo(10 * ms))
		if tries < 3 && w.oneIn(2) {
			w.injectFaultsFor(w.upTo(silence / 4))
		}
	}
	w.note(0, "reconfig")
	w.settle()
	for _, m := range w.machines {
		if !lists(next, m.id) && w.oneIn(2) {
			m.halt()
		}
	}
}

func editedFiles(w *world) {
	w.build(5, rosterOf(firstIDs(3)))
	w.startInAnyOrder()
	for range 2 {
		next := w.nextRoster()
		for w.membership.CountVoters(next.Votes) < w.membership.Quorum() {
			next = w.nextRoster()
		}
		w.editFiles(next)
		w.injectFaultsFor(w.upTo(silence / 2))
		w.heal()
	}
}

// editFiles restarts the members in turn with a new file.
func (w *world) editFiles(next roster.Roster) {
	w.unsettled = true
	for _, m := range shuffled(w, w.machines) {
		if !lists(next, m.id) {
			continue
		}
		m.halt()
		m.file = next
		m.enable()
		if w.oneIn(4) {
			w.injectFault()
		}
		w.sleep(w.upTo(silence / 4))
	}
	for _, m := range w.machines {
		if !lists(next, m.id) {
			m.halt()
		}
	}
	w.healNetwork()
	w.await("the edited files to take effect", func() bool { return sameServers(w.membership, next) })
	w.note(0, "edited the files")
	w.settle()
}
