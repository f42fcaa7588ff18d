package transport

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/hosts/internal/keystore"
	"github.com/paddock-zk/paddock/hosts/internal/revocation"
	"github.com/paddock-zk/paddock/hosts/internal/testcert"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var (
	secretA = sync.OnceValue(func() Auth { return must(SharedSecret("hunter2 hunter2 A")) })
	secretB = sync.OnceValue(func() Auth { return must(SharedSecret("hunter2 hunter2 B")) })
)

// selfSigned returns a PEM file with a key and its certificate.
func selfSigned(host string) []byte {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: host}, NotAfter: time.Now().Add(time.Hour)}
	return append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))}),
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, public, private))})...)
}

func certificates(t *testing.T, own []byte, trusted ...[]byte) (*Certificates, afero.Fs) {
	fs := afero.NewMemMapFs()
	if err := errors.Join(afero.WriteFile(fs, "keys", own, 0o600), afero.WriteFile(fs, "trust", bytes.Join(trusted, nil), 0o600)); err != nil {
		t.Fatal(err)
	}
	source := must(keystore.Open(fs, keystore.Store{Path: "keys"}, keystore.Store{Path: "trust"}))
	return &Certificates{Source: source, CheckCalled: true, CheckCaller: true}, fs
}

func TestHandshakes(t *testing.T) {
	one, two, elsewhere := selfSigned("127.0.0.1"), selfSigned("127.0.0.1"), selfSigned("zk9.example")
	holding := func(own []byte, trusted ...[]byte) *Certificates {
		auth, _ := certificates(t, own, trusted...)
		return auth
	}
	lenient := holding(two, elsewhere)
	lenient.CheckCaller = false
	authority, crl := testcert.Authority("authority"), filepath.Join(t.TempDir(), "crl")
	listed := func(c *x509.Certificate) { c.CRLDistributionPoints = []string{"file://" + filepath.ToSlash(crl)} }
	good, revoked := authority.Issue("127.0.0.1", listed), authority.Issue("127.0.0.1", listed)
	must(0, os.WriteFile(crl, authority.CRL(revoked), 0o600))
	checking := func(own *testcert.Pair) *Certificates {
		auth := holding(own.PEM(), authority.CertPEM())
		auth.Revoked = revocation.New(true, false)
		return auth
	}
	byName := selfSigned("localhost")
	noLookup := holding(one, byName)
	noLookup.NoReverseLookup = true
	for name, test := range map[string]struct {
		caller, called       Options
		callerLog, calledLog string // both empty if they link
	}{
		"same secret":       {Options{ID: 1, Auth: secretA()}, Options{ID: 2, Auth: secretA()}, "", ""},
		"another secret":    {Options{ID: 1, Auth: secretA()}, Options{ID: 2, Auth: secretB()}, "different paddock.peerSecret", "bad certificate"},
		"no secret":         {Options{ID: 1}, Options{ID: 2, Auth: secretA()}, "it has a paddock.peerSecret", "it has no peer authentication"},
		"trusted":           {Options{ID: 1, Auth: holding(one, two)}, Options{ID: 2, Auth: holding(two, one)}, "", ""},
		"not revoked":       {Options{ID: 1, Auth: checking(good)}, Options{ID: 2, Auth: checking(good)}, "", ""},
		"revoked caller":    {Options{ID: 1, Auth: checking(revoked)}, Options{ID: 2, Auth: checking(good)}, "cannot link", "is revoked"},
		"revoked called":    {Options{ID: 1, Auth: checking(good)}, Options{ID: 2, Auth: checking(revoked)}, "is revoked", "bad certificate"},
		"untrusted caller":  {Options{ID: 1, Auth: holding(one, two)}, Options{ID: 2, Auth: holding(two, two)}, "cannot link", "trustStore"},
		"untrusted called":  {Options{ID: 1, Auth: holding(one, one)}, Options{ID: 2, Auth: holding(two, one)}, "trustStore", "bad certificate"},
		"misnamed caller":   {Options{ID: 1, Auth: holding(elsewhere, two)}, Options{ID: 2, Auth: holding(two, elsewhere)}, "server 2 says", "names neither"},
		"misnamed called":   {Options{ID: 1, Auth: holding(one, elsewhere)}, Options{ID: 2, Auth: holding(elsewhere, one)}, "names neither", "server 1 says"},
		"caller unchecked":  {Options{ID: 1, Auth: holding(elsewhere, two)}, Options{ID: 2, Auth: lenient}, "", ""},
		"reverse lookup":    {Options{ID: 1, Auth: holding(one, byName)}, Options{ID: 2, Auth: holding(byName, one)}, "", ""},
		"no reverse lookup": {Options{ID: 1, Auth: noLookup}, Options{ID: 2, Auth: holding(byName, one)}, "names neither", "server 1 says"},
		"same name":         {Options{ID: 1, ClusterName: "a"}, Options{ID: 2, ClusterName: "a"}, "", ""},
		"no name":           {Options{ID: 1}, Options{ID: 2, ClusterName: "a"}, "clusterName", "clusterName"},
		"wrong myid":        {Options{ID: 1}, Options{ID: 3}, "server.2, and the member there has myid 3", "has myid 3"},
		"same myid":         {Options{ID: 1}, Options{ID: 1}, "two members have myid 1", "two members have myid 1"},
	} {
		t.Run(name, func(t *testing.T) {
			caller, called := startOnTCP(t, test.caller), startOnTCP(t, test.called)
			called.server.ID = 2
			caller.SetPeers([]roster.Server{called.server})
			if test.callerLog == "" {
				called.awaitEvents(t, 1, 0)
				called.send(1, []byte("hello"))
				caller.await(t, "the message", func() bool { return len(caller.messages) == 1 })
				return
			}
			caller.awaitLog(t, test.callerLog)
			called.awaitLog(t, test.calledLog)
			for _, n := range []*node{caller, called} {
				n.Close()
				if n.ups > 0 || strings.Contains(n.log.String(), "hunter2") {
					t.Errorf("server %d had %d links, and logged:\n%s", n.ID, n.ups, &n.log)
				}
			}
		})
	}
}

