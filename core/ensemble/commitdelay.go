package ensemble

import (
	"slices"
	"time"
)

// A few clients that each wait for one write and then send the next fall into two groups, and each write waits
// for the other group's sync before its own. A group commit ends that: the leader holds a batch
// until the writers of the last one are back, and they then stay together.
//
// It holds only steady writers, and only for steady writers. So a lone, occasional or pipelining client never waits.
const (
	// maxWriters is how many a leader keeps track of. A batch of that many is never held.
	maxWriters = 16

	// A writer is awaited for awaitedSyncs after its own, and a batch is held for heldSyncs, at most.
	awaitedSyncs, heldSyncs = 4, 2

	// A writer gains a point each time that it is back while it is awaited, and loses one if it is not.
	steadyScore, maxScore = 8, 16
	// latePenalty is for one that has had a batch held for longer than the sync which that saves.
	latePenalty = 4
)

type groupCommit struct {
	timer Timer

	// gathered are the writers of the next batch, up to maxWriters.
	gathered []writer
	// away are those of earlier batches that have not written since, oldest first.
	away []writer

	syncTime   time.Duration // a moving average
	proposedAt time.Duration // 0 once that batch is written
	heldSince  time.Duration // 0 unless the next batch has been held
}

type writer struct {
	session, zxid int64
	score         int
	writtenAt     time.Duration // 0 until its batch is written here
	late          bool          // a batch has gone without it after a hold
}

func (w writer) isSteady() bool { return w.score >= steadyScore }

func (g *groupCommit) awaits(w writer, now time.Duration) bool {
	return !w.late && (w.writtenAt == 0 || now-w.writtenAt <= awaitedSyncs*g.syncTime)
}

func (g *groupCommit) heldFor(now time.Duration) time.Duration {
	if g.heldSince == 0 {
		return 0
	}
	return now - g.heldSince
}

// gather notes a transaction for the next batch.
func (g *groupCommit) gather(session, zxid, appliedZxid int64) {
	if len(g.gathered) == maxWriters {
		return
	}
	next := writer{session: session, zxid: zxid}
	if i := slices.IndexFunc(g.away, func(w writer) bool { return w.session == session }); i >= 0 {
		switch last, now := g.away[i], g.timer.Elapsed(); {
		case last.zxid > appliedZxid: // it did not wait for the answer
		case last.late || g.heldFor(now) > g.syncTime:
			next.score = max(last.score-latePenalty, 0)
		case g.awaits(last, now):
			next.score = min(last.score+1, maxScore)
		default:
			next.score = max(last.score-1, 0)
		}
		g.away = slices.Delete(g.away, i, i+1)
	}
	g.gathered = append(g.gathered, next)
}

// holds reports whether the next batch, which could go now, should wait for more.
func (g *groupCommit) holds() bool {
	if len(g.gathered) == maxWriters || slices.ContainsFunc(g.gathered, func(w writer) bool { return !w.isSteady() }) {
		return false
	}
	now := g.timer.Elapsed()
	left := heldSyncs*g.syncTime - g.heldFor(now)
	if left <= 0 {
		for i := range g.away {
			g.away[i].late = true
		}
	}
	if !slices.ContainsFunc(g.away, func(w writer) bool { return w.isSteady() && g.awaits(w, now) }) {
		return false
	}
	if g.heldSince == 0 {
		g.heldSince = now
	}
	g.timer.WakeAfter(left)
	return true
}

// proposed notes that the batch has gone to Raft.
func (g *groupCommit) proposed() {
	g.away = append(g.away, g.gathered...)
	g.away = slices.Delete(g.away, 0, max(len(g.away)-maxWriters, 0))
	g.gathered, g.proposedAt, g.heldSince = g.gathered[:0], g.timer.Elapsed(), 0
}

// written notes that the leader's own disk has all that was proposed.
func (g *groupCommit) written() {
	if g.proposedAt == 0 {
		return
	}
	// A sample counts only up to a limit, so that one stall of the disk does not make for long holds.
	now, limit := g.timer.Elapsed(), max(4*g.syncTime, time.Millisecond)
	g.syncTime += (min(now-g.proposedAt, limit) - g.syncTime) / 8
	g.proposedAt = 0
	for i := range g.away {
		if g.away[i].writtenAt == 0 {
			g.away[i].writtenAt = now
		}
	}
}
