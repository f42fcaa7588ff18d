package security

import (
	"crypto/md5"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/wire"
)

const password = "hunter2"

func (s *site) offerSASL() {
	security := &s.Settings.Security
	security.SASL, security.SASLSuperUsers = true, []string{"admin"}
	security.SASLPasswords = map[string]string{"bob": password, "eve": password, "admin": password}
}

// respond asks for a challenge, and returns the request that answers it.
func respond(t *testing.T, c *client.Conn, user, password string) proto.Request {
	challenge := c.Must(t, proto.Request{Op: wire.OpSASL, Data: []byte{}}).Data
	nonce := regexp.MustCompile(`nonce="([^"]+)"`).FindSubmatch(challenge)[1]
	sum := func(format string, args ...any) [md5.Size]byte { return md5.Sum(fmt.Appendf(nil, format, args...)) }
	proof := sum("%x:%s:00000001:c:auth:%x", sum("%s:%s:c", sum("%s:zk-sasl-md5:%s", user, password), nonce), nonce, sum("AUTHENTICATE:zookeeper/zk-sasl-md5"))
	return proto.Request{Op: wire.OpSASL, Data: fmt.Appendf(nil,
		`username=%q,realm="zk-sasl-md5",nonce=%q,nc=00000001,cnonce="c",digest-uri="zookeeper/zk-sasl-md5",response=%x`, user, nonce, proof)}
}

// expectFailure reads the frame itself, because unlike other errors this one has a body: a null token.
func expectFailure(t *testing.T, c *client.Conn, code wire.Code, response proto.Request) {
	t.Helper()
	must(t, c.Send(response))
	frame, err := c.ReadFrame()
	must(t, err)
	if want := wire.AppendBuffer(wire.AppendInt32(wire.AppendInt64(nil, 0), int32(code)), nil); !slices.Equal(frame[4:], want) {
		t.Errorf("after the xid came %x, want %x", frame[4:], want)
	}
	must(t, c.AwaitClose())
}

func TestSASLUsersDecideACLs(t *testing.T) {
	onEachHost(t, func(t *testing.T, s *site, start func(*testing.T) node) {
		s.offerSASL()
		running := start(t)
		create, set := proto.Create("/bob", nil, wire.ModePersistent), proto.Request{Op: wire.OpSetData, Path: "/bob", Version: -1}
		create.ACL = []wire.ACL{{Perms: wire.PermAll, Scheme: "sasl", ID: "bob"}}
		client.Open(t, running.Addr()).Must(t, create)
		var overheard proto.Request
		for user, want := range map[string]wire.Code{"bob": wire.OK, "eve": wire.NoAuth, "admin": wire.OK} {
			c := client.Open(t, running.Addr())
			c.Expect(t, wire.NoAuth, set) // so that a leader has the identity from before SASL
			overheard = respond(t, c, user, password)
			c.Must(t, overheard)
			c.Expect(t, want, set)
		}
		for _, isReplay := range []bool{false, true} {
			c := client.Open(t, running.Addr())
			response := respond(t, c, "bob", "wrong")
			if isReplay {
				response = overheard
			}
			expectFailure(t, c, wire.AuthFailed, response)
		}
		shown := s.logged() + client.Ask(t, running.Addr(), "conf") + fmt.Sprintf("%+v", running.Report(^monitor.Parts(0)))
		if strings.Contains(shown, password) {
			t.Errorf("the password is in:\n%s", shown)
		}
	})
}

func TestAFailedClientMayStayWithoutTheIdentity(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.offerSASL()
	s.Settings.Security.AllowSASLFailure = true
	c := client.Open(t, s.standalone(t).Addr())
	c.Must(t, respond(t, c, "bob", "wrong"))
	if names := c.Must(t, proto.Request{Op: wire.OpWhoAmI}).Names; !slices.Equal(names, []string{"ip:127.0.0.1"}) {
		t.Error(names)
	}
}

func TestRequiredSchemes(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.offerSASL()
	s.Settings.Security.RequiredSchemes, s.Settings.Security.AllowSASLFailure = []string{"sasl", "x509"}, true
	running, read := s.standalone(t), proto.Request{Op: wire.OpGetData, Path: "/"}
	for _, request := range []proto.Request{read, proto.Create("/a", nil, wire.ModePersistent), {Op: wire.OpPing}} {
		c := client.Open(t, running.Addr(), "digest:isNotEnough")
		c.Expect(t, wire.AuthRequired, request)
		must(t, c.AwaitClose())
	}
	c := client.Open(t, running.Addr())
	expectFailure(t, c, wire.AuthRequired, respond(t, c, "bob", "wrong"))

	c = client.Open(t, running.Addr())
	c.Must(t, respond(t, c, "bob", password))
	c.Must(t, read)
	if found, _, err := connect(t, running.SecureAddr(), s.as(t, "alice")).Exists("/a"); found || err != nil {
		t.Errorf("with a certificate: %v, %v", found, err)
	}
}
