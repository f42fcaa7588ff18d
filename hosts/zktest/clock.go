package zktest

import (
	"time"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core"
)

// Now returns the time by the server's clock.
func (s *Server) Now() time.Time { return time.UnixMilli(s.config.now().WallMs) }

func (c *config) now() core.Time {
	if c.clock == nil {
		return core.Time{WallMs: time.Now().UnixMilli()}
	}
	return c.clock.Now()
}

// Advance moves a manual clock forward by d. When it returns, sessions that timed
// out have expired, and expired TTL nodes and emptied containers are gone.
//
// A client that is connected keeps its session, as it would by its pings. One that
// is stalled or disconnected loses it, at the first tick after its timeout.
func (s *Server) Advance(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.config.clock == nil {
		s.fail(errors.New("zktest: Advance needs a server started with zktest.WithManualClock()"))
		return
	}
	err := s.config.clock.Advance(d, func() {
		if s.running != nil {
			s.running.Drive(s.keepSessionsAlive)
			s.running.Tick()
			s.running.AwaitCommits()
		}
	})
	if err != nil {
		s.fail(errors.Wrap(err, "zktest"))
	}
}
