package core

import (
	"math"

	"github.com/paddock-zk/paddock/core/session"
)

// standaloneServerID is the top byte of a standalone server's session ids.
const standaloneServerID = 1

// A schedule holds the elapsed time at which each recurring task is next due.
type schedule struct {
	expiry, handshakes, reaping, purge, quotaWarning int64
}

func (e *Engine) setClock(now Time) {
	e.now = Time{WallMs: now.WallMs, ElapsedMs: max(now.ElapsedMs, e.now.ElapsedMs)}
	if !e.started {
		e.start()
	}
}

// start gives each stored session its whole timeout again.
func (e *Engine) start() {
	now := e.now.ElapsedMs
	e.started, e.stats.startedMs = true, now
	e.nextSessionID = session.FirstID(standaloneServerID, e.now.WallMs, e.state.LastZxid)
	for id, timeoutMs := range e.state.Sessions {
		e.sessions.Add(id, timeoutMs, now)
	}
	e.due = schedule{reaping: now + int64(e.settings.ReapIntervalMs), purge: math.MaxInt64}
	if e.settings.PurgeIntervalHours > 0 {
		e.due.purge = now
	}
}

// Tick does what time has made due, and returns the ElapsedMs at which to call it again.
// Calling it sooner does no harm.
func (e *Engine) Tick(now Time) (nextElapsedMs int64) {
	const hourMs = 3_600_000
	if e.setClock(now); e.failure != nil {
		return math.MaxInt64
	}
	elapsed, due := e.now.ElapsedMs, &e.due
	if elapsed >= due.expiry {
		due.expiry = e.sessions.NextTick(elapsed)
		for _, s := range e.sessions.Expired(elapsed) {
			e.ExpireSession(s.ID, now)
		}
	}
	if elapsed >= due.handshakes {
		due.handshakes = elapsed + int64(min(e.settings.HandshakeTimeoutMs, 2000))
		e.tidyConns()
	}
	if elapsed >= due.reaping {
		due.reaping = elapsed + int64(e.settings.ReapIntervalMs)
		e.reap()
	}
	if elapsed >= due.purge {
		due.purge = elapsed + int64(e.settings.PurgeIntervalHours)*hourMs
		e.store.SchedulePurge()
	}
	return min(due.expiry, due.handshakes, due.reaping, due.purge)
}

func (e *Engine) tidyConns() {
	limit := int64(e.settings.HandshakeTimeoutMs)
	for _, c := range e.sortedConns() {
		if waited := e.now.ElapsedMs - c.openedAt.ElapsedMs; c.phase == greeting && waited >= limit {
			e.refuse(c, "no handshake came", "waitedMs", waited, "limit", limit, "setting", "nio.sessionlessCnxnTimeout")
		}
		c.shrinkBuffers()
	}
}
