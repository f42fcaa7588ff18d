package conformance

import (
	"slices"
	"testing"

	"github.com/paddock-zk/paddock/fsbackend/mem"
	"github.com/paddock-zk/paddock/hosts/replica"
)

// A follower forwards each write, with the identities that its connection has by then.
func TestWireThroughAFollower(t *testing.T) {
	t.Parallel()
	e := newInProcessEnsemble(t, "server.1=127.0.0.1:1:2,server.2=127.0.0.1:3:4,server.3=127.0.0.1:5:6")
	settings := defaultSettings()
	settings.MaxSessionTimeoutMs = 60_000
	var members []*replica.Replica
	for _, s := range e.roster.Servers {
		members = append(members, e.start(t, s.ID, mem.New(), settings))
	}
	awaitServing(t, members...)
	follower := slices.IndexFunc(members, func(m *replica.Replica) bool { return m.Report(0).Mode == "follower" })
	RunWire(t, members[follower].Addr())
}
