package replica

import (
	"cmp"
	"net"
	"strconv"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/hosts/replica/internal/transport"
)

// peerPorts are those on which a member listens for the others.
type peerPorts struct {
	links  *transport.Transport
	allIPs bool
	listen func(network, address string) (net.Listener, error)
	wanted map[string]bool // by host:port: it is open, or will be once it can
}

// open listens at each of the member's addresses. It fails only if none works and none is a name that may yet
// resolve, as a pod's does some time after its start. Otherwise it goes on trying those that failed.
func (p *peerPorts) open(own roster.Server) error {
	var (
		failed  []roster.Address
		failure error
		usable  bool
	)
	for _, a := range own.Addresses() {
		err := p.openNow(a)
		if err != nil {
			failed, failure = append(failed, a), cmp.Or(failure, err)
		}
		usable = usable || err == nil || errors.As(err, new(*net.DNSError))
	}
	if !usable {
		return failure
	}
	for _, a := range failed {
		if !p.wanted[p.address(a.Host, a.PeerPort)] {
			p.wanted[p.address(a.Host, a.PeerPort)] = true
			p.links.KeepTrying("cannot listen for peers yet, and will keep trying", a.PeerAddr(), func() error { return p.bind(a) })
		}
	}
	return nil
}

func (p *peerPorts) openNow(a roster.Address) error {
	address := p.address(a.Host, a.PeerPort)
	if p.wanted[address] {
		return nil
	}
	err := p.bind(a)
	p.wanted[address] = err == nil
	return err
}

func (p *peerPorts) address(host string, port int) string {
	if p.allIPs {
		host = ""
	}
	return net.JoinHostPort(host, strconv.Itoa(port))
}

func (p *peerPorts) bind(a roster.Address) error {
	address := p.address(a.Host, a.PeerPort)
	if p.links.Auth == nil && (p.allIPs || !transport.IsLoopback(a.Host)) {
		return errors.Errorf("%s is off loopback, where peers must authenticate: %s", address, transport.AuthRemedy)
	}
	listener, err := p.listen("tcp", address)
	if err != nil {
		return errors.WithStack(err)
	}
	p.links.Serve(listener)
	// ZooKeeper connects to the election port first, and only there can it be told apart from a peer that is down. No member needs it.
	if election, err := p.listen("tcp", p.address(a.Host, a.ElectionPort)); err == nil {
		p.links.Serve(election)
	}
	return nil
}
