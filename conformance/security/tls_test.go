package security

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/hosts/server"
)

// ask returns the answer to a four-letter word, or "" if TLS fails.
func ask(addr, word string, config *tls.Config) string {
	socket, err := tls.Dial("tcp", addr, config)
	if err != nil {
		return ""
	}
	defer socket.Close()
	_ = socket.SetDeadline(time.Now().Add(client.Patience))
	_, _ = io.WriteString(socket, word)
	answer, _ := io.ReadAll(socket)
	return string(answer)
}

func TestCertificatesDecideACLs(t *testing.T) {
	onEachHost(t, func(t *testing.T, s *site, start func(*testing.T) node) {
		s.Settings.Security.X509SuperUser = `CN=root,O=Acme\, Inc.`
		running := start(t)
		alice, large := connect(t, running.SecureAddr(), s.as(t, "alice")), bytes.Repeat([]byte("x"), 900_000)
		_, err := alice.Create("/own", large, 0, zk.AuthACL(zk.PermAll))
		must(t, err)
		list, _, err := alice.GetACL("/own")
		if want := (zk.ACL{Perms: zk.PermAll, Scheme: "x509", ID: `CN=alice,O=Acme\, Inc.`}); err != nil || len(list) != 1 || list[0] != want {
			t.Errorf("the ACL is %v, %v", list, err)
		}
		if _, err := connect(t, running.SecureAddr(), s.as(t, "bob")).Set("/own", nil, -1); !errors.Is(err, zk.ErrNoAuth) {
			t.Errorf("another subject: %v", err)
		}
		client.Open(t, running.Addr()).Expect(t, wire.NoAuth, proto.Request{Op: wire.OpGetData, Path: "/own"})
		root := connect(t, running.SecureAddr(), s.as(t, "root"))
		if data, _, err := root.Get("/own"); !bytes.Equal(data, large) {
			t.Errorf("the super user read %d bytes, %v", len(data), err)
		}
		_, err = root.Set("/own", nil, -1)
		must(t, err)
	})
}

func TestWhoIsAdmitted(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		options server.TLS
		want    string
	}{
		"need":          {server.TLS{}, "trusted old host reverse"},
		"want":          {server.TLS{ClientAuth: server.WantCertificate}, "trusted old host reverse nameless"},
		"none":          {server.TLS{ClientAuth: server.NoCertificate}, "trusted old host reverse nameless stranger"},
		"host check":    {server.TLS{CheckClientHost: true}, "host reverse"},
		"address check": {server.TLS{CheckClientHost: true, NoReverseLookup: true}, "host"},
		"1.3":           {server.TLS{MinVersion: tls.VersionTLS13}, "trusted host reverse"},
		"suite":         {server.TLS{CipherSuites: []uint16{tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384}}, "trusted host reverse"},
	} {
		s := newSite(t)
		test.options.Fs, test.options.KeyStore, test.options.TrustStore = s.TLS.Fs, s.TLS.KeyStore, s.TLS.TrustStore
		s.TLS = &test.options
		addr, old, stranger := s.standalone(t).SecureAddr(), s.as(t, "alice"), s.as(t, "")
		old.MaxVersion, old.CipherSuites = tls.VersionTLS12, []uint16{tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256}
		stranger.Certificates = []tls.Certificate{*issue(t, issue(t, nil, "authority"), "alice")}
		for who, config := range map[string]*tls.Config{
			"trusted": s.as(t, "alice"), "old": old, "host": s.as(t, "server"), "reverse": s.as(t, "localhost"), "nameless": s.as(t, ""), "stranger": stranger,
		} {
			if got := ask(addr, "ruok", config) == "imok"; got != strings.Contains(test.want, who) {
				t.Errorf("%s: %s admitted: %v", name, who, got)
			}
		}
	}
}

func TestStoresAreReloadedAndABrokenOneIsPassedOver(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.TLS.Only = true
	addr, before := s.standalone(t).Addr(), s.as(t, "alice")
	if conf := ask(addr, "conf", before); !strings.HasPrefix(conf, "clientPort=-1\nsecureClientPort="+addr[len("127.0.0.1:"):]+"\n") {
		t.Errorf("conf is %q", conf)
	}
	open := connect(t, addr, before)
	_, _, err := open.Get("/")
	must(t, err)

	s.renew(t)
	before.RootCAs.AddCert(s.authority.Leaf)
	if ask(addr, "ruok", before) != "" || ask(addr, "ruok", s.as(t, "alice")) != "imok" {
		t.Error("the new stores are not in force")
	}
	_, _, err = open.Get("/")
	must(t, err)

	must(t, afero.WriteFile(s.TLS.Fs, "key.pem", []byte("half written"), 0o600))
	if ask(addr, "ruok", s.as(t, "alice")) != "imok" || !strings.Contains(s.logged(), "the old ones stay in use") {
		t.Errorf("after a broken store:\n%s", s.logged())
	}
}

func TestAnUnfinishedHandshakeIsEnded(t *testing.T) {
	t.Parallel()
	for _, sent := range []string{"", "\x16\x03\x01", "ruok\n"} {
		s := newSite(t)
		s.Settings.HandshakeTimeoutMs = 50
		socket, err := net.Dial("tcp", s.standalone(t).SecureAddr())
		must(t, err)
		must(t, socket.SetDeadline(time.Now().Add(client.Patience)))
		_, _ = io.WriteString(socket, sent)
		var timeout net.Error
		if answer, err := io.ReadAll(socket); errors.As(err, &timeout) && timeout.Timeout() || bytes.Contains(answer, []byte("imok")) {
			t.Errorf("after %q: %q, %v", sent, answer, err)
		}
		must(t, socket.Close())
	}
}
