package core

// A Lane is a kind of disk work. Each lane runs one job at a time, beside the other and beside requests.
type Lane uint8

// The lanes.
const (
	// Commits writes and syncs the log. Writes that arrive during one job make up the next.
	Commits Lane = iota
	// Chores writes snapshots, in short steps, and purges.
	Chores
	laneCount
)

type job struct {
	finish func()
	err    error
}

// Ready reports whether a lane is idle and has work.
func (e *Engine) Ready(lane Lane) bool {
	if e.failure != nil || e.jobs[lane] != nil {
		return false
	}
	if lane == Commits {
		return e.store.HasBatch() && e.ensemble == nil
	}
	return e.store.HasBackgroundJob()
}

// Begin starts the next job of a lane, or returns nil if it is not Ready. The host
// calls run, during which it may make other calls on the engine, and then Finish.
func (e *Engine) Begin(lane Lane) (run func()) {
	if !e.Ready(lane) {
		return nil
	}
	j := &job{}
	e.jobs[lane] = j
	if lane == Commits {
		batch := e.store.NextBatch()
		j.finish = func() { e.commit(batch) }
		return func() { j.err = e.store.WriteBatch(batch) }
	}
	e.timeSnapshot()
	chore := e.store.NextBackgroundJob()
	j.finish = func() {
		chore.Finish()
		e.timeSnapshot()
	}
	return func() { j.err = chore.Run() }
}

// BeginAhead may be called for a commit that has run, just before its Finish. It begins the
// next one, or returns nil, so that the disk need not stand idle while a batch is applied.
func (e *Engine) BeginAhead() (run func()) {
	ran := e.jobs[Commits]
	if e.jobs[Commits] = nil; ran.err != nil || !e.Ready(Commits) {
		e.jobs[Commits] = ran
		return nil
	}
	e.overtaken = ran
	return e.Begin(Commits)
}

// Finish takes the result of a lane's job. If the job failed, the engine stops: see Err.
func (e *Engine) Finish(lane Lane, now Time) {
	e.setClock(now)
	slot := &e.jobs[lane]
	if lane == Commits && e.overtaken != nil {
		slot = &e.overtaken
	}
	j := *slot
	*slot = nil
	if j.err != nil {
		e.Fail(j.err)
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

// Settle runs all jobs on the caller's goroutine. Chores go first, so that no snapshot is skipped.
func (e *Engine) Settle(now Time) {
	for e.Step(Chores, now) || e.Step(Commits, now) {
		continue
	}
}
