package ensemble

import (
	"slices"
	"time"
)

// A few clients that each wait for one write and then send the next fall into two groups, and each write waits
// for the other group's sync before its own. A commit delay ends that: the leader holds a batch
// until the writers of the last one are back, and they then stay together.
//
// It holds only steady writers, and only for steady writers. So a lone, occasional or pipelining client never waits.
const (
	// maxWriters is how many a leader keeps track of. A batch with that many transactions is never held.
	maxWriters = 16

	// A writer is awaited for awaitedSyncs after its own, and a batch is held for heldSyncs, at most.
	awaitedSyncs, heldSyncs = 4, 2
	// maxHold applies however slow the syncs have been.
	maxHold = 10 * time.Millisecond

	// A writer gains a point each time that it is back while it is awaited, and loses one if it is not.
	steadyScore, maxScore = 8, 16
	// latePenalty is for one that has had a batch held for longer than the sync which that saves.
	latePenalty = 4
)

type commitDelay struct {
	timer Timer

	// gathered are the writers of the next batch. away are those of earlier batches
	// that have not written since, oldest first. No session is listed twice.
	gathered, away []writer
	transactions   int // in the next batch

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

func (d *commitDelay) awaits(w writer, now time.Duration) bool {
	return !w.late && (w.writtenAt == 0 || now-w.writtenAt <= awaitedSyncs*d.syncTime)
}

func (d *commitDelay) heldFor(now time.Duration) time.Duration {
	if d.heldSince == 0 {
		return 0
	}
	return now - d.heldSince
}

// gather notes a transaction for the next batch.
func (d *commitDelay) gather(session, zxid, appliedZxid int64) {
	d.transactions++
	if d.transactions > maxWriters {
		return
	}
	next, isSame := writer{session: session, zxid: zxid}, func(w writer) bool { return w.session == session }
	if i := slices.IndexFunc(d.away, isSame); i >= 0 {
		switch last, now := d.away[i], d.timer.Elapsed(); {
		case last.zxid > appliedZxid: // it did not wait for the answer
		case last.late || d.heldFor(now) > d.syncTime:
			next.score = max(last.score-latePenalty, 0)
		case d.awaits(last, now):
			next.score = min(last.score+1, maxScore)
		default:
			next.score = max(last.score-1, 0)
		}
		d.away = slices.Delete(d.away, i, i+1)
	}
	d.gathered = append(slices.DeleteFunc(d.gathered, isSame), next)
}

// holds reports whether the next batch, which could go now, should wait for more.
func (d *commitDelay) holds() bool {
	if d.transactions >= maxWriters || slices.ContainsFunc(d.gathered, func(w writer) bool { return !w.isSteady() }) {
		return false
	}
	now := d.timer.Elapsed()
	left := min(heldSyncs*d.syncTime, maxHold) - d.heldFor(now)
	if left <= 0 {
		for i := range d.away {
			d.away[i].late = true
		}
	}
	if !slices.ContainsFunc(d.away, func(w writer) bool { return w.isSteady() && d.awaits(w, now) }) {
		return false
	}
	if d.heldSince == 0 {
		d.heldSince = now
	}
	d.timer.WakeAfter(left)
	return true
}

// proposed notes that the batch has gone to Raft.
func (d *commitDelay) proposed() {
	d.away = append(d.away, d.gathered...)
	d.away = slices.Delete(d.away, 0, max(len(d.away)-maxWriters, 0))
	d.gathered, d.transactions = d.gathered[:0], 0
	d.proposedAt, d.heldSince = d.timer.Elapsed(), 0
}

// written notes that the leader's own disk has all that was proposed.
func (d *commitDelay) written() {
	if d.proposedAt == 0 {
		return
	}
	// A sample counts only up to a limit, so that one stall of the disk does not make for long holds.
	now, limit := d.timer.Elapsed(), max(4*d.syncTime, time.Millisecond)
	d.syncTime += (min(now-d.proposedAt, limit) - d.syncTime) / 8
	d.proposedAt = 0
	for i := range d.away {
		if d.away[i].writtenAt == 0 {
			d.away[i].writtenAt = now
		}
	}
}
