package config

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/paddock-zk/paddock/hosts/replica"
)

var placeholder = regexp.MustCompile(`^["']?(\$\{.*\}|\$\(.*\)|\$[A-Z_]+|%[A-Z_]+%|\{\{.*\}\})["']?$`)

// peerSASLKeys are satisfied by either of Paddock's own ways to authenticate members.
var peerSASLKeys = []string{"quorum.auth.enableSasl", "quorum.auth.learnerRequireSasl", "quorum.auth.serverRequireSasl"}

func (l *loader) choosePeerAuth(e *replica.Ensemble) {
	l.read("paddock.clusterName", clusterName(&e.ClusterName))
	inline, hasInline := l.effective("paddock.peerSecret")
	file, hasFile := l.effective("paddock.peerSecretFile")
	switch {
	case hasInline && hasFile:
		l.refuse(file, "cannot be given with paddock.peerSecret: keep one")
	case hasInline:
		e.Secret = l.checkSecret(inline, pathCandidates(inline)[0])
	case hasFile:
		if content, ok := l.readNamedFile(file, pathCandidates(file)[0]); ok {
			e.Secret = l.checkSecret(file, strings.TrimSpace(decodeText(content)))
		}
	}

	var useTLS bool
	l.read("sslQuorum", strictBoolean(&useTLS))
	if useTLS {
		e.TLS = l.readQuorumTLS()
	} else if store, _ := l.effective("ssl.quorum.keyStore.location"); store.value != "" && !l.has("admin.forceHttps") && !l.has("admin.portUnification") {
		l.warn(store, "has no effect without sslQuorum=true")
	}
	for _, name := range peerSASLKeys {
		var wanted bool
		l.read(name, strictBoolean(&wanted))
		if asked, _ := l.effective(name); wanted && !hasInline && !hasFile && !useTLS {
			l.refuse(asked, "asks members to authenticate, which Paddock does without SASL: add paddock.peerSecretFile, or sslQuorum=true")
			return
		}
	}
}

func (l *loader) checkSecret(e entry, secret string) string {
	if utf8.RuneCountInString(secret) < replica.MinSecretLength {
		l.refuse(e, "must give a secret of at least %d characters: openssl rand -hex 32 makes a good one", replica.MinSecretLength)
	} else if e.key == "paddock.peerSecret" && placeholder.MatchString(secret) {
		l.refuse(e, "is a variable, and nothing is expanded here, so its name would be the secret: use paddock.peerSecretFile")
	}
	return secret
}

func (l *loader) readQuorumTLS() *replica.TLS {
	t := &replica.TLS{KeyStore: l.readStore("ssl.quorum.keyStore"), TrustStore: l.readStore("ssl.quorum.trustStore")}
	checkHost, checkCaller, reverseLookup := true, true, true
	l.read("ssl.quorum.hostnameVerification", boolean(&checkHost))
	l.read("ssl.quorum.clientHostnameVerification", boolean(&checkCaller))
	l.read("ssl.quorum.allowReverseDnsLookup", boolean(&reverseLookup))
	l.read("sslQuorumReloadCertFiles", strictBoolean(&t.Reload))
	t.CheckCRL, t.CheckOCSP = l.readRevocation("ssl.quorum.")
	t.SkipHostCheck, t.SkipCallerHostCheck, t.NoReverseLookup = !checkHost, !checkCaller, !reverseLookup
	return t
}

// readStore reads the four keys that describe a key store or a trust store.
func (l *loader) readStore(name string) replica.Store {
	location, _ := l.effective(name + ".location")
	if location.value == "" {
		l.lack(name+".location", "TLS needs %s.location: add it, naming a PEM, PKCS#12 or JKS file", name)
	}
	l.read(name+".type", func(value string) (string, error) {
		if !emptyOrAmong(value, []string{"PEM", "PKCS12", "JKS"}) {
			return "", errors.New("must be PEM, PKCS12 or JKS: keytool -importkeystore converts other stores")
		}
		return "", nil
	})
	password, _ := l.effective(name + ".password")
	store := replica.Store{Path: pathCandidates(location)[0], Password: password.value}
	if file, _ := l.effective(name + ".passwordPath"); file.value != "" {
		content, _ := l.readNamedFile(file, pathCandidates(file)[0])
		store.Password = strings.TrimSuffix(strings.TrimSuffix(decodeText(content), "\n"), "\r")
	}
	return store
}

func clusterName(field *string) setter {
	return func(value string) (string, error) {
		if len(value) > replica.MaxClusterNameBytes || strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r >= unicode.MaxASCII }) {
			return "", fmt.Errorf("must be at most %d characters of ASCII", replica.MaxClusterNameBytes)
		}
		*field = value
		return "", nil
	}
}
