package keystore

import (
	"bytes"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/spf13/afero"
	"github.com/youmark/pkcs8"

	"github.com/paddock-zk/paddock/hosts/internal/testcert"
)

const password = testcert.Password

var (
	authority, stranger = testcert.Authority("authority"), testcert.Authority("stranger")
	middle              = authority.Issue("middle", testcert.AsAuthority)
	member, other       = middle.Issue("zk1.example"), authority.Issue("zk2.example")
	memberPEM           = slices.Concat(member.PEM(), middle.CertPEM())
)

func makeJKS(trusted *testcert.Pair, keys ...*testcert.Pair) []byte {
	store, out := jks.New(), new(bytes.Buffer)
	entry := func(p *testcert.Pair) jks.Certificate { return jks.Certificate{Type: "X509", Content: p.Cert.Raw} }
	if trusted != nil {
		testcert.Must(0, store.SetTrustedCertificateEntry("ca", jks.TrustedCertificateEntry{Certificate: entry(trusted)}))
	}
	for i, p := range keys {
		key := jks.PrivateKeyEntry{PrivateKey: testcert.Must(x509.MarshalPKCS8PrivateKey(p.Key)), CertificateChain: []jks.Certificate{entry(p), entry(middle)}}
		testcert.Must(0, store.SetPrivateKeyEntry(string(rune('a'+i)), key, []byte(password)))
	}
	testcert.Must(0, store.Store(out, []byte(password)))
	return out.Bytes()
}

func encryptedPEM() []byte {
	key := testcert.Must(pkcs8.MarshalPrivateKey(member.Key, []byte(password), nil))
	return slices.Concat(member.CertPEM(), middle.CertPEM(), pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: key}))
}

func open(keys, trust []byte, password string) (*Source, error) {
	fs := afero.NewMemMapFs()
	testcert.Must(0, afero.WriteFile(fs, "keys", keys, 0o600))
	testcert.Must(0, afero.WriteFile(fs, "trust", trust, 0o600))
	return Open(fs, Store{"keys", password}, Store{"trust", password})
}

// wantMember requires that stores give zk1.example's key with its chain, and trust the authority alone.
func wantMember(t *testing.T, name string, keys, trust []byte) {
	t.Helper()
	source, err := open(keys, trust, password)
	if err != nil {
		t.Errorf("%s: %v", name, err)
		return
	}
	c := source.Current()
	identity := c.IdentitiesFor(x509.ExtKeyUsageServerAuth, "zk1.example")[0]
	chain := testcert.Must(x509.ParseCertificates(bytes.Join(identity.Certificate, nil)))
	if err := c.VerifyChain(chain, x509.ExtKeyUsageServerAuth, nil); err != nil || !member.Key.Equal(identity.PrivateKey) || !chain[0].Equal(member.Cert) {
		t.Errorf("%s: got the certificate of %v, and %v", name, chain[0].Subject, err)
	}
	if len(c.Trusted) != 1 || !c.Trusted[0].Equal(authority.Cert) {
		t.Errorf("%s: %d certificates are trusted", name, len(c.Trusted))
	}
}

func TestEveryFormat(t *testing.T) {
	expired := middle.Issue("zk1.example", func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Minute) })
	forClients := middle.Issue("zk1.example", func(c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth} })
	mixed := testcert.MergePKCS12(stranger.Issue("x").PKCS12(stranger.Cert), other.PKCS12(), member.PKCS12(middle.Cert), authority.TrustedPKCS12())
	mixedJKS := makeJKS(authority, other, expired, forClients, member)
	wantMember(t, "PEM", memberPEM, authority.CertPEM())
	wantMember(t, "encrypted PEM", encryptedPEM(), authority.CertPEM())
	wantMember(t, "PKCS#12", member.PKCS12(middle.Cert), authority.TrustedPKCS12())
	wantMember(t, "one PKCS#12 with no MAC", mixed, mixed)
	wantMember(t, "one JKS", mixedJKS, mixedJKS)
}

func TestMistakesAreNamed(t *testing.T) {
	trust := authority.CertPEM()
	for _, test := range []struct {
		keys, trust    []byte
		password, want string
	}{
		{member.PKCS12(), trust, "hunter2", "password is wrong"},
		{testcert.MergePKCS12(member.PKCS12()), trust, "hunter2", "password is wrong"},
		{makeJKS(nil, member), trust, "hunter2", "password is wrong"},
		{encryptedPEM(), trust, "hunter2", "password is wrong"},
		{memberPEM, authority.TrustedPKCS12(), "hunter2", `trust store "trust": the password is wrong`},
		{trust, trust, password, "must hold a private key"},
		{makeJKS(authority), trust, password, "must hold a private key"},
		{bytes.Replace(member.PEM(), member.CertPEM(), trust, 1), trust, password, "none of its certificates"},
		{memberPEM, member.PKCS12(authority.Cert), password, "keytool -importcert"},
		{memberPEM, makeJKS(nil, member), password, "it has no certificate"},
		{[]byte("text"), trust, password, "must be PEM, JKS, or PKCS#12"},
	} {
		_, err := open(test.keys, test.trust, test.password)
		if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), test.password) {
			t.Errorf("the error is %v, want %q", err, test.want)
		}
	}
}

func TestRefreshTakesOnlyAGoodStore(t *testing.T) {
	fs := afero.NewMemMapFs()
	put := func(content []byte) { testcert.Must(0, afero.WriteFile(fs, "keys", content, 0o600)) }
	put(append([]byte("\uFEFF"), bytes.ReplaceAll(memberPEM, []byte("\n"), []byte("\r\n"))...))
	source := testcert.Must(Open(fs, Store{"keys", password}, Store{}))
	first := source.Current()
	put(other.PKCS12()[:100])
	if source.Refresh() == nil || source.Refresh() != nil || source.Current() != first {
		t.Error("a half-written store must be reported once, and change nothing")
	}
	put(other.PKCS12())
	if err := source.Refresh(); err != nil || !source.Current().Identity.Leaf.Equal(other.Cert) {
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
	for _, content := range [][]byte{memberPEM, encryptedPEM(), makeJKS(authority, member), testcert.MergePKCS12(member.PKCS12(), authority.TrustedPKCS12())} {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		if identities, err := decodeIdentities(content, password); err == nil && (identities[0].Leaf == nil || identities[0].PrivateKey == nil) {
			t.Errorf("accepted %+v", identities)
		}
		if trusted, err := decodeTrusted(content, password); err == nil && len(trusted) == 0 {
			t.Error("accepted a trust store with nothing in it")
		}
	})
}
