package replica

import (
	"context"
	"log/slog"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/hosts/internal/switchboard"
	"github.com/paddock-zk/paddock/hosts/replica/internal/transport"
)

type linkCounter struct{ atomic.Int32 }

func (c *linkCounter) LinkUp(roster.ID)          { c.Add(1) }
func (*linkCounter) LinkDown(roster.ID)          {}
func (*linkCounter) Deliver(roster.ID, [][]byte) {}

func TestAMemberIsReachedOnceItsNameResolves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		board := switchboard.New(2)
		defer board.Close()
		newLinks := func(id roster.ID, dial func(context.Context, string) (net.Conn, error)) *transport.Transport {
			return transport.New(transport.Options{ID: id, Dial: dial, Silence: time.Hour, MaxMessageBytes: 1 << 10, MaxQueuedBytes: 1 << 20, Logger: slog.New(slog.DiscardHandler)})
		}
		late, caller, own := newLinks(1, board.Dialer(1)), newLinks(2, board.Dialer(2)), board.Roster().Servers[0]
		defer late.Close()
		defer caller.Close()
		var resolves atomic.Bool
		ports := peerPorts{links: late, wanted: map[string]bool{}, listen: func(_, address string) (net.Listener, error) {
			if !resolves.Load() || address != own.PeerAddr() {
				return nil, &net.OpError{Op: "listen", Err: &net.DNSError{Err: "no such host", IsNotFound: true}}
			}
			return board.Listen(1), nil
		}}
		if err := ports.open(own); err != nil {
			t.Fatal(err)
		}
		var links linkCounter
		late.Start(&links)
		caller.Start(new(linkCounter))
		caller.SetPeers(board.Roster().Servers)
		for want := range int32(2) {
			time.Sleep(time.Minute)
			if got := links.Load(); got != want {
				t.Errorf("there are %d links, want %d", got, want)
			}
			resolves.Store(true)
		}
	})
}
