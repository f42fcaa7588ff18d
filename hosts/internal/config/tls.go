package config

import (
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock-zk/paddock/hosts/server"
)

// hasOnlySecurePort is true for a file that gives secureClientPort and no plain port at all.
func (l *loader) hasOnlySecurePort() bool {
	plain, _ := l.effective("clientPort")
	secure, _ := l.effective("secureClientPort")
	return l.options.File != "" && plain.value == "" && secure.value != ""
}

// chooseTLS comes after chooseAddress.
func (l *loader) chooseTLS() {
	port, _ := l.effective("secureClientPort")
	keys, _ := l.effective("ssl.keyStore.location")
	t := &server.TLS{Only: l.hasOnlySecurePort() && l.Listen == ""}
	l.read("client.portUnification", onOrOff(&t.PortUnification))
	if port.value != "" {
		t.Listen = l.secureAddress(port)
	} else if e, _ := l.effective("secureClientPortAddress"); e.value != "" {
		l.refuse(e, "is given without secureClientPort: add that, or remove this")
	}
	switch {
	case port.value != "":
	case keys.value == "" && t.PortUnification:
		e, _ := l.effective("client.portUnification")
		l.warn(e, "has no effect without ssl.keyStore.location")
		return
	case keys.value == "":
		return
	case !t.PortUnification:
		l.warn(keys, "has no effect without secureClientPort or client.portUnification")
		return
	}
	t.KeyStore = l.readStore("ssl.keyStore")
	l.read("ssl.clientAuth", clientAuth(&t.ClientAuth))
	if t.ClientAuth != server.NoCertificate {
		t.TrustStore = l.readStore("ssl.trustStore")
	}
	reload, checkHosts, reverseLookup := true, true, true
	l.read("client.certReload", onOrOff(&reload))
	l.read("ssl.hostnameVerification", onOrOff(&checkHosts))
	l.read("ssl.clientHostnameVerification", onOrOff(&t.CheckClientHost))
	l.read("ssl.allowReverseDnsLookup", onOrOff(&reverseLookup))
	t.NoReverseLookup = !reverseLookup
	t.NoReload, t.CheckClientHost = !reload, t.CheckClientHost && checkHosts

	t.CheckCRL, t.CheckOCSP = l.readRevocation("ssl.")
	l.chooseProtocols(t, "ssl.")
	l.TLS, l.Engine.Security.X509 = t, true
}

// jvmRevocationKey covers every use of TLS that has no crl key, or leaves it out.
const jvmRevocationKey = "com.sun.net.ssl.checkRevocation"

func (l *loader) checksRevocationByDefault() (checks bool) {
	l.read(jvmRevocationKey, onOrOff(&checks))
	return checks
}

func (l *loader) readRevocation(prefix string) (crl, ocsp bool) {
	if !l.read(prefix+"crl", onOrOff(&crl)) {
		crl = l.checksRevocationByDefault()
	}
	l.read(prefix+"ocsp", onOrOff(&ocsp))
	return crl, ocsp
}

// chooseProtocols reads the versions and suites from the keys with a prefix.
func (l *loader) chooseProtocols(t *server.TLS, prefix string) {
	t.MinVersion, t.MaxVersion = tls.VersionTLS12, tls.VersionTLS13
	if e, _ := l.effective(prefix + "enabledProtocols"); e.value != "" {
		l.read(e.key, protocols(t))
	} else if e, _ := l.effective("ssl.protocol"); prefix == "ssl." && e.value != "" && e.value != "TLS" {
		l.read(e.key, protocols(t))
	}
	l.read(prefix+"ciphersuites", cipherSuites(t))
}

func (l *loader) secureAddress(port entry) string {
	var number int
	l.apply(key{set: between(&number, decimal, 0, math.MaxUint16)}, port)
	if l.Listen != "" && number != 0 && number == l.Engine.ClientPort {
		if host, _, _ := net.SplitHostPort(l.Listen); isEveryInterface(host) {
			l.refuse(port, "is the plain client port too: choose another, or remove clientPort to serve TLS alone")
		}
	}
	return net.JoinHostPort(l.hostFromKey("secureClientPortAddress"), strconv.Itoa(number))
}

func clientAuth(field *server.ClientAuth) setter {
	return func(value string) (string, error) {
		var known bool
		*field, known = map[string]server.ClientAuth{
			"": server.NeedCertificate, "need": server.NeedCertificate, "want": server.WantCertificate, "none": server.NoCertificate,
		}[strings.ToLower(value)]
		if !known {
			return "", errors.New("must be need, want or none")
		}
		return "", nil
	}
}

func protocols(t *server.TLS) setter {
	return func(value string) (warning string, err error) {
		var versions []uint16
		for _, name := range splitList(value) {
			switch name {
			case "TLSv1.2":
				versions = append(versions, tls.VersionTLS12)
			case "TLSv1.3":
				versions = append(versions, tls.VersionTLS13)
			default:
				warning = "names a protocol other than TLSv1.2 and TLSv1.3, which is left out"
			}
		}
		if len(versions) == 0 {
			return "", errors.New("must name TLSv1.2 or TLSv1.3")
		}
		t.MinVersion, t.MaxVersion = slices.Min(versions), slices.Max(versions)
		return warning, nil
	}
}

// cipherSuites also turns off a version of TLS that is left with no suite.
func cipherSuites(t *server.TLS) setter {
	return func(value string) (warning string, err error) {
		names := splitList(value)
		if len(names) == 0 {
			return "", nil
		}
		var has12, has13 bool
		for _, suite := range tls.CipherSuites() {
			if slices.Contains(names, suite.Name) {
				is13 := slices.Contains(suite.SupportedVersions, tls.VersionTLS13)
				has12, has13 = has12 || !is13, has13 || is13
				t.CipherSuites = append(t.CipherSuites, suite.ID)
			}
		}
		if !has13 {
			t.MaxVersion = tls.VersionTLS12
		}
		if !has12 {
			t.MinVersion = tls.VersionTLS13
		}
		switch lacking := len(slices.Compact(slices.Sorted(slices.Values(names)))) - len(t.CipherSuites); {
		case t.MinVersion > t.MaxVersion:
			return "", errors.New("has no suite that Paddock offers for the enabled protocols: add one, such as TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256 for TLSv1.2")
		case lacking > 0:
			warning = fmt.Sprintf("has %d suites that are unknown or weak, and are left out", lacking)
		}
		return warning, nil
	}
}
