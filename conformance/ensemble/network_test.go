package ensemble

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/roster"
)

const maxID = 7

type network struct {
	links [maxID + 1][maxID + 1]*link
	// blocked silently drops what goes from one member to another.
	blocked [maxID + 1][maxID + 1]bool
	// One message in lossOdds is lost, and so on. 0 is none.
	lossOdds, repeatOdds, delayOdds int
	// speeds slows all the links of a member.
	speeds [maxID + 1]speed
	// These plant faults that no member is meant to survive.
	tamper        func(message []byte) []byte
	tamperRequest func(*proto.Request)
	tamperReplies func([]proto.Reply)
}

// A link joins two processes. Unless the network misbehaves it keeps order, as TCP does.
type link struct {
	ends      [2]*process
	arrivesAt [2]int64
	// freeAt is when the last byte so far will have left, towards each end.
	freeAt [2]int64
	// sent counts the messages in this second.
	sent, second int64
}

// A speed is that of a link in each direction. The zero value costs no time.
type speed struct {
	bytesPerSecond, delay int64
	// These record what was sent to the member: how much, and the longest that a message waited for others.
	bytes, longestWait int64
}

// transmit returns when a message that is sent now arrives at one end.
func (n *network) transmit(l *link, side, size int) int64 {
	now, to := l.ends[side].w.now, &n.speeds[l.ends[side].id]
	limit := cmp.Or(*to, n.speeds[l.ends[1-side].id])
	if limit.bytesPerSecond == 0 {
		return now
	}
	start := max(now, l.freeAt[side])
	l.freeAt[side] = start + int64(size)*second/limit.bytesPerSecond
	if to.bytesPerSecond > 0 {
		to.bytes, to.longestWait = to.bytes+int64(size), max(to.longestWait, start-now)
	}
	return l.freeAt[side] + limit.delay
}

// count fails the run if members answer one another without end.
func (l *link) count(w *world) {
	if w.now/second != l.second {
		l.sent, l.second = 0, w.now/second
	}
	l.sent++
	if l.sent > 3000 {
		w.failf("members %d and %d flood their link", l.ends[0].id, l.ends[1].id)
	}
}

// SetPeers also rewrites the member's file after a reconfig, as the real host does.
func (p *process) SetPeers(peers []roster.Server, membership roster.Roster) {
	w := p.w
	if !p.alive() {
		return
	}
	p.peers = peers
	if membership.Version > w.membership.Version {
		w.membership = membership
	}
	if w.settings.ReconfigEnabled && !w.staticFiles && membership.Version > p.file.Version && lists(membership, p.id) {
		p.file = membership
	}
	w.network.mend(w)
}

func (p *process) Send(to roster.ID, message []byte) {
	w, n := p.w, &p.w.network
	if !p.alive() || to > maxID {
		return
	}
	l := n.links[p.id][to]
	if l == nil || !slices.Contains(l.ends[:], p) || n.blocked[p.id][to] || (n.lossOdds > 0 && w.oneIn(n.lossOdds)) {
		return
	}
	p.checkRaftRules(message)
	message = bytes.Clone(message)
	if n.tamper != nil {
		message = n.tamper(message)
	}
	w.mixIntoTrace(message)
	l.count(w)
	side := 1 - slices.Index(l.ends[:], p)
	receiver := l.ends[side]
	deliver := func() {
		receiver.drive(func(now core.Time) {
			// What a bad network holds back may come even after the news that its link has broken.
			if current := n.links[p.id][to]; current == l || (current == nil && n.delayOdds > 0) {
				receiver.member.Deliver(p.id, message, now)
			}
		})
	}
	if n.repeatOdds > 0 && w.oneIn(n.repeatOdds) {
		w.after(w.upTo(pick[int64](w, 5*ms, silence)), deliver)
	}
	if n.delayOdds > 0 && w.oneIn(n.delayOdds) {
		w.after(w.upTo(pick[int64](w, 5*ms, 100*ms, silence)), deliver)
		return
	}
	l.arrivesAt[side] = max(l.arrivesAt[side], n.transmit(l, side, len(message))+100+w.upTo(400))
	w.after(l.arrivesAt[side]-w.now, deliver)
}

func (p *process) calls(id roster.ID) bool {
	return slices.ContainsFunc(p.peers, func(s roster.Server) bool { return s.ID == id })
}

// mend soon opens each link that is wanted and can be had.
func (n *network) mend(w *world) {
	w.after(w.upTo(50*ms), func() {
		for i, a := range w.machines {
			for _, b := range w.machines[:i] {
				if a.process != nil && b.process != nil && n.links[a.id][b.id] == nil && !n.blocked[a.id][b.id] && !n.blocked[b.id][a.id] &&
					(a.process.calls(b.id) || b.process.calls(a.id)) {
					n.open(a.process, b.process)
				}
			}
		}
	})
}

func (n *network) open(a, b *process) {
	l := &link{ends: [2]*process{a, b}}
	n.links[a.id][b.id], n.links[b.id][a.id] = l, l
	a.drive(func(now core.Time) { a.member.LinkUp(b.id, now) })
	b.drive(func(now core.Time) { b.member.LinkUp(a.id, now) })
}

// sever breaks a link, if it is still there, and tells both ends.
func (n *network) sever(l *link) {
	a, b := l.ends[0], l.ends[1]
	if n.links[a.id][b.id] != l {
		return
	}
	n.links[a.id][b.id], n.links[b.id][a.id] = nil, nil
	a.drive(func(now core.Time) { a.member.LinkDown(b.id, now) })
	b.drive(func(now core.Time) { b.member.LinkDown(a.id, now) })
	n.mend(a.w)
}

// processEnded breaks its links once that is noticed, which is at the latest when the next process calls.
func (n *network) processEnded(p *process, noticedAfter int64) {
	for _, l := range n.links[p.id] {
		var check func()
		deadline := p.w.now + noticedAfter
		check = func() {
			if p.w.now >= deadline || p.process != nil {
				n.sever(l)
			} else {
				p.w.after(50*ms, check)
			}
		}
		if l != nil {
			p.w.after(p.w.upTo(ms), check)
		}
	}
}

// block drops one direction. The link breaks if the silence lasts.
func (w *world) block(from, to *machine) {
	n := &w.network
	n.blocked[from.id][to.id] = true
	if l := n.links[from.id][to.id]; l != nil {
		w.after(2*silence, func() {
			if n.blocked[from.id][to.id] {
				n.sever(l)
			}
		})
	}
}

// isolate cuts some machines off from the rest.
func (w *world) isolate(some ...*machine) {
	for _, inside := range some {
		w.note(inside.id, "isolate")
		for _, outside := range w.machines {
			if !slices.Contains(some, outside) {
				w.block(inside, outside)
				w.block(outside, inside)
			}
		}
	}
}

func (w *world) healNetwork() {
	w.note(0, "heal")
	n := &w.network
	n.blocked, n.lossOdds, n.repeatOdds, n.delayOdds = [maxID + 1][maxID + 1]bool{}, 0, 0, 0
	n.mend(w)
}
