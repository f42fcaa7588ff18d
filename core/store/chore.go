package store

// A Chore is one bounded piece of background work: a step of a snapshot, or a purge.
type Chore struct {
	run    func() error
	finish func()
}

// Run does the work. It touches neither the state nor the log being written.
// After an error the Store can only be abandoned.
func (c *Chore) Run() error { return c.run() }

// Finish is called after Run has succeeded, and before the next chore is taken.
func (c *Chore) Finish() { c.finish() }

// HasChore reports whether NextChore has something to give.
func (s *Store) HasChore() bool { return (s.snapshot != nil || s.purgeOwed) && s.startsLog == nil }

// Hurry says that no more requests will come, so chores need not be gentle on the disk.
func (s *Store) Hurry() { s.closing = true }

// NextChore hands out the next piece of background work.
func (s *Store) NextChore() *Chore {
	// A purge goes between two snapshots, or a steady run of them would starve it.
	if s.snapshot != nil && (s.snapshot.started || !s.purgeOwed) {
		return s.snapshotStep()
	}
	s.purgeOwed = false
	hold := s.hold
	return &Chore{run: func() error { return s.purge(hold) }, finish: func() {}}
}
