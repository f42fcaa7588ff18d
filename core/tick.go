package core

import (
	"math"

	"github.com/paddock-zk/paddock/core/clock"
	"github.com/paddock-zk/paddock/core/replication"
	"github.com/paddock-zk/paddock/core/session"
)

type timers struct {
	started     bool
	tidy, purge clock.Timer
	// refuseFromMs is when a member that is not serving begins to refuse new clients.
	refuseFromMs int64
	// clamped counts the session timeouts that were changed since the last clampWarning.
	clampWarning clock.Timer
	clamped      int64
}

func (e *Engine) setClock(now Time) {
	e.clock.Set(now)
	if !e.timers.started {
		e.start()
	}
}

func (e *Engine) start() {
	now := e.clock.ElapsedMs()
	e.timers.started, e.timers.refuseFromMs, e.stats.startedMs = true, now+electionWaitMs, now
	e.sessionIDs.next = session.FirstID(e.sessionIDs.serverID, e.clock.WallMs(), e.db.State.LastZxid)
	if e.db.OrderedByZooKeeper {
		e.sessionIDs.next = session.AsInherited(e.sessionIDs.next)
	}
	e.db.Sessions.TouchAll(now)
	e.conns.rotateMeter()
	if e.settings.PurgeIntervalHours == 0 {
		e.timers.purge.NextMs = math.MaxInt64
	}
}

// Tick does what time has made due, and returns the ElapsedMs at which to call it again.
// Calling it sooner does no harm.
func (e *Engine) Tick(now Time) (nextElapsedMs int64) {
	const hourMs, tidyMs = 3_600_000, 2000
	e.setClock(now)
	if e.failure != nil {
		return math.MaxInt64
	}
	next := e.replicator.Tick()
	if e.role.ServesEnsemble() || e.suspension.active() {
		e.conns.closeUnconfirmed()
	}
	e.endSuspensionIfDue()
	if e.timers.tidy.Fire(&e.clock, int64(min(e.settings.HandshakeTimeoutMs, tidyMs))) {
		e.conns.tidy()
		e.conns.rotateMeter()
		e.pending.Shrink()
		if e.role == replication.ReadOnly {
			e.closeSilentReadOnly()
		}
	}
	if e.timers.purge.Fire(&e.clock, int64(e.settings.PurgeIntervalHours)*hourMs) {
		e.db.Store.SchedulePurge()
	}
	e.conns.closeStalledIfDue()
	e.resumeWaiting()
	return min(next, e.timers.tidy.NextMs, e.timers.purge.NextMs, e.conns.nextStallCheckMs())
}
