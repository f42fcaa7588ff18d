package transport

import (
	"context"
	"net"
	"slices"
	"syscall"
	"time"

	"github.com/paddock-zk/paddock/core/roster"
)

const (
	firstRedial = 20 * time.Millisecond
	lastRedial  = 500 * time.Millisecond

	// connectTimeout is short because a new attempt finds a healed network sooner than TCP's own retries do.
	connectTimeout = 3 * time.Second
)

// A target is a server to keep a link to.
type target struct {
	roster.Server
	stop context.CancelFunc
}

// SetPeers names the servers to dial. A link to one that is left out stays until it ends. It never blocks.
func (t *Transport) SetPeers(servers []roster.Server) {
	t.mu.Lock()
	defer t.mu.Unlock()
	old := t.targets
	t.targets = map[roster.ID]*target{}
	for _, s := range servers {
		switch known := old[s.ID]; {
		case s.ID == t.ID || t.targets[s.ID] != nil:
		case known != nil && slices.Equal(peerAddrs(known.Server), peerAddrs(s)):
			t.targets[s.ID] = known
			delete(old, s.ID)
		default:
			ctx, stop := context.WithCancel(t.ctx)
			fresh := &target{Server: s, stop: stop}
			t.targets[s.ID] = fresh
			t.afterStart(func() { t.keepLinked(ctx, fresh) })
		}
	}
	for _, dropped := range old {
		dropped.stop()
	}
}

func peerAddrs(s roster.Server) (all []string) {
	for _, a := range s.Addresses() {
		all = append(all, a.PeerAddr())
	}
	return all
}

// keepLinked tries the server's addresses in turn.
func (t *Transport) keepLinked(ctx context.Context, to *target) {
	addresses := to.Addresses()
	for attempt, pause := 0, firstRedial; ; attempt, pause = attempt+1, min(2*pause, lastRedial) {
		began, address := time.Now(), addresses[attempt%len(addresses)]
		if l := t.dialedLink(to); l != nil {
			select {
			case <-l.removed:
			case <-ctx.Done():
			}
		} else if l, err := t.call(ctx, to.Server, address); err == nil {
			l.address = address.PeerAddr()
			t.carry(l)
		} else if ctx.Err() == nil && (pause == lastRedial || isRefusal(err)) { // members never start quite together
			t.complaints.warn("cannot link to a peer", address.PeerAddr(), err, "peer", to.ID)
		}
		if time.Since(began) > lastRedial {
			pause = firstRedial
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// dialedLink returns the link that was made to the same address while the server was last a target, if it lives.
func (t *Transport) dialedLink(to *target) *link {
	t.mu.Lock()
	defer t.mu.Unlock()
	if p := t.peers[to.ID]; p != nil {
		for _, l := range p.links {
			if slices.Contains(peerAddrs(to.Server), l.address) {
				return l
			}
		}
	}
	return nil
}

func (t *Transport) call(ctx context.Context, to roster.Server, address roster.Address) (*link, error) {
	if t.Auth == nil && !IsLoopback(address.Host) {
		return nil, errOffLoopback
	}
	connecting, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	socket, err := t.Dial(connecting, address.PeerAddr())
	if err != nil {
		return nil, err
	}
	return t.shakeHands(ctx, socket, &to)
}

// dialTCP resolves the name each time, since a member may come back at another address.
func (t *Transport) dialTCP(ctx context.Context, address string) (net.Conn, error) {
	dialer := net.Dialer{Control: func(_, resolved string, _ syscall.RawConn) error {
		if host, _, _ := net.SplitHostPort(resolved); t.Auth == nil && !IsLoopback(host) {
			return errOffLoopback
		}
		return nil
	}}
	return dialer.DialContext(ctx, "tcp", address)
}
