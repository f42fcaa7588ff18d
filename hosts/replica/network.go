package replica

import (
	"log/slog"
	"net"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/ensemble"
	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/hosts/replica/internal/transport"
	"github.com/paddock-zk/paddock/hosts/server"
)

// A network is the ensemble.Network of a real host: the transport, and what must follow a change of membership.
type network struct {
	*transport.Transport
	logger    *slog.Logger
	filesRule bool       // reconfig is off, so the membership follows the config files, which may be ahead of it
	ports     *peerPorts // nil if the listener was given
	file      configFile

	memberships chan roster.Roster // holds the latest that follow has not taken
	followed    chan struct{}
}

func openNetwork(options *Options) (*network, error) {
	links, err := newTransport(options)
	if err != nil {
		return nil, err
	}
	e := &options.Ensemble
	n := &network{
		Transport: links, logger: options.Server.Logger, filesRule: !options.Server.Settings.ReconfigEnabled,
		file:        configFile{fs: options.ConfigFs, path: e.DynamicConfigFile, roster: e.Roster},
		memberships: make(chan roster.Roster, 1), followed: make(chan struct{}),
	}
	if options.PeerListener != nil {
		n.Serve(options.PeerListener)
	} else {
		own, _ := e.Roster.Find(e.ID)
		n.ports = &peerPorts{links: links, allIPs: e.ListenOnAllIPs, listen: net.Listen, wanted: map[string]bool{}}
		if err := n.ports.open(own); err != nil {
			n.Close()
			return nil, errors.Wrapf(err, "cannot listen for peers: stop what holds the address, or check that server.%d is this machine", e.ID)
		}
	}
	go n.follow()
	return n, nil
}

// SetPeers implements ensemble.Network. The engine's lock keeps its calls apart.
func (n *network) SetPeers(peers []roster.Server, membership roster.Roster) {
	n.Transport.SetPeers(peers)
	select {
	case <-n.memberships:
	default:
	}
	n.memberships <- membership
}

// follow does the slow work of each new membership, off the engine's lock.
func (n *network) follow() {
	defer close(n.followed)
	for membership := range n.memberships {
		// A member that is yet to join, or has left, needs the line that it has in order to start.
		own, isMember := membership.Find(n.ID)
		if n.filesRule || !isMember || membership.Version <= n.file.roster.Version {
			continue
		}
		n.followOwnLine(own)
		if err := n.file.update(membership); err != nil {
			n.logger.Warn("the membership has changed, and the config file does not show it: "+
				"put these lines in it before going back to ZooKeeper", "servers", membership.String(), "reason", err.Error())
		}
	}
}

func (n *network) followOwnLine(own roster.Server) {
	was, _ := n.file.roster.Find(n.ID)
	// 0.0.0.0 is how a member names itself behind a NAT, and covers any host.
	isCovered := own.PeerPort == was.PeerPort && own.MoreAddresses == was.MoreAddresses && (own.Host == was.Host || net.ParseIP(was.Host).IsUnspecified())
	if n.ports != nil && !isCovered {
		if err := n.ports.open(own); err != nil {
			n.logger.Warn("cannot listen at this member's new peer address, so only the links that it dials will work", "reason", err.Error())
		}
	}
	if own.ClientAddr != was.ClientAddr && was.ClientAddr != "" && own.ClientAddr != "" {
		n.logger.Warn("this member's client address has changed: restart it to serve there", "address", own.ClientAddr)
	}
}

// close may be called only once the member can no longer call SetPeers.
func (n *network) close() {
	close(n.memberships)
	<-n.followed
	n.Close()
}

// A receiver hands the transport's events to the member, under the server's lock.
type receiver struct {
	server *server.Server
	member *ensemble.Member
}

func (r receiver) Deliver(from roster.ID, messages [][]byte) {
	r.server.Drive(func(now core.Time) {
		for _, message := range messages {
			r.member.Deliver(from, message, now)
		}
	})
}

func (r receiver) LinkUp(id roster.ID) {
	r.server.Drive(func(now core.Time) { r.member.LinkUp(id, now) })
}

func (r receiver) LinkDown(id roster.ID) {
	r.server.Drive(func(now core.Time) { r.member.LinkDown(id, now) })
}