// The caller's own check hides this one in TestHandshakes.
func TestACallerWithoutTheSecretIsRefused(t *testing.T) {
	careless := &secretAuth{identity: secretB().(*secretAuth).identity, public: secretA().(*secretAuth).public}
	caller, called := startOnTCP(t, Options{ID: 1, Auth: careless}), startOnTCP(t, Options{ID: 2, Auth: secretA()})
	caller.SetPeers([]roster.Server{called.server})
	called.awaitLog(t, "different paddock.peerSecret")
	called.awaitEvents(t, 0, 0)
}

type tappedConn struct {
	net.Conn
	tap io.Writer
}

func (c tappedConn) Write(b []byte) (int, error) { return io.MultiWriter(c.tap, c.Conn).Write(b) }

func TestASecretEncryptsTheLink(t *testing.T) {
	for _, auth := range []Auth{nil, secretA()} {
		var wire bytes.Buffer
		called := startOnTCP(t, Options{ID: 2, Auth: auth})
		caller := startOnTCP(t, Options{ID: 1, Auth: auth, Dial: func(_ context.Context, address string) (net.Conn, error) {
			socket, err := net.Dial("tcp", address)
			return tappedConn{socket, &wire}, err
		}})
		caller.SetPeers([]roster.Server{called.server})
		caller.awaitEvents(t, 1, 0)
		caller.send(2, []byte("confidential"))
		called.await(t, "the message", func() bool { return len(called.messages) == 1 })
		caller.Close()
		if strings.Contains(wire.String(), "confidential") != (auth == nil) {
			t.Errorf("with %T the link carried %q", auth, &wire)
		}
	}
}

func TestAReloadedTrustStoreAdmitsANewPeer(t *testing.T) {
	one, two := selfSigned("127.0.0.1"), selfSigned("127.0.0.1")
	callerAuth, _ := certificates(t, one, two)
	calledAuth, fs := certificates(t, two, two)
	calledAuth.Reload, calledAuth.Logger = true, slog.New(slog.DiscardHandler)
	caller, called := startOnTCP(t, Options{ID: 1, Auth: callerAuth}), startOnTCP(t, Options{ID: 2, Auth: calledAuth})
	caller.SetPeers([]roster.Server{called.server})
	called.awaitLog(t, "trustStore")
	if err := afero.WriteFile(fs, "trust", append(one, two...), 0o600); err != nil {
		t.Fatal(err)
	}
	called.awaitEvents(t, 1, 0)
}

func TestStrangersAreNamedOnce(t *testing.T) {
	for greeting, want := range map[string]string{
		"\xff\xff\xff\xff\xff\xff\x00\x00": "Apache ZooKeeper",
		"\x00\x00\x00\x0b":                 "Apache ZooKeeper",
		"\x16\x03\x03\x01":                 "Apache ZooKeeper",
		"ruok":                             "the client port",
		"PDCK\x01\x00":                     "Paddock 0.1.0",
		"PDCK\x09\x00":                     "version 9",
		"PDCK\x02\x00\xff\xff\xff\xff":     "too long",
	} {
		n := startOnTCP(t, Options{ID: 1})
		for range 3 {
			socket := must(net.Dial("tcp", n.server.PeerAddr()))
			must(socket.Write([]byte(greeting)))
			_, _ = io.ReadAll(socket)
			socket.Close()
		}
		n.awaitLog(t, want)
		n.Close()
		if strings.Count(n.log.String(), "\n") != 1 {
			t.Errorf("%q drew:\n%s", greeting, &n.log)
		}
	}
}

func FuzzHandshake(f *testing.F) {
	f.Add(appendFrame(appendFrame([]byte("PDCK\x02\x00"), []byte(`{"id":2,"run":"x","calling":1}`)), []byte(`""`)))
	f.Fuzz(func(t *testing.T, said []byte) {
		near, far := net.Pipe()
		defer near.Close()
		go io.Copy(io.Discard, far) //nolint:errcheck // it ends with the pipe
		go func() {
			_, _ = far.Write(said)
			far.Close()
		}()
		if l, err := New(Options{ID: 1}).shakeHands(t.Context(), near, nil); err == nil && (l.peer.ID == 1 || *l.peer.Calling != 1) {
			t.Errorf("accepted %+v", l.peer)
		}
	})
}
