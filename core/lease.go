package core

import (
	"slices"

	"github.com/paddock-zk/paddock/core/replication"
)

// A lease keeps a client from believing in a session that its ensemble may have expired.
//
// A client believes in its session until its connection closes, or for two thirds of the timeout after the last reply.
// So a member replies only within replication.LeaseMs of a sign of life that the leader is known to have heard of, and
// closes the connection before the timeout has passed since then. The leader, for its part, waits out every lease.
type lease struct {
	// timeoutMs is 0 for a session that no other server can expire.
	timeoutMs int64
	// heardMs is the latest sign of life, and confirmedMs the latest that the leader knows of.
	heardMs, confirmedMs int64
	// firstUnconfirmedMs is a sign of life after confirmedMs, if there is one. A busy client's latest is never old enough to be confirmed.
	firstUnconfirmedMs int64
	validUntilMs       int64
}

func (l *lease) begin(timeoutMs int32, confirmedMs int64) {
	l.timeoutMs, l.heardMs = int64(timeoutMs), confirmedMs
	l.validUntilMs = confirmedMs + replication.LeaseMs(l.timeoutMs)
	l.confirmedMs = confirmedMs
}

// confirm notes a sign of life that has reached the leader.
func (l *lease) confirm(heardMs int64) {
	if l.timeoutMs > 0 && heardMs > l.confirmedMs {
		l.confirmedMs, l.firstUnconfirmedMs = heardMs, l.heardMs
		l.validUntilMs = heardMs + replication.LeaseMs(l.timeoutMs)
	}
}

func (l *lease) hear(nowMs int64) {
	if !l.unconfirmed() {
		l.firstUnconfirmedMs = nowMs
	}
	l.heardMs = nowMs
}

func (l *lease) unconfirmed() bool { return l.heardMs > l.confirmedMs }

// withholds reports whether output must wait. A silent client still gets its events, as it does from a standalone server.
func (l *lease) withholds(nowMs int64) bool { return nowMs > l.validUntilMs && l.unconfirmed() }

func (t *connections) unconfirmedSessions() (ids []int64) {
	for id, c := range t.bySession {
		if c.lease.timeoutMs > 0 && c.lease.unconfirmed() {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

func (t *connections) confirmSessions(beforeMs int64, ended []int64) {
	for _, id := range ended {
		// One that has asked to end is owed its reply.
		if c := t.bySession[id]; c != nil && c.phase < finishing {
			t.close(c)
		}
	}
	t.confirmedBeforeMs = max(t.confirmedBeforeMs, beforeMs)
	var released []*conn
	for _, c := range t.bySession {
		l := &c.lease
		if l.timeoutMs == 0 || !l.unconfirmed() || l.firstUnconfirmedMs >= beforeMs || c.phase == closed {
			continue
		}
		if l.heardMs < beforeMs {
			l.confirm(l.heardMs)
		} else {
			l.confirm(l.firstUnconfirmedMs)
		}
		if len(c.output) > 0 {
			released = append(released, c)
		}
	}
	for _, c := range sortByID(released) {
		t.markDirty(c)
	}
}

// closeUnconfirmed closes the connections whose sessions could soon expire without this server hearing of it.
func (t *connections) closeUnconfirmed() {
	now := t.clock.ElapsedMs()
	outOfTouchMs := now - t.confirmedBeforeMs
	if outOfTouchMs <= int64(t.settings.MinSessionTimeoutMs)/3 {
		return
	}
	var due []*conn
	for _, c := range t.bySession {
		if l := &c.lease; l.timeoutMs > 0 && outOfTouchMs > l.timeoutMs/3 && now-l.confirmedMs >= l.timeoutMs/10*9 {
			due = append(due, c)
		}
	}
	for _, c := range sortByID(due) {
		t.refuse(c, "the leader has not confirmed its session, which could expire; the client can try another member",
			"timeoutMs", c.lease.timeoutMs, "unconfirmedMs", now-c.lease.confirmedMs)
	}
}
