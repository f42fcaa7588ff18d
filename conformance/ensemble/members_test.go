package ensemble

import (
	"fmt"
	"slices"

	"github.com/paddock-zk/paddock/core/roster"
)

func rosterOf(voters []roster.ID, observers ...roster.ID) roster.Roster {
	var text string
	for _, id := range slices.Concat(voters, observers) {
		kind := map[bool]string{false: "participant", true: "observer"}[slices.Contains(observers, id)]
		text += fmt.Sprintf("server.%d=host%d:2888:3888:%s;2181\n", id, id, kind)
	}
	r, err := roster.Parse(text)
	if err != nil {
		panic(err)
	}
	return r
}

func firstIDs(n int) []roster.ID { return []roster.ID{1, 2, 3, 4, 5, 6, 7}[:n:n] }

// build makes blank machines, all with the same file.
func (w *world) build(count int, file roster.Roster) {
	w.membership = file
	for _, id := range firstIDs(count) {
		w.machines = append(w.machines, &machine{w: w, id: id, file: file, disk: newDisk()})
	}
}

func (w *world) members() []*machine {
	return filter(w.machines, func(m *machine) bool { return lists(w.membership, m.id) })
}

// startEnsemble starts blank voters, and returns once all serve.
func (w *world) startEnsemble(voters int) {
	w.build(voters, rosterOf(firstIDs(voters)))
	w.startAll()
}

func (w *world) startAll() {
	for _, m := range w.members() {
		m.start()
	}
	w.awaitServing(w.members()...)
}

func (w *world) others(m *machine) []*machine {
	return filter(w.members(), func(other *machine) bool { return other != m })
}

func (w *world) term() int64 { return w.leader().report().Member.Term }

func lists(r roster.Roster, id roster.ID) bool {
	_, listed := r.Find(id)
	return listed
}

// leader returns the one with the highest term, or nil.
func (w *world) leader() (leader *machine) {
	for _, m := range w.machines {
		if m.mode() == "leader" && (leader == nil || m.report().Member.Term > leader.report().Member.Term) {
			leader = m
		}
	}
	return leader
}

func (w *world) awaitServing(machines ...*machine) {
	w.await("members to serve", func() bool { return w.leader() != nil && all(machines, (*machine).serves) })
}
