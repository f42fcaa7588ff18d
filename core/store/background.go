package store

// A BackgroundJob is one bounded piece of background work: a step of a snapshot, or a purge.
type BackgroundJob struct {
	run    func() error
	finish func()
}

// Run does the work. It touches neither the state nor the log being written.
// After an error the Store can only be abandoned.
func (c *BackgroundJob) Run() error { return c.run() }

// Finish is called after Run has succeeded, and before the next job is taken.
func (c *BackgroundJob) Finish() { c.finish() }

// HasBackgroundJob reports whether NextBackgroundJob has something to give.
func (s *Store) HasBackgroundJob() bool {
	return (s.snapshot != nil || s.purgePending) && s.startsLog == nil
}

// BeginClose says that no more requests will come, so background jobs may sync less often.
func (s *Store) BeginClose() { s.closing = true }

// NextBackgroundJob hands out the next piece of background work.
func (s *Store) NextBackgroundJob() *BackgroundJob {
	// A purge goes between two snapshots, or a steady run of them would starve it.
	if s.snapshot != nil && (s.snapshot.started || !s.purgePending) {
		return s.snapshotStep()
	}
	s.purgePending = false
	hold := s.hold
	return &BackgroundJob{run: func() error { return s.purge(hold) }, finish: func() {}}
}
