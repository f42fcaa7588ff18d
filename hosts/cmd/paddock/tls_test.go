//go:build unix

package main

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/hosts/internal/client"
	"github.com/paddock-zk/paddock/hosts/internal/testcert"
)

var authority = testcert.Authority("authority")

// openSession returns why there is none. Nil settings are plain text.
func openSession(t *testing.T, address string, settings *tls.Config) error {
	session, err := client.Dial(t.Context(), client.Options{Servers: []string{address}, TLS: settings, Timeout: 30 * time.Second})
	if err == nil {
		session.Close()
	}
	return err
}

// stores are the lines for a key store and a trust store that are one file.
func stores(prefix, file string) (lines string) {
	for _, store := range []string{"keyStore", "trustStore"} {
		lines += fmt.Sprintf("%[1]s.%[2]s.location=%[3]s\n%[1]s.%[2]s.password=%[4]s\n", prefix, store, file, testcert.Password)
	}
	return lines
}

// serverStore has another host's key, then that of 127.0.0.1, then the trusted authority.
func serverStore() string {
	return string(testcert.MergePKCS12(authority.Issue("other.invalid").PKCS12(), authority.Issue("127.0.0.1").PKCS12(), authority.TrustedPKCS12()))
}

// listedIn has a certificate name a CRL file.
func listedIn(file string) func(*x509.Certificate) {
	return func(c *x509.Certificate) { c.CRLDistributionPoints = []string{"file://" + file} }
}

func TestTLSAndPlainTextOnTheClientPort(t *testing.T) {
	t.Parallel()
	crl := filepath.Join(t.TempDir(), "crl")
	good, revoked := authority.Issue("good", listedIn(crl)), authority.Issue("revoked", listedIn(crl))
	must(t, os.WriteFile(crl, authority.CRL(revoked), 0o600))
	s := startServe(t, writeFiles(t, map[string]string{
		"store.p12": serverStore(),
		"zoo.cfg":   onLoopback + stores("ssl", "store.p12") + "client.portUnification=true\nssl.crl=true\nssl.ciphersuites=TLS_AES_256_GCM_SHA384",
	}), "zoo.cfg")
	silent := testcert.Must(net.Dial("tcp", s.Address))
	defer silent.Close()

	must(t, openSession(t, s.Address, nil))
	settings := authority.Client(good)
	settings.VerifyConnection = func(state tls.ConnectionState) error {
		if state.CipherSuite != tls.TLS_AES_256_GCM_SHA384 {
			return fmt.Errorf("the suite is %s", tls.CipherSuiteName(state.CipherSuite))
		}
		return nil
	}
	must(t, openSession(t, s.Address, settings))
	older := authority.Client(good)
	older.MaxVersion = tls.VersionTLS12
	for name, settings := range map[string]*tls.Config{"revoked": authority.Client(revoked), "anonymous": authority.Client(nil), "TLS 1.2": older} {
		if openSession(t, s.Address, settings) == nil {
			t.Errorf("the %s client has a session", name)
		}
	}
}

func TestHTTPS(t *testing.T) {
	t.Parallel()
	// served names the clients that are answered.
	served := func(address string) string {
		var names []string
		for _, name := range []string{"plain", "anonymous", "certified"} {
			scheme, settings := "https", authority.Client(nil)
			switch name {
			case "plain":
				scheme = "http"
			case "certified":
				settings = authority.Client(authority.Issue("client"))
			}
			web := http.Client{Transport: &http.Transport{TLSClientConfig: settings, DisableKeepAlives: true}}
			if response, err := web.Get(scheme + "://" + address + "/metrics"); err == nil {
				response.Body.Close()
				if response.StatusCode == http.StatusOK {
					names = append(names, name)
				}
			}
		}
		return strings.Join(names, " ")
	}
	for lines, want := range map[string][2]string{
		"admin.forceHttps=true\nadmin.needClientAuth=true\nmetricsProvider.ssl.need.client.auth=false": {"certified", "anonymous certified"},
		"admin.portUnification=true": {"plain anonymous certified", "certified"},
	} {
		s := startServe(t, writeFiles(t, map[string]string{
			"store.p12": serverStore(),
			"zoo.cfg":   onLoopback + stores("ssl.quorum", "store.p12") + stores("metricsProvider.ssl", "store.p12") + "metricsProvider.httpsPort=0\n" + lines,
		}), "zoo.cfg")
		if got := [2]string{served(s.AdminAddress), served(s.SecureMetricsAddress)}; got != want {
			t.Errorf("%q: admin and metrics serve %q, want %q", lines, got, want)
		}
	}
}

