package core

import (
	"slices"
	"sync/atomic"
)

// A Lane is a kind of disk work. Each lane runs one job at a time, beside the other and beside requests.
type Lane uint8

// The lanes.
const (
	// Commits writes and syncs the log. Writes that arrive during one job make up the next.
	Commits Lane = iota
	// Background writes snapshots, in short steps, and purges.
	Background
	laneCount
)

type job struct {
	finish    func()
	err       error
	succeeded atomic.Bool
}

// Ready reports whether a lane has work that can begin.
//
// A job of the Commits lane can begin as soon as the one before has run, ahead of its Finish.
// The disk then need not stand idle while a batch is applied.
func (e *Engine) Ready(lane Lane) bool {
	switch jobs := e.lanes[lane]; {
	case e.failure != nil:
		return false
	case lane == Background:
		return len(jobs) == 0 && e.db.Store.HasBackgroundJob()
	default:
		return e.db.Store.HasBatch() && (len(jobs) == 0 || (len(jobs) == 1 && jobs[0].succeeded.Load()))
	}
}

// Begin starts the next job of a lane, or returns nil if it is not Ready. The host
// calls run, during which it may make other calls on the engine, and then Finish.
func (e *Engine) Begin(lane Lane) (run func()) {
	if !e.Ready(lane) {
		return nil
	}
	j, store := &job{}, e.db.Store
	e.lanes[lane] = append(e.lanes[lane], j)
	if lane == Commits {
		batch := store.NextBatch()
		j.finish = func() {
			if batch.Count > 0 {
				e.stats.batches.Add(batch.Count)
			}
			e.replicator.Written(batch)
			store.FinishBatch(batch)
		}
		return func() {
			j.err = store.WriteBatch(batch)
			j.succeeded.Store(j.err == nil)
		}
	}
	e.timeSnapshot()
	background := store.NextBackgroundJob()
	j.finish = func() {
		background.Finish()
		e.timeSnapshot()
	}
	return func() { j.err = background.Run() }
}

func (e *Engine) timeSnapshot() {
	_, complete := e.db.Store.LatestSnapshot()
	e.stats.timeSnapshot(complete)
}

// Finish takes the result of a lane's oldest job. If the job failed, the engine stops: see Err.
func (e *Engine) Finish(lane Lane, now Time) {
	e.setClock(now)
	j := e.lanes[lane][0]
	e.lanes[lane] = slices.Delete(e.lanes[lane], 0, 1)
	if j.err != nil {
		e.fail(j.err)
	} else if e.failure == nil {
		j.finish()
	}
}

// Step runs a lane's next job on the caller's goroutine, and reports whether there was one.
func (e *Engine) Step(lane Lane, now Time) bool {
	run := e.Begin(lane)
	if run != nil {
		run()
		e.Finish(lane, now)
	}
	return run != nil
}

// Settle runs all jobs on the caller's goroutine. Background jobs go first, so that no snapshot is skipped.
func (e *Engine) Settle(now Time) {
	for e.Step(Background, now) || e.Step(Commits, now) {
		continue
	}
}
