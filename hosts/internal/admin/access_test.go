package admin

import (
	"context"
	"encoding/base64"
	"net/http"
	"testing"
	"time"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/sasl/digestmd5"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/hosts/internal/client"
	"github.com/paddock-zk/paddock/hosts/internal/kerberos"
	"github.com/paddock-zk/paddock/hosts/internal/kerberos/kerberostest"
	"github.com/paddock-zk/paddock/hosts/server"
)

func requireSASL(options *server.Options) {
	s := &options.Settings.Security
	s.SASL, s.RequiredSchemes = true, []string{"sasl"}
	s.SASLPasswords, s.SASLNames = map[string]string{"bob@R": "a:b", "eve": "pw"}, map[string]string{"bob@R": "bob"}
}

func (f *fixture) wantAccess(status int, authorization string) {
	f.Helper()
	f.want(status, "", "/commands/snapshot?streaming=false", nil, "Authorization: "+authorization)
	f.want(status, "", "/commands/trace?enabled=false", []byte{}, "Authorization: "+authorization)
}

func TestLoginsToAServerThatRequiresSASL(t *testing.T) {
	onEachEngine(t, func(t *testing.T, options server.Options) {
		requireSASL(&options)
		f := start(t, options)
		session, err := client.Dial(t.Context(), client.Options{Servers: []string{f.server.Addr()}, Timeout: time.Minute,
			SASL: func(context.Context, string) (client.Login, error) {
				return &digestmd5.Client{User: "eve", Password: "pw", Nonce: "n"}, nil
			}})
		must(t, err)
		defer session.Close()
		list := []wire.ACL{{Perms: wire.PermAll, Scheme: "sasl", ID: "bob"}, {Perms: wire.PermAll, Scheme: "ip", ID: "127.0.0.1"}}
		setRoot := func(list []wire.ACL) {
			must(t, session.Do(t.Context(), wire.Request{Op: wire.OpSetACL, ACL: wire.AppendACLs(nil, list), Version: -1}, "/").Err)
		}
		setRoot(list)
		for authorization, status := range map[string]int{
			"digest root:hunter2": 200, "digest any:thing": 401, "ip": 401, "sasl eve:pw": 200, "sasl eve:wrong": 401, "sasl nobody:": 401, "Negotiate YQ==": 401,
		} {
			f.wantAccess(status, authorization)
		}
		setRoot(list[:1])
		f.wantAccess(200, "sasl bob@R:a:b")
		f.wantAccess(403, "sasl eve:pw")
	})
}

func TestSkipACLDoesNotWaiveARequiredLogin(t *testing.T) {
	options := serverOptions()
	requireSASL(&options)
	options.Settings.SkipACL = true
	f := start(t, options)
	f.wantAccess(401, "digest any:thing")
	f.wantAccess(200, "sasl eve:pw")
}

func TestKerberosLogins(t *testing.T) {
	fs, options := afero.NewMemMapFs(), serverOptions()
	must(t, afero.WriteFile(fs, "/keytab", kerberostest.Keytab(t, 1), 0o600))
	acceptor, err := kerberos.NewAcceptor(fs, kerberos.Service{Principal: kerberostest.Principal, Keytab: "/keytab", ClockSkew: time.Hour})
	must(t, err)
	requireSASL(&options)
	options.Settings.Security.SASLSuperUsers = []string{"admin@" + kerberostest.Realm}
	f := start(t, options, func(o *Options) { o.Kerberos = acceptor })
	t.Setenv("KRB5CCNAME", "/cache")
	for user, status := range map[string]int{"admin": 200, "eve": 403} {
		must(t, afero.WriteFile(fs, "/cache", kerberostest.Cache(t, user), 0o600))
		tickets, err := kerberos.NewClient(fs, kerberos.Credentials{})
		must(t, err)
		login, err := tickets.Begin(t.Context(), kerberostest.Service, "")
		must(t, err)
		token, _, err := login.Step(nil)
		must(t, err)
		header := "Authorization: Negotiate " + base64.StdEncoding.EncodeToString(token)
		f.want(status, "", "/commands/snapshot", nil, header)
		f.want(401, "", "/commands/snapshot", nil, header) // a replay
	}
	response, err := http.Get("http://" + f.web.AdminAddr() + "/commands/snapshot")
	must(t, err)
	defer response.Body.Close()
	if got := response.Header.Get("WWW-Authenticate"); got != "Negotiate" {
		t.Errorf("the challenge is %q", got)
	}
}
