package config

import (
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/paddock-zk/paddock/core"
)

func (l *loader) differ(applies bool, format string, args ...any) {
	if applies {
		l.Differences = append(l.Differences, fmt.Sprintf(format, args...))
	}
}

func (l *loader) isGiven(name string) bool { return len(l.given[name]) > 0 }

// listDifferences comes last. It lists what depends on the configuration; docs/compatibility.md has the rest.
func (l *loader) listDifferences() {
	l.listMonitoringDifferences()
	l.listSecurityDifferences()
	if l.Ensemble != nil {
		l.listEnsembleDifferences()
	}
	var unused []string
	for _, name := range slices.Sorted(maps.Keys(l.given)) {
		k, _ := l.keys.find(name)
		e, _ := l.effective(name)
		l.differ(k.traits&jvmOnly != 0 && e.inFile(), "%s takes effect. ZooKeeper ignores it in this file, and reads it only from -D.", e)
		l.differ(e.unprefixed && k.support == honoured && k.traits&jvmOnly == 0 && !strings.HasPrefix(name, "paddock."),
			"%s takes effect. ZooKeeper ignores it, since it lacks %s in front.", e, propertyPrefix)
		if k.support == ignored {
			unused = append(unused, printable(name))
		}
	}
	l.differ(len(unused) > 0, "These keys have no meaning here, and are ignored: %s.", strings.Join(unused, ", "))
}

func (l *loader) listMonitoringDifferences() {
	m := &l.Monitoring
	l.differ(m.AdminListen != "" && !l.isGiven("admin.serverAddress"),
		"The admin server moves to loopback, %s. To keep it on every interface, set admin.serverAddress=0.0.0.0.", m.AdminListen)
	l.differ(m.AdminListen != "" && (m.AllowSnapshot || m.AllowRestore),
		"The admin commands snapshot and restore need the super user, or an ACL on / that names the caller.")
	metrics := m.MetricsListen
	if metrics == "" && m.MetricsTLS != nil {
		metrics = m.MetricsTLS.Listen
	}
	l.differ(metrics != "" && !l.isGiven("metricsProvider.className"),
		"The metrics port opens at %s, though no metricsProvider.className is given. To keep it closed, remove the key that gives its port.", metrics)
	host, _, _ := net.SplitHostPort(metrics)
	l.differ(!isEveryInterface(host) && !l.isGiven("metricsProvider.httpHost"),
		"The metrics port moves to %s. To keep it on every interface, set metricsProvider.httpHost=0.0.0.0.", metrics)
	l.differ(!l.isGiven("4lw.commands.whitelist"),
		"The words conf, envi, isro, mntr and ruok are allowed besides srvr. To allow only srvr, set 4lw.commands.whitelist=srvr.")
	l.differ(true, "There is no JMX, and mntr and /metrics have fewer figures. docs/monitoring.md lists them.")
}

func (l *loader) listSecurityDifferences() {
	l.differ(l.Engine.SessionPasswords == core.KeyedPasswords,
		"New sessions get passwords that ZooKeeper cannot check. Before you move back, set paddock.sessionPasswords=zookeeper.")
	l.differ(l.Engine.Security.Audit, "Audit lines go to the server's own log, in its format, and not to a file of their own.")
	if l.TLS != nil {
		l.differ(!l.isGiven("client.certReload"),
			"A changed key store or trust store takes effect at the next connection. To prevent that, set client.certReload=false.")
		l.differ(true, "Clients with a certificate signed with SHA-1, or with a version of TLS below 1.2, are refused.")
	}
}

func (l *loader) listEnsembleDifferences() {
	e := l.Ensemble
	l.differ(true, "Until most members run Paddock, this one only observes ZooKeeper, and has no vote. Run this check on every member before you swap the first.")
	l.differ(len(e.Roster.Voters())%2 == 0,
		"With half of the participants swapped, neither side has a majority and no member is ready. Swap the next one without waiting.")
	l.differ(e.Secret != "", "Members link only if each has the same peer secret. This check sees only this member's.")
	l.differ(slices.ContainsFunc(peerSASLKeys, l.has), "Members authenticate with the peer secret or sslQuorum, and not with SASL.")
	l.differ(e.TLS != nil, "Members use TLS 1.3 with any of its suites, and refuse certificates signed with SHA-1.")
	l.differ(e.TLS != nil && l.has("portUnification"), "Members accept only TLS from one another, in spite of portUnification.")
	l.differ(l.has("localSessionsEnabled"), "There are no local sessions: opening or closing any session is a write.")
	l.differ(l.has("observerMasterPort"), "Observers follow the leader, and observerMasterPort is not opened.")
	l.differ(l.Engine.ReconfigEnabled && e.DynamicConfigFile != "", "A reconfig rewrites the dynamicConfigFile, and makes no new one.")
	l.differ(l.Engine.ReconfigEnabled && e.DynamicConfigFile == "",
		"A reconfig changes no config file. To have the server lines kept up to date, move them to a dynamicConfigFile.")
}
