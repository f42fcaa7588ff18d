package conformance

import (
	"context"
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/hosts/replica"
	"github.com/paddock-zk/paddock/hosts/server"
)

// An inProcessEnsemble runs members in the test's process. They listen on free ports, whatever their lines say.
type inProcessEnsemble struct {
	roster    roster.Roster
	listeners map[string]net.Listener // by the address in a line
}

func newInProcessEnsemble(t *testing.T, lines string) *inProcessEnsemble {
	t.Helper()
	servers, err := roster.Parse(lines)
	must(t, err)
	e := &inProcessEnsemble{roster: servers, listeners: map[string]net.Listener{}}
	for _, s := range servers.Servers {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		t.Cleanup(func() { listener.Close() })
		e.listeners[s.PeerAddr()] = listener
	}
	return e
}

func (e *inProcessEnsemble) dial(ctx context.Context, address string) (net.Conn, error) {
	listener, listed := e.listeners[address]
	if !listed {
		return nil, fmt.Errorf("no member has the address %s", address)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", listener.Addr().String())
}

// start runs a member until the test ends.
func (e *inProcessEnsemble) start(t *testing.T, id roster.ID, fs afero.Fs, settings core.Settings) *replica.Replica {
	t.Helper()
	own, _ := e.roster.Find(id)
	settings.TickMs, settings.PreAllocKB = 200, 64
	member, err := replica.Start(replica.Options{
		Server:       server.Options{Fs: fs, Listen: "127.0.0.1:0", Settings: settings},
		Ensemble:     replica.Ensemble{ID: id, Roster: e.roster, InitLimit: 60, SyncLimit: 60}, // so that a busy machine causes no election
		PeerListener: e.listeners[own.PeerAddr()], DialPeer: e.dial,
	})
	must(t, err)
	t.Cleanup(func() { must(t, member.Halt()) })
	return member
}

func awaitServing(t *testing.T, members ...*replica.Replica) {
	t.Helper()
	began := time.Now()
	for _, member := range members {
		for ; !member.Serving(); time.Sleep(5 * time.Millisecond) {
			if time.Since(began) > client.Patience {
				t.Fatalf("%s does not serve", member.Addr())
			}
		}
	}
}
