package online

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/sasl"
	"github.com/paddock-zk/paddock/fsbackend/mem"
	"github.com/paddock-zk/paddock/hosts/internal/kerberos"
	"github.com/paddock-zk/paddock/hosts/internal/kerberos/kerberostest"
	"github.com/paddock-zk/paddock/hosts/server"
	"github.com/paddock-zk/paddock/hosts/zktest"
)

// requireSASL points the commands at a new server.
func requireSASL(t *testing.T, mechanism sasl.Mechanism) {
	settings := core.DefaultSettings()
	settings.DataDir, settings.PreAllocKB = "/data", 16
	s := &settings.Security
	s.SASL, s.RequiredSchemes = true, []string{"sasl"}
	s.SASLPasswords, s.SASLNames = map[string]string{`zoë"@R`: "sésame"}, map[string]string{`zoë"@R`: "zoe"}
	running, err := server.Start(server.Options{Settings: settings, Fs: mem.New(), SASL: mechanism})
	must(t, err)
	t.Cleanup(func() { running.Close() })
	t.Setenv("PADDOCK_SERVER", running.Addr())
}

func TestDigestMD5(t *testing.T) {
	requireSASL(t, nil)
	wantMatch(t, paddock(t, 1, "", "ls"), "requires authentication; give --sasl")
	t.Setenv("PADDOCK_SASL", "DIGEST-MD5")
	t.Setenv("PADDOCK_USER", `zoë"@R`)
	t.Setenv("PADDOCK_PASSWORD", "sésame")
	paddock(t, 0, "", "create", "-p", "/a/b", "", "--acl", "auth::r")
	wantMatch(t, paddock(t, 0, "", "acl", "/a"), "^sasl:zoe:r\n$")
	wantMatch(t, paddock(t, 1, "", "ls", "--user", "eve"), "refused the login")
	wantMatch(t, paddock(t, 1, "", "ls", "-s", zktest.Start(t).Addr()), "does not offer DIGEST-MD5")
}

func TestKerberos(t *testing.T) {
	dir := t.TempDir()
	keytab, cache := filepath.Join(dir, "keytab"), filepath.Join(dir, "cache")
	must(t, os.WriteFile(keytab, kerberostest.Keytab(t, 1), 0o600))
	must(t, os.WriteFile(cache, kerberostest.Cache(t, "alice"), 0o600))
	t.Setenv("KRB5CCNAME", "FILE:"+cache)
	t.Setenv("KRB5_CONFIG", filepath.Join(dir, "absent"))
	acceptor, err := kerberos.NewAcceptor(afero.NewOsFs(), kerberos.Service{Principal: kerberostest.Principal, Keytab: keytab, ClockSkew: time.Hour})
	must(t, err)
	requireSASL(t, acceptor)
	byName := strings.Replace(os.Getenv("PADDOCK_SERVER"), "127.0.0.1", "localhost", 1)
	paddock(t, 0, "", "create", "/a", "", "--acl", "auth::ra", "--sasl", "kerberos", "-s", byName)
	wantMatch(t, paddock(t, 0, "", "acl", "/a", "--server-principal", kerberostest.Principal), "^sasl:alice@EXAMPLE.COM:ra\n$")
	wantMatch(t, paddock(t, 1, "", "ls", "--server-principal", kerberostest.Principal, "-s", zktest.Start(t).Addr()), "has no Kerberos")
}

func TestLoginFlagsThatDoNotFit(t *testing.T) {
	for flags, want := range map[string]string{
		"--sasl plain":                      "digest-md5 or kerberos",
		"--sasl digest-md5":                 "needs --user",
		"--sasl digest-md5 --keytab k":      "are for --sasl kerberos",
		"--keytab k -u a --password-file p": "remove one",
	} {
		wantMatch(t, paddock(t, 1, "", append([]string{"ls"}, strings.Fields(flags)...)...), want)
	}
}
