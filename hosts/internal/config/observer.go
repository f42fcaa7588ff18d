package config

import (
	"net"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/hosts/internal/observing"
)

const (
	observeKey = "paddock.observeZooKeeper"
	// defaultObserverID starts the session ids of an observer that has no myid. Ensembles count theirs from 1.
	defaultObserverID = 127
	// The limits in ZooKeeper's sample zoo.cfg.
	usualInitLimit, usualSyncLimit = 10, 5
)

// chooseRole sets Observed or Ensemble, unless the server is standalone. It returns the server's own line, if it has one.
func (l *loader) chooseRole() (own roster.Server) {
	var observes bool
	l.read(observeKey, strictBoolean(&observes))
	if !observes && l.options.Observe == nil {
		own = l.chooseEnsemble()
		l.chooseUnswapped()
		return own
	}
	e := &observing.Ensemble{ID: defaultObserverID, InitLimit: usualInitLimit, SyncLimit: usualSyncLimit}
	l.Observed = e
	before, members := len(l.problems), l.readRoster(new(string))
	if hasID, _ := afero.Exists(l.fs, filepath.Join(l.Engine.DataDir, "myid")); hasID && l.Engine.DataDir != "" {
		e.ID, _ = l.readMyID()
		own, _ = members.Find(e.ID)
	}
	if !e.ID.FitsSessionID(true) {
		l.fail("myid is %d, and an observer's must be at most 254, or ZooKeeper could take its sessions' nodes for TTL nodes", e.ID)
	}
	e.Addresses = append(quorumAddresses(members, nil), l.observedAddresses()...)
	if len(e.Addresses) == 0 && len(l.problems) == before {
		l.fail("there is no ZooKeeper to observe: add the ensemble's server lines, or pass --observe zk1:2888,zk2:2888,zk3:2888")
	}
	for name, field := range map[string]*int{"initLimit": &e.InitLimit, "syncLimit": &e.SyncLimit} {
		l.read(name, between(field, decimal, 1, maxInt/int64(l.Engine.TickMs)))
	}
	var useTLS bool
	l.read("sslQuorum", strictBoolean(&useTLS))
	if useTLS {
		e.TLS = l.readQuorumTLS()
	}
	e.Login = l.readQuorumLogin()
	return own
}

// chooseUnswapped refuses nothing, since a member needs it only while the others run ZooKeeper.
func (l *loader) chooseUnswapped() {
	e := l.Ensemble
	if e == nil {
		return
	}
	before := len(l.problems)
	l.Unswapped = observing.Ensemble{
		ID: e.ID, Addresses: quorumAddresses(e.Roster, &e.ID), InitLimit: e.InitLimit, SyncLimit: e.SyncLimit, TLS: e.TLS, Login: l.readQuorumLogin(),
	}
	for _, problem := range l.problems[before:] {
		l.differ(true, "This member cannot observe ZooKeeper while the members are swapped: %s", printable(problem.Error()))
	}
	l.problems = l.problems[:before]
}

func (l *loader) observedAddresses() (addresses []string) {
	for _, address := range l.options.Observe {
		address = strings.TrimSpace(address)
		host, portText, _ := net.SplitHostPort(address)
		if port, _ := strconv.ParseUint(portText, 10, 16); host == "" || port == 0 {
			l.fail("--observe has %q: give each participant's host and quorum port, as in zk1:2888,zk2:2888,zk3:2888", address)
		}
		addresses = append(addresses, address)
	}
	return addresses
}

// quorumAddresses returns those of the participants. 0.0.0.0 is only how a member names itself.
func quorumAddresses(members roster.Roster, except *roster.ID) (addresses []string) {
	for _, server := range members.Servers {
		for _, a := range server.Addresses() {
			if !server.Observer && (except == nil || server.ID != *except) && !net.ParseIP(a.Host).IsUnspecified() {
				addresses = append(addresses, a.PeerAddr())
			}
		}
	}
	return addresses
}
