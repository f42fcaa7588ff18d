package keystore

import (
	"bytes"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/spf13/afero"
)

const password = "changeit"

func fixture(t testing.TB, name string) []byte {
	content, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func open(keys, trust, password string) (*Source, error) {
	return Open(afero.NewOsFs(), Store{"testdata/" + keys, password}, Store{"testdata/" + trust, password})
}

// trustsItself checks the credentials as of a time when the fixtures were valid.
func trustsItself(c *Credentials) bool {
	leaf := c.Identity.Leaf
	_, err := leaf.Verify(x509.VerifyOptions{Roots: c.Roots, CurrentTime: leaf.NotBefore.AddDate(1, 0, 0)})
	return err == nil && bytes.Equal(leaf.Raw, c.Identity.Certificate[0])
}

func TestEveryFormat(t *testing.T) {
	for _, test := range []struct {
		keys, trust string
		trusted     bool
	}{
		{"keys.pem", "trust.pem", true}, {"keys.p12", "trust.p12", true}, {"keys.jks", "trust.jks", true},
		{"self.jks", "self-trust.jks", true},
		{"self.jks", "trust.jks", false}, {"keys.pem", "self-trust.jks", false},
	} {
		source, err := open(test.keys, test.trust, password)
		if err != nil {
			t.Errorf("%+v: %v", test, err)
		} else if c := source.Current(); trustsItself(c) != test.trusted || !MatchesHost(c.Identity.Leaf, "zk1.example") {
			t.Errorf("%+v: got the certificate of %v", test, c.Identity.Leaf.Subject)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for _, test := range [][4]string{
		{"keys.p12", "trust.pem", "hunter2", "password is wrong"},
		{"keys.jks", "trust.pem", "hunter2", "password is wrong"},
		{"keys.pem", "trust.p12", "hunter2", `trust store "testdata/trust.p12": the password is wrong`},
		{"encrypted.pem", "trust.pem", password, "openssl pkcs12 -export"},
		{"trust.pem", "trust.pem", password, "must hold a private key"},
		{"trust.jks", "trust.pem", password, "0 private keys"},
		{"keys.p12", "keys.p12", password, "keytool -importcert"},
		{"keys.jks", "keys.jks", password, "it has no certificate"},
		{"make.sh", "trust.pem", password, "must be PEM, JKS, or PKCS#12"},
		{"absent", "trust.pem", password, "cannot read the key store"},
	} {
		_, err := open(test[0], test[1], test[2])
		if err == nil || !strings.Contains(err.Error(), test[3]) || strings.Contains(err.Error(), test[2]) {
			t.Errorf("%q: the error is %v", test, err)
		}
	}
}

func TestRefreshTakesOnlyAGoodStore(t *testing.T) {
	fs := afero.NewMemMapFs()
	put := func(content []byte) {
		if err := afero.WriteFile(fs, "keys", content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	put(append([]byte("\uFEFF"), bytes.ReplaceAll(fixture(t, "keys.pem"), []byte("\n"), []byte("\r\n"))...))
	source, err := Open(fs, Store{"keys", password}, Store{})
	if err != nil {
		t.Fatal(err)
	}
	first := source.Current()
	put(fixture(t, "self.jks")[:100])
	if source.Refresh() == nil || source.Refresh() != nil || source.Current() != first {
		t.Error("a half-written store must be reported once, and change nothing")
	}
	put(fixture(t, "self.jks"))
	if err := source.Refresh(); err != nil || source.Current().Identity.Leaf.Subject.CommonName != "zk1.example" {
		t.Errorf("the new store was not taken: %v", err)
	}
}

func TestNamesHost(t *testing.T) {
	named := func(name string) pkix.Name { return pkix.Name{CommonName: name} }
	for _, test := range []struct {
		certificate x509.Certificate
		yes, no     string
	}{
		{x509.Certificate{Subject: named("zk1")}, "ZK1", "zk2"},
		{x509.Certificate{Subject: named("10.0.0.1")}, "10.0.0.1", ""},
		{x509.Certificate{Subject: named("*.example")}, "zk1.example", "a.zk1.example"},
		{x509.Certificate{Subject: named("zk1"), DNSNames: []string{"zk2"}}, "zk2", "zk1"},
		{x509.Certificate{Subject: named("zk1"), IPAddresses: []net.IP{net.IPv6loopback}}, "::1", "zk1"},
	} {
		if !MatchesHost(&test.certificate, test.yes) || MatchesHost(&test.certificate, test.no) {
			t.Errorf("%v must name %q and not %q", test.certificate.Subject, test.yes, test.no)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, name := range []string{"keys.pem", "keys.jks", "trust.jks", "trust.p12"} {
		f.Add(fixture(f, name))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		if identity, err := decodeIdentity(content, password); err == nil && (identity.Leaf == nil || identity.PrivateKey == nil) {
			t.Errorf("accepted %+v", identity)
		}
		if roots, err := decodeRoots(content, password); err == nil && roots.Equal(x509.NewCertPool()) {
			t.Error("accepted a trust store with nothing in it")
		}
	})
}
