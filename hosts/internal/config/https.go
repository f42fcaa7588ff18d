package config

import "github.com/paddock-zk/paddock/hosts/server"

// readAdminTLS returns nil for plain HTTP. As in ZooKeeper, the stores are the members', also on a standalone server.
func (l *loader) readAdminTLS() *server.TLS {
	var force, unify, needCertificate bool
	l.read("admin.forceHttps", onOrOff(&force))
	l.read("admin.portUnification", onOrOff(&unify))
	l.read("admin.needClientAuth", onOrOff(&needCertificate))
	if e, _ := l.effective("admin.needClientAuth"); needCertificate && !force {
		l.warn(e, "keeps no one out without admin.forceHttps=true, since plain HTTP is served")
	}
	if !force && !unify {
		return nil
	}
	t := &server.TLS{PortUnification: !force, KeyStore: l.readStore("ssl.quorum.keyStore"), ClientAuth: server.NoCertificate}
	if needCertificate {
		t.ClientAuth, t.TrustStore = server.NeedCertificate, l.readStore("ssl.quorum.trustStore")
		t.CheckCRL, t.CheckOCSP = l.readRevocation("ssl.quorum.")
	}
	l.chooseProtocols(t, "ssl.quorum.")
	return t
}

func (l *loader) readMetricsTLS() *server.TLS {
	const prefix = "metricsProvider.ssl."
	need, want := true, true
	l.read(prefix+"need.client.auth", onOrOff(&need))
	l.read(prefix+"want.client.auth", onOrOff(&want))
	t := &server.TLS{KeyStore: l.readStore(prefix + "keyStore"), ClientAuth: server.NoCertificate}
	if need {
		t.ClientAuth, t.TrustStore = server.NeedCertificate, l.readStore(prefix+"trustStore")
	} else if want && l.has(prefix+"trustStore.location") {
		t.ClientAuth, t.TrustStore = server.WantCertificate, l.readStore(prefix+"trustStore")
	}
	t.CheckCRL = l.checksRevocationByDefault()
	l.chooseProtocols(t, prefix)
	return t
}
