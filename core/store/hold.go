package store

// A LogHold keeps purges from the logs that a reader still needs. The zero value holds none.
type LogHold struct {
	// AfterZxid is the last transaction that the reader has.
	AfterZxid int64
	// MaxBytes bounds the logs that stay for the hold alone. Past it, none do.
	MaxBytes int64
}

// HoldLogs replaces the hold, for the purges that begin from now on.
func (s *Store) HoldLogs(hold LogHold) { s.hold = hold }

// deletable returns the stale logs that the hold does not keep.
func (h LogHold) deletable(stale []File, all Listing) []File {
	unneeded := min(len(all.Logs)-len(all.LogsFrom(h.AfterZxid)), len(stale))
	var heldBytes int64
	for _, log := range stale[unneeded:] {
		heldBytes += log.Size
	}
	if heldBytes >= h.MaxBytes {
		return stale
	}
	return stale[:unneeded]
}
