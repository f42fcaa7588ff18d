// Package scenario holds the cases that random requests do not reach: the
// edges of the handshake and of framing, and what the clock brings about.
//
// Every server must pass them. They also run against ZooKeeper, which shows
// that they expect the right things.
package scenario

import (
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/client"
)

// What the scenarios assume of the server. The rest is left at the defaults.
const (
	TickMs         = 100
	MaxTimeoutMs   = 600_000
	ReapIntervalMs = 100
	// HandshakeTimeoutMs is longer than a client waits, so that a timeout cannot pass for a refusal.
	HandshakeTimeoutMs = 600_000

	minTimeoutMs  = 2 * TickMs
	maxFrameBytes = 0xfffff
)

// Run runs each scenario as a subtest, against a server that started empty and allows TTL nodes.
func Run(t *testing.T, addr string) {
	for _, scenario := range []struct {
		name string
		run  func(*testing.T, string)
	}{
		{"granted handshakes", grantedHandshakes},
		{"refused sessions", refusedSessions},
		{"unanswered openings", unansweredOpenings},
		{"handshake in pieces", handshakeInPieces},
		{"request behind the handshake", requestBehindHandshake},
		{"unanswered requests", unansweredRequests},
		{"largest request", largestRequest},
		{"session expiry", sessionExpiry},
		{"reaper", reaper},
	} {
		t.Run(scenario.name, func(t *testing.T) { scenario.run(t, addr) })
	}
}

func dial(t *testing.T, addr string) *client.Conn {
	t.Helper()
	c, err := client.Dial(addr)
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
