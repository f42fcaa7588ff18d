package core

import (
	"math"

	"github.com/paddock-zk/paddock/core/session"
)

// standaloneServerID is the top byte of a standalone server's session ids.
const standaloneServerID = 1

// A schedule holds the elapsed time at which each recurring task is next due.
type schedule struct {
	expiry, handshakes, reaping, purge, stalls, quotaWarning int64
	sequenceWarning, ttlWarning                              int64
	patience                                                 int64 // when an Absent member starts to turn clients away
}

func (e *Engine) setClock(now Time) {
	e.now = Time{WallMs: now.WallMs, ElapsedMs: max(now.ElapsedMs, e.now.ElapsedMs)}
	if !e.started {
		e.start()
	}
}

func (e *Engine) start() {
	now := e.now.ElapsedMs
	e.started, e.stats.startedMs = true, now
	e.nextSessionID = session.FirstID(e.serverID, e.now.WallMs, e.state.LastZxid)
	e.trackStoredSessions()
	e.due = schedule{reaping: now + int64(e.settings.ReapIntervalMs), purge: math.MaxInt64, patience: now + electionPatienceMs}
	if e.settings.PurgeIntervalHours > 0 {
		e.due.purge = now
	}
}

// trackStoredSessions gives each open session its whole timeout again.
func (e *Engine) trackStoredSessions() {
	e.sessions = session.NewTracker(e.settings.TickMs)
	for id, timeoutMs := range e.state.Sessions {
		e.sessions.Add(id, timeoutMs, e.now.ElapsedMs)
	}
}

// Tick does what time has made due, and returns the ElapsedMs at which to call it again.
// Calling it sooner does no harm.
func (e *Engine) Tick(now Time) (nextElapsedMs int64) {
	const hourMs = 3_600_000
	e.setClock(now)
	if e.failure != nil {
		return math.MaxInt64
	}
	elapsed, due := e.now.ElapsedMs, &e.due
	if elapsed >= due.expiry {
		e.expireSessions(elapsed - due.expiry)
		due.expiry = e.sessions.NextTick(elapsed)
	}
	if elapsed >= due.handshakes {
		due.handshakes = elapsed + int64(min(e.settings.HandshakeTimeoutMs, 2000))
		e.tidyConns()
	}
	if elapsed >= due.reaping {
		due.reaping = elapsed + int64(e.settings.ReapIntervalMs)
		if e.role.prepares() && !e.writesHeld {
			e.reap()
		}
	}
	if e.ensemble != nil {
		e.expireForwarded()
		e.resumeWaiting()
	}
	if elapsed >= due.purge {
		due.purge = elapsed + int64(e.settings.PurgeIntervalHours)*hourMs
		e.store.SchedulePurge()
	}
	if len(e.budget.waiting) > 0 && elapsed >= due.stalls {
		due.stalls = elapsed + stallCheckMs
		e.closeStalled()
	}
	e.admitWaiting()
	nextElapsedMs = min(due.expiry, due.handshakes, due.reaping, due.purge)
	if len(e.budget.waiting) > 0 {
		nextElapsedMs = min(nextElapsedMs, due.stalls)
	}
	return nextElapsedMs
}

func (e *Engine) expireSessions(lateMs int64) {
	if e.role == Leader && lateMs > int64(e.settings.TickMs) {
		// This process stood still, while other members went on telling their clients that all is well.
		for _, s := range e.sessions.All() {
			s.Touch(e.now.ElapsedMs)
		}
	}
	if e.role.prepares() {
		for _, s := range e.sessions.Expired(e.now.ElapsedMs) {
			e.ExpireSession(s.ID, e.now)
		}
	}
}

func (e *Engine) tidyConns() {
	limit := int64(e.settings.HandshakeTimeoutMs)
	for _, c := range e.sortedConns() {
		if waited := e.now.ElapsedMs - c.openedAt.ElapsedMs; c.phase == greeting && !c.awaitsDisk && waited >= limit {
			e.refuse(c, "no handshake came", "waitedMs", waited, "limit", limit, "setting", "nio.sessionlessCnxnTimeout")
		}
		if e.role == ReadOnly && c.session != nil && e.sessions.Deadline(c.session) <= e.now.ElapsedMs {
			e.close(c) // no leader is there to expire it
		}
		c.shrinkBuffers(idleBufferBytes)
		e.budget.update(c, e.now.ElapsedMs)
	}
	e.expireClosing()
}
