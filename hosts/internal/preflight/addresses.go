package preflight

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"syscall"

	"github.com/paddock-zk/paddock/hosts/internal/config"
)

// A port is an address that the server cannot start without.
type port struct{ name, address string }

func (r *Report) checkAddresses(cfg *config.Config) {
	ports := []port{{"the client port", cfg.Listen}, {"the metrics port", cfg.Monitoring.MetricsListen}}
	if cfg.TLS != nil {
		ports = append(ports, port{"secureClientPort", cfg.TLS.Listen})
	}
	if t := cfg.Monitoring.MetricsTLS; t != nil {
		ports = append(ports, port{"metricsProvider.httpsPort", t.Listen})
	}
	if cfg.Monitoring.AdminPinned {
		ports = append(ports, port{"the admin server", cfg.Monitoring.AdminListen})
	}
	for _, p := range ports {
		if err := tryAddress(p.address); err != nil {
			r.refuse("%s cannot listen at %s (%v): choose an address of this machine, and a port that this user may open", p.name, p.address, err)
		}
	}
	ports = append(ports, r.checkPeerAddresses(cfg)...)
	for i, p := range ports {
		for _, earlier := range ports[:i] {
			if overlap(earlier.address, p.address) {
				r.refuse("%s and %s are both at %s: give each its own port", earlier.name, p.name, p.address)
			}
		}
	}
	if m := cfg.Monitoring; !m.AdminPinned { // it is opened first, and would take the port
		for _, p := range ports {
			if overlap(m.AdminListen, p.address) {
				r.refuse("%s and the admin server are both at %s: set admin.serverPort to another port", p.name, p.address)
			}
		}
	}
}

// checkPeerAddresses returns the member's own. One that works is enough, and a name may resolve later.
func (r *Report) checkPeerAddresses(cfg *config.Config) (ports []port) {
	e := cfg.Ensemble
	if e == nil {
		return nil
	}
	own, listed := e.Roster.Find(e.ID)
	if !listed {
		return nil
	}
	var failures []string
	report := r.refuse
	for _, a := range own.Addresses() {
		if e.ListenOnAllIPs {
			a.Host = ""
		}
		p := port{fmt.Sprintf("server.%d", own.ID), a.PeerAddr()}
		if !slices.Contains(ports, p) {
			ports = append(ports, p)
		}
		err := tryAddress(p.address)
		if err != nil {
			failures = append(failures, fmt.Sprintf("%s (%v)", p.address, err))
		}
		if err == nil || errors.As(err, new(*net.DNSError)) {
			report = r.warn
		}
	}
	for _, failure := range failures {
		report("this member cannot listen for peers at %s: check that server.%d is this machine, and that its name resolves", failure, own.ID)
	}
	return ports
}

// tryAddress uses UDP, which has the same rules for hosts and low ports, and neither needs nor takes ZooKeeper's port.
func tryAddress(address string) error {
	if address == "" {
		return nil
	}
	socket, err := net.ListenPacket("udp", address)
	if failure := new(net.OpError); errors.As(err, &failure) {
		if errors.Is(err, syscall.EADDRINUSE) {
			return nil
		}
		return failure.Err
	} else if err != nil {
		return err
	}
	return socket.Close()
}

func overlap(a, b string) bool {
	_, portA, _ := net.SplitHostPort(a)
	_, portB, _ := net.SplitHostPort(b)
	if portA != portB {
		return false
	}
	first, firstErr := net.ResolveTCPAddr("tcp", a)
	second, secondErr := net.ResolveTCPAddr("tcp", b)
	if firstErr != nil || secondErr != nil || first.Port == 0 {
		return false
	}
	isEvery := func(ip net.IP) bool { return ip == nil || ip.IsUnspecified() }
	return isEvery(first.IP) || isEvery(second.IP) || first.IP.Equal(second.IP)
}
