package security

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/roster"
	"github.com/paddock-zk/paddock/fsbackend/mem"
	"github.com/paddock-zk/paddock/hosts/replica"
	"github.com/paddock-zk/paddock/hosts/server"
	"github.com/paddock-zk/paddock/hosts/wazerohost/wasmtest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// issue makes an authority if issuer is nil.
func issue(t *testing.T, issuer *tls.Certificate, name string) *tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name, Organization: []string{"Acme, Inc."}}, NotAfter: time.Now().Add(time.Hour),
		IsCA: issuer == nil, BasicConstraintsValid: true,
	}
	if name == "server" {
		template.IPAddresses = []net.IP{net.IPv4(127, 0, 0, 1)}
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	must(t, err)
	leaf, err := x509.ParseCertificate(der)
	must(t, err)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}

// A site is a server's options, its authority and its log.
type site struct {
	server.Options
	authority *tls.Certificate

	mu  sync.Mutex
	log bytes.Buffer
}

func newSite(t *testing.T) *site {
	s := &site{Options: server.Options{Settings: core.DefaultSettings(), Fs: mem.New(), TLS: &server.TLS{
		Fs: afero.NewMemMapFs(), KeyStore: server.Store{Path: "key.pem"}, TrustStore: server.Store{Path: "trust.pem"},
	}}}
	s.Settings.DataDir, s.Settings.PreAllocKB, s.Settings.MaxSessionTimeoutMs = "/data", 64, 600_000
	s.Logger = slog.New(slog.NewTextHandler(s, &slog.HandlerOptions{Level: slog.LevelDebug}))
	s.renew(t)
	return s
}

func (s *site) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.Write(line)
}

func (s *site) logged() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.String()
}

// renew replaces the authority, and both stores.
func (s *site) renew(t *testing.T) {
	s.authority = issue(t, nil, "authority")
	own := issue(t, s.authority, "server")
	key, err := x509.MarshalPKCS8PrivateKey(own.PrivateKey)
	must(t, err)
	encode := func(kind string, der []byte) []byte { return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}) }
	must(t, afero.WriteFile(s.TLS.Fs, "key.pem", append(encode("PRIVATE KEY", key), encode("CERTIFICATE", own.Leaf.Raw)...), 0o600))
	must(t, afero.WriteFile(s.TLS.Fs, "trust.pem", encode("CERTIFICATE", s.authority.Leaf.Raw), 0o600))
}

// as returns a client's side of TLS, with no certificate if name is empty.
func (s *site) as(t *testing.T, name string) *tls.Config {
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AddCert(s.authority.Leaf)
	if name != "" {
		config.Certificates = []tls.Certificate{*issue(t, s.authority, name)}
	}
	return config
}

func connect(t *testing.T, addr string, config *tls.Config) *zk.Conn {
	conn, _, err := zk.Connect([]string{addr}, 10*time.Minute, zk.WithLogger(slog.NewLogLogger(slog.DiscardHandler, 0)),
		zk.WithDialer(func(network, addr string, _ time.Duration) (net.Conn, error) { return tls.Dial(network, addr, config) }))
	must(t, err)
	t.Cleanup(conn.Close)
	return conn
}

type node interface {
	Addr() string
	SecureAddr() string
	Report(monitor.Parts) *monitor.Report
	Close() error
}

func (s *site) standalone(t *testing.T) node {
	running, err := server.Start(s.Options)
	must(t, err)
	t.Cleanup(func() { must(t, running.Close()) })
	return running
}

func (s *site) wasm(t *testing.T) node {
	s.OpenEngine = wasmtest.Module(t).OpenEngine
	return s.standalone(t)
}

// observer never leads, so all its writes are forwarded.
func (s *site) observer(t *testing.T) node {
	var peers [2]net.Listener
	lines := ""
	for i, line := range []string{"server.1=%s:1\n", "server.2=%s:2:observer\n"} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		peers[i], lines = listener, lines+fmt.Sprintf(line, listener.Addr())
	}
	members, err := roster.Parse(lines)
	must(t, err)
	var last *replica.Replica
	for i, peer := range peers {
		options := s.Options
		options.Fs, options.Settings.TickMs = mem.New(), 500
		member, err := replica.Start(replica.Options{Server: options, PeerListener: peer, Ensemble: replica.Ensemble{
			ID: roster.ID(i + 1), Roster: members, InitLimit: 20, SyncLimit: 10, AllowLoneVoter: true,
		}})
		must(t, err)
		t.Cleanup(func() { must(t, member.Halt()) })
		last = member
	}
	eventually(t, last.Serving)
	return last
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > client.Patience {
			t.Fatal("it never happened")
		}
	}
}

func onEachHost(t *testing.T, test func(t *testing.T, s *site, start func(*testing.T) node)) {
	t.Parallel()
	for name, start := range map[string]func(*site, *testing.T) node{"standalone": (*site).standalone, "wasm": (*site).wasm, "observer": (*site).observer} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			test(t, s, func(t *testing.T) node { return start(s, t) })
		})
	}
}
