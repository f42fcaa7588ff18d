package session

import (
	"cmp"
	"maps"
	"slices"
)

// A Session is the live side of a session: what a restart does not keep.
type Session struct {
	ID        int64
	TimeoutMs int32
	// Closing is set once the transaction that ends the session has been prepared.
	Closing bool
	// PasswordChanging is set once a transaction that gives it ZooKeeper's password has been prepared.
	PasswordChanging bool
	// MovingAtZxid is that of the last transaction prepared to give it to a new connection.
	MovingAtZxid int64
	// Ended is set once the transaction that ends the session has been applied.
	Ended bool
	// MovedAtZxid is where an ensemble's log last gave the session to a new connection, and MovedAtMs when that was applied.
	MovedAtZxid, MovedAtMs int64

	heardAt int64
}

// Touch records a sign of life.
func (s *Session) Touch(nowMs int64) { s.heardAt = nowMs }

// HeardAtMs returns the time of the last sign of life.
func (s *Session) HeardAtMs() int64 { return s.heardAt }

// A Tracker finds the sessions that have been silent for too long.
// Its times are milliseconds on a clock that never goes back.
type Tracker struct {
	tickMs   int64
	sessions map[int64]*Session
	expiries int64
}

// NewTracker returns a Tracker with no sessions.
func NewTracker(tickMs int) *Tracker {
	return &Tracker{tickMs: int64(tickMs), sessions: map[int64]*Session{}}
}

// Add starts to track a session, with its whole timeout ahead of it.
func (t *Tracker) Add(id int64, timeoutMs int32, nowMs int64) *Session {
	s := &Session{ID: id, TimeoutMs: timeoutMs, heardAt: nowMs}
	t.sessions[id] = s
	return s
}

// Get returns a session, or nil.
func (t *Tracker) Get(id int64) *Session { return t.sessions[id] }

// Remove forgets a session that has ended.
func (t *Tracker) Remove(id int64) {
	if s := t.sessions[id]; s != nil {
		s.Ended = true
		delete(t.sessions, id)
	}
}

// TouchAll gives each session its whole timeout again.
func (t *Tracker) TouchAll(nowMs int64) {
	for _, s := range t.sessions {
		s.Touch(nowMs)
	}
}

// ForgetPrepared undoes what transactions that were only prepared have done. open holds the sessions that are applied.
func (t *Tracker) ForgetPrepared(open map[int64]int32) {
	for id, s := range t.sessions {
		s.Closing, s.PasswordChanging, s.MovingAtZxid = false, false, 0
		if timeoutMs, isOpen := open[id]; isOpen {
			s.TimeoutMs = timeoutMs
		} else {
			delete(t.sessions, id)
		}
	}
}

// CountExpiry notes that a session has been expired.
func (t *Tracker) CountExpiry() { t.expiries++ }

// Expiries returns how many have been.
func (t *Tracker) Expiries() int64 { return t.expiries }

// NextTick returns the first tick after ms.
func (t *Tracker) NextTick(ms int64) int64 { return (ms/t.tickMs + 1) * t.tickMs }

// Deadline returns when s expires if it stays silent: at the tick after its timeout.
func (t *Tracker) Deadline(s *Session) int64 { return t.NextTick(s.heardAt + int64(s.TimeoutMs)) }

// Expired returns the sessions that are past their deadline and not yet closing, by id.
// One pass a tick is cheaper than keeping a queue in order through every Touch.
func (t *Tracker) Expired(nowMs int64) []*Session {
	var expired []*Session
	for _, s := range t.sessions {
		if !s.Closing && t.Deadline(s) <= nowMs {
			expired = append(expired, s)
		}
	}
	slices.SortFunc(expired, byID)
	return expired
}

// All returns the sessions, by id.
func (t *Tracker) All() []*Session { return slices.SortedFunc(maps.Values(t.sessions), byID) }

func byID(a, b *Session) int { return cmp.Compare(a.ID, b.ID) }
