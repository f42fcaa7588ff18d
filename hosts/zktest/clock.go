package zktest

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/paddock-zk/paddock/core"
)

// maxAdvanceSteps bounds the cost of a long Advance. It takes more than one step
// because each can make work for the next: an expiry empties a container, and that its parent.
const maxAdvanceSteps = 100

type manualClock struct {
	start   time.Time
	elapsed atomic.Int64 // a time.Duration
}

func (c *manualClock) read() core.Time {
	elapsed := time.Duration(c.elapsed.Load())
	return core.Time{WallMs: c.start.Add(elapsed).UnixMilli(), ElapsedMs: elapsed.Milliseconds()}
}

// advance moves the clock on by d, and calls afterStep along the way.
func (c *manualClock) advance(d time.Duration, afterStep func()) {
	step := max(tick, d/maxAdvanceSteps)
	for ; d > 0; d -= step {
		c.elapsed.Add(int64(min(d, step)))
		afterStep()
	}
}

// Now returns the time by the server's clock.
func (s *Server) Now() time.Time { return time.UnixMilli(s.config.now().WallMs) }

func (c *config) now() core.Time {
	if c.clock == nil {
		return core.Time{WallMs: time.Now().UnixMilli()}
	}
	return c.clock.read()
}

// Advance moves a manual clock on by d, and returns once what fell due has
// happened: sessions have expired, and lapsed TTL nodes and emptied containers are gone.
//
// A client that is connected keeps its session, as its pings would have seen to.
// One that is stalled or disconnected loses it, at the first tick after its timeout.
func (s *Server) Advance(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.config.clock == nil:
		s.fail(errors.New("zktest: Advance needs a server started with zktest.WithManualClock()"))
	case d < 0:
		s.fail(errors.New("zktest: Advance cannot turn the clock back: give it a duration of 0 or more"))
	default:
		s.config.clock.advance(d, func() {
			if s.running != nil {
				s.pingForClients()
				s.running.Tick()
				s.running.AwaitCommits()
			}
		})
	}
}
