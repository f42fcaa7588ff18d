package store

// A BackgroundJob is one bounded piece of background work: a step of a snapshot, or a purge.
type BackgroundJob struct {
	store  *Store
	run    func() error
	finish func()
}

// Run does the work. It touches neither the state nor the log being written.
// After an error the Store can only be abandoned.
func (c *BackgroundJob) Run() error { return c.run() }

// Finish is called after Run has succeeded, and before the next job is taken.
func (c *BackgroundJob) Finish() {
	c.store.backgroundRunning = false
	c.finish()
}

// HasBackgroundJob reports whether NextBackgroundJob has something to give.
func (s *Store) HasBackgroundJob() bool {
	return (s.snapshot != nil || s.purgePending) && s.startsLog == nil && s.snapshotZxid <= s.snapshotLimit
}

// LimitSnapshots makes background work wait while the latest snapshot is of a later zxid.
func (s *Store) LimitSnapshots(zxid int64) { s.snapshotLimit = zxid }

// Idle reports whether nothing is using the directory, or is queued for the log's writer.
func (s *Store) Idle() bool { return s.Durable() && !s.backgroundRunning }

// BeginClose says that no more requests will come, so background jobs may sync less often.
func (s *Store) BeginClose() { s.closing = true }

// NextBackgroundJob hands out the next piece of background work.
func (s *Store) NextBackgroundJob() *BackgroundJob {
	s.backgroundRunning = true
	// A purge goes between two snapshots, or a steady run of them would starve it.
	if s.snapshot != nil && (s.snapshot.started || !s.purgePending) {
		return s.snapshotStep()
	}
	s.purgePending = false
	hold := s.hold
	return &BackgroundJob{store: s, run: func() error { return s.purge(hold) }, finish: func() {}}
}