func TestHTTPSRefusesARevokedCertificate(t *testing.T) {
	t.Parallel()
	crl := filepath.Join(t.TempDir(), "crl")
	good, revoked := authority.Issue("good", listedIn(crl)), authority.Issue("revoked", listedIn(crl))
	must(t, os.WriteFile(crl, authority.CRL(revoked), 0o600))
	s := startServe(t, writeFiles(t, map[string]string{
		"store.p12": serverStore(),
		"zoo.cfg": onLoopback + stores("ssl.quorum", "store.p12") + stores("metricsProvider.ssl", "store.p12") +
			"metricsProvider.httpsPort=0\nadmin.forceHttps=true\nadmin.needClientAuth=true",
	}), "zoo.cfg", "-Dcom.sun.net.ssl.checkRevocation=true")
	for name, address := range map[string]string{"admin": s.AdminAddress, "metrics": s.SecureMetricsAddress} {
		for own, want := range map[*testcert.Pair]bool{good: true, revoked: false} {
			web := http.Client{Transport: &http.Transport{TLSClientConfig: authority.Client(own), DisableKeepAlives: true}}
			response, err := web.Get("https://" + address + "/live")
			if err == nil {
				response.Body.Close()
			}
			if (err == nil) != want {
				t.Errorf("the %s port gave %v to %s", name, err, own.Cert.Subject)
			}
		}
	}
}

func TestCheckJudgesAMembersCertificateAsItsPeersWould(t *testing.T) {
	t.Parallel()
	crl := filepath.Join(t.TempDir(), "crl")
	issue := func(changes ...func(*x509.Certificate)) *testcert.Pair {
		return authority.Issue("127.0.0.1", append(changes, listedIn(crl))...)
	}
	revoked := issue()
	must(t, os.WriteFile(crl, authority.CRL(revoked), 0o600))
	for want, own := range map[string]*testcert.Pair{
		"":                        issue(),
		"does not name 127.0.0.1": authority.Issue("other.invalid", listedIn(crl)),
		"expired at":              issue(func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Minute) }),
		"incompatible key usage":  issue(func(c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth} }),
		"signed with SHA-1":       issue(func(c *x509.Certificate) { c.SignatureAlgorithm = x509.ECDSAWithSHA1 }),
		"unknown authority":       testcert.Authority("stranger").Issue("127.0.0.1"),
		`1" is revoked`:           revoked,
	} {
		report := check(t, writeFiles(t, map[string]string{
			"data/myid": "1001\n1001\n", "store.p12": string(testcert.MergePKCS12(own.PKCS12(), authority.TrustedPKCS12())),
			"zoo.cfg": onLoopback + stores("ssl.quorum", "store.p12") + `sslQuorum=true
				ssl.quorum.crl=true
				ssl.quorum.allowReverseDnsLookup=false
				quorum.auth.enableSasl=true
				initLimit=10
				syncLimit=5
				server.1001=127.0.0.1:2888:3888
				server.2=127.0.0.1:2889:3889`,
		}))
		if len(report.Problems) != min(len(want), 1) {
			t.Errorf("got %q, want %q", report.Problems, want)
		}
		wantLines(t, report.Problems, want)
	}
}

func TestCheckOfAnObserverWithTLS(t *testing.T) {
	t.Parallel()
	expired := authority.Issue("127.0.0.1", func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Minute) })
	for want, own := range map[string]*testcert.Pair{"": authority.Issue("127.0.0.1"), "expired at": expired} {
		report := check(t, writeFiles(t, map[string]string{
			"store.p12": string(testcert.MergePKCS12(own.PKCS12(), authority.TrustedPKCS12())),
			"zoo.cfg":   onLoopback + stores("ssl.quorum", "store.p12") + "sslQuorum=true",
		}), "--observe", "127.0.0.1:2888")
		if len(report.Problems) != min(len(want), 1) {
			t.Errorf("got %q, want %q", report.Problems, want)
		}
		wantLines(t, report.Problems, want)
	}
}
