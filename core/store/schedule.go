package store

// afterBatch is what follows a batch.
type afterBatch uint8

const (
	keepAppending afterBatch = iota
	rollLog
	rollAndSnapshot
)

// A schedule chooses where logs end and snapshots begin: at a random point past
// half of each limit, so that the members of an ensemble do not all pause together.
// It counts transactions, not batches, so timing does not affect it.
type schedule struct {
	options   *Options
	txnsLeft  int
	bytesLeft int64
	logBytes  int64
}

// newSchedule counts the log that restore replayed, or frequent restarts would put off snapshots for ever.
func newSchedule(options *Options, txns int, size int64) schedule {
	s := schedule{options: options}
	s.chooseNextSnapshot()
	s.txnsLeft -= txns
	s.bytesLeft -= size
	return s
}

func (s *schedule) chooseNextSnapshot() {
	half, halfBytes := s.options.SnapCount/2, s.options.SnapBytes/2
	s.txnsLeft = half + s.options.Random.IntN(max(half, 1))
	s.bytesLeft = halfBytes + s.options.Random.Int64N(max(halfBytes, 1))
}

// count takes note of one more record, and says what must follow it.
func (s *schedule) count(size int) afterBatch {
	s.txnsLeft--
	s.bytesLeft -= int64(size)
	s.logBytes += int64(size)
	switch {
	case s.txnsLeft < 0 || (s.options.SnapBytes > 0 && s.bytesLeft < 0):
		s.chooseNextSnapshot()
		s.logBytes = 0
		return rollAndSnapshot
	case s.options.LogBytes > 0 && s.logBytes > s.options.LogBytes:
		s.logBytes = 0
		return rollLog
	}
	return keepAppending
}
