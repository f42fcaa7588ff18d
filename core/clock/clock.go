// Package clock is the time as the host last gave it.
package clock

// Time is a reading of the host's clocks.
type Time struct {
	// WallMs is milliseconds since 1970. It stamps nodes, and ages TTL nodes.
	WallMs int64
	// ElapsedMs is milliseconds on a clock that never goes back. It times sessions.
	ElapsedMs int64
}

// A Clock is set at the start of each call from the host, and read by all parts of the engine.
type Clock struct{ now Time }

// Set takes a new reading.
func (c *Clock) Set(now Time) {
	c.now = Time{WallMs: now.WallMs, ElapsedMs: max(now.ElapsedMs, c.now.ElapsedMs)}
}

// Now returns the last reading.
func (c *Clock) Now() Time { return c.now }

// WallMs is Now().WallMs.
func (c *Clock) WallMs() int64 { return c.now.WallMs }

// ElapsedMs is Now().ElapsedMs.
func (c *Clock) ElapsedMs() int64 { return c.now.ElapsedMs }

// A Timer says when something that repeats is due. The zero value is due at once.
type Timer struct{ NextMs int64 }

// Fire reports whether the timer is due, and if so sets it to intervalMs from now.
func (t *Timer) Fire(c *Clock, intervalMs int64) bool {
	if c.now.ElapsedMs < t.NextMs {
		return false
	}
	t.NextMs = c.now.ElapsedMs + intervalMs
	return true
}
