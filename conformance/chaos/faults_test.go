//go:build chaos && unix

package chaos

import (
	"slices"
	"strings"
	"time"

	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/conformance/internal/proxy"
	"github.com/paddock-zk/paddock/core/wire"
)

// step causes some faults at once, or a reconfig, and ends them. It does not always let the ensemble recover.
func (r *round) step() {
	if r.oneIn(5) {
		r.reconfig()
	} else {
		for range 1 + r.random.IntN(len(r.members)/2+1) {
			if r.oneIn(4) {
				r.wipe(r.victim())
			} else {
				r.disturb()
			}
			r.sleep(r.upTo(pick(r.random, 20*time.Millisecond, time.Second)))
		}
	}
	r.sleep(r.upTo(pick(r.random, 500*time.Millisecond, 3*time.Second, 7*time.Second)))
	r.repair()
	if r.oneIn(2) {
		r.awaitServing()
	}
	r.sleep(r.upTo(time.Second))
}

// victim favours the leader.
func (r *round) victim() *machine {
	victim := pick(r.random, r.members...)
	if r.oneIn(2) {
		if i := slices.IndexFunc(r.members, func(m *machine) bool { return m.mode() == "leader" }); i >= 0 {
			return r.members[i]
		}
	}
	return victim
}

// disturb causes one fault that loses no data. It may leave no majority.
func (r *round) disturb() {
	m, cut := r.victim(), proxy.Condition{Cut: true}
	switch r.random.IntN(13) {
	case 0, 1:
		r.note("kill", m)
		m.kill()
	case 2, 3:
		r.note("SIGTERM", m)
		m.stop()
	case 4, 5:
		if m.server != nil && !m.paused {
			r.note("pause", m)
			m.server.Pause(r.t)
			m.paused = true
		}
	case 6, 7:
		side := []*machine{m, pick(r.random, r.members...)}[:1+r.random.IntN(2)]
		r.note("partition", side)
		r.setRoutes(side, r.allBut(side...), cut)
		r.setRoutes(r.allBut(side...), side, cut)
	case 8:
		from, to := []*machine{m}, r.allBut(m)
		if r.oneIn(2) {
			from, to = to, from
		}
		r.note("one-way partition", "from", from, "to", to)
		r.setRoutes(from, to, cut)
	case 9:
		ends := []*machine{m, pick(r.random, slices.DeleteFunc(slices.Clone(r.members), func(other *machine) bool { return other == m })...)}
		r.note("cut link", ends)
		r.setRoutes(ends, ends, cut)
	case 10, 11:
		r.slow(m)
	case 12:
		r.note("kill all")
		for _, m := range r.members {
			m.kill()
		}
	}
}

func (r *round) slow(m *machine) {
	condition := proxy.Condition{BytesPerSecond: pick(r.random, 100_000, 500_000, 2_000_000), Delay: r.upTo(150 * time.Millisecond)}
	r.note("slow links", m, condition.BytesPerSecond, "bytes a second, delay", condition.Delay)
	r.setRoutes([]*machine{m}, r.allBut(m), condition)
	r.setRoutes(r.allBut(m), []*machine{m}, condition)
}

// wipe leaves a majority with its data, since only they can let a member back in.
// The member may start at once, to be refilled among the other faults.
func (r *round) wipe(m *machine) {
	startsNow, slowly := r.oneIn(2), r.oneIn(2)
	if r.count(func(other *machine) bool { return other != m && !other.lost }) <= len(r.members)/2 {
		return
	}
	r.note("wipe", m)
	m.kill()
	m.empty()
	if slowly {
		r.slow(m)
	}
	if startsNow {
		m.start()
	}
}

// reconfig grows three members to five, or shrinks five to any three, often with a fault in the middle.
func (r *round) reconfig() {
	r.awaitServing()
	next := slices.Clone(r.machines)
	if len(r.members) == machineCount {
		r.random.Shuffle(len(next), func(i, j int) { next[i], next[j] = next[j], next[i] })
		next = next[:3]
		r.note("shrink", "to", next)
	} else {
		r.note("grow", "by", r.allBut(r.members...))
	}
	newcomers := r.allBut(r.members...)
	for _, m := range newcomers {
		if r.oneIn(2) {
			m.empty() // or it comes back on its old directory
		}
		m.lost = true
		m.configure(r.members)
		m.start()
	}
	var lines []string
	for _, m := range next {
		lines = append(lines, m.line)
	}
	request := proto.Request{Op: wire.OpReconfig, Data: []byte(strings.Join(lines, ","))}

	r.sleep(r.upTo(time.Second))
	succeeded, addr := make(chan bool, 1), pick(r.random, r.members...).addr()
	go func() { succeeded <- succeeds(addr, request) }()
	if r.oneIn(2) {
		time.Sleep(r.upTo(30 * time.Millisecond))
		r.disturb()
	}
	if !<-succeeded { // it may have happened all the same, and to repeat it does no harm
		r.repair()
		attempt := 0
		r.await("a reconfig to succeed", func() bool {
			attempt++
			return succeeds(next[attempt%len(next)].addr(), request)
		})
	}
	r.members = next
	end := pick(r.random, (*machine).kill, (*machine).kill, (*machine).stop)
	for _, m := range r.allBut(next...) {
		end(m)
	}
	r.note("reconfig done")
}

// repair ends every fault.
func (r *round) repair() {
	r.note("repair")
	r.network.Heal()
	for _, m := range r.members {
		m.resume()
		m.start()
	}
}

func (r *round) stopAll() {
	for _, m := range r.members {
		m.stop()
	}
}

func (r *round) setRoutes(senders, receivers []*machine, condition proxy.Condition) {
	for _, from := range senders {
		for _, to := range receivers {
			r.network.Set(proxy.Route{From: from.id, To: to.id}, condition)
		}
	}
}

// allBut returns the other machines, members or not.
func (r *round) allBut(some ...*machine) []*machine {
	return slices.DeleteFunc(slices.Clone(r.machines), func(m *machine) bool { return slices.Contains(some, m) })
}
