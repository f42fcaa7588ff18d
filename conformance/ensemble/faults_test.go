package ensemble

// sendRequests has the users send now, and returns while their requests are likely under way.
func (w *world) sendRequests() {
	for _, u := range w.users {
		u.burst()
	}
	w.sleep(w.upTo(4 * ms))
}

// injectFault does one bad thing.
func (w *world) injectFault() {
	w.sendRequests()
	victim := pick(w, w.machines...)
	if leader := w.leader(); leader != nil && w.oneIn(2) {
		victim = leader
	}
	other, n := pick(w, w.machines...), &w.network
	switch p := victim.process; w.random.IntN(17) {
	case 0:
		w.isolate(victim)
		w.healSoon()
	case 1:
		w.isolate(victim, other)
		w.healSoon()
	case 2:
		deaf := w.oneIn(2)
		w.note(victim.id, "one-way partition", deaf)
		for _, m := range shuffled(w, w.machines)[:pick(w, 1, len(w.machines))] {
			if deaf {
				w.block(m, victim)
			} else {
				w.block(victim, m)
			}
		}
		w.healSoon()
	case 3:
		n.lossOdds, n.repeatOdds, n.delayOdds = pick(w, 0, 4, 30), pick(w, 0, 4, 30), pick(w, 0, 4, 30)
		w.note(0, "bad network", n.lossOdds, n.repeatOdds, n.delayOdds)
		w.healSoon()
	case 4:
		if l := n.links[victim.id][other.id]; l != nil {
			w.note(victim.id, "break a link", other.id)
			n.sever(l)
		}
	case 5:
		if p != nil {
			p.pause(w.upTo(pick[int64](w, 100*ms, 2*silence)))
		}
	case 6:
		victim.kill()
	case 7:
		victim.cutPower()
	case 8, 9:
		victim.crashIn(1 + w.random.IntN(40))
	case 10:
		victim.failDiskIn(1 + w.random.IntN(40))
	case 11:
		victim.disk.slowness = pick[int64](w, 20*ms, 200*ms, 2*silence)
		w.note(victim.id, "slow disk", victim.disk.slowness/ms)
		w.after(w.upTo(2*silence), func() { victim.disk.slowness = ms })
	case 12:
		if p != nil {
			p.stop()
		}
	case 13:
		if w.oneIn(3) {
			for _, m := range w.machines {
				m.cutPower()
			}
		}
	case 14:
		w.hangDiskThroughElection(other)
	default:
		w.wipeIfTolerable(victim)
	}
	w.sendRequests()
}

// hangDiskThroughElection loses all that a member tries to store during an election.
func (w *world) hangDiskThroughElection(m *machine) {
	w.note(m.id, "hung disk")
	m.disk.slowness = 100 * silence
	if leader := w.leader(); leader != nil && leader != m {
		leader.kill()
	}
	w.sleep(w.upTo(pick[int64](w, 200*ms, silence)))
	m.cutPower()
	m.disk.slowness = ms
}

func (w *world) healSoon() { w.after(w.upTo(pick[int64](w, silence/2, 3*silence)), w.healNetwork) }

// wipeIfTolerable leaves a majority of the voters with their past.
func (w *world) wipeIfTolerable(m *machine) {
	w.noteRefills()
	lost := filter(w.machines, func(other *machine) bool { return (other.refilling || other == m) && w.membership.Votes(other.id) })
	// All the servers of an old file must not be empty at once, or they would rightly begin a new ensemble.
	if w.unsettled || (w.staticFiles && !lists(w.membership, m.id)) || len(lost) > len(w.membership.Voters())-w.membership.Quorum() {
		return
	}
	m.wipe()
}

func (m *machine) wipe() {
	m.kill()
	m.w.note(m.id, "wipe")
	m.disk, m.refilling = newDisk(), true
	if lists(m.w.membership, m.id) && !m.w.staticFiles {
		m.file = m.w.membership
	}
}

func (w *world) noteRefills() {
	for _, m := range w.machines {
		m.refilling = m.refilling && !m.serves()
	}
}

// injectFaultsFor does bad things at random moments.
func (w *world) injectFaultsFor(duration int64) {
	gap := pick[int64](w, silence/8, silence/2, silence)
	for end := w.now + duration; w.now < end; w.sleep(w.upTo(pick(w, 20*ms, gap, gap))) {
		w.injectFault()
	}
}

func (w *world) heal() {
	w.healNetwork()
	for _, m := range w.machines {
		m.disk.failIn, m.disk.slowness = 0, ms
		if m.enabled {
			m.start()
		}
	}
	w.await("all members to serve", func() bool { return w.leader() != nil && all(w.members(), (*machine).serves) })
	w.noteRefills()
}
