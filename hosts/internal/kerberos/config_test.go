package kerberos

import (
	"fmt"
	"testing"
	"time"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/hosts/internal/kerberos/kerberostest"
)

const distributionConfig = "\uFEFF# as shipped\r\nincludedir /krb5.conf.d/\r\nincludedir /absent\r\n" + `
[libdefaults]
    dns_canonicalize_hostname = fallback
    qualify_shortname = ""
    default_ccache_name =
    v4_name_convert = {
        host = {
            default_realm = NESTED
        }
    }
    default_realm = "EXAMPLE.COM"
    default_realm = SECOND
    dns_lookup_kdc = false
[realms]
    EXAMPLE.COM =
    {
        kdc = one.example.com
        auth_to_local_names = {
            kdc = nobody
        }
        kdc = [::1]:89
    }
[domain_realm]
    .example.com = EXAMPLE.COM
`

func filesystem(t testing.TB, files map[string]string) afero.Fs {
	fs := afero.NewMemMapFs()
	for name, content := range files {
		must(t, afero.WriteFile(fs, name, []byte(content), 0o600))
	}
	return fs
}

func TestAConfigAsDistributionsShipIt(t *testing.T) {
	var c Config
	must(t, c.Read(filesystem(t, map[string]string{
		"/krb5.conf":                  distributionConfig,
		"/krb5.conf.d/crypto-policy":  "[libdefaults]\nclockskew=60",
		"/krb5.conf.d/a.conf.rpmsave": "[libdefaults]\ndefault_realm=OLD",
	}), "/krb5.conf"))
	client := c.forClient()
	got := fmt.Sprintln(client.LibDefaults.DefaultRealm, client.LibDefaults.DNSLookupKDC, client.Realms[0].KDC, client.ResolveRealm("zk.example.com"))
	if want := "EXAMPLE.COM false [one.example.com:88 [::1]:89] EXAMPLE.COM\n"; got != want || c.ClockSkew() != time.Minute {
		t.Errorf("got %q and %v, want %q", got, c.ClockSkew(), want)
	}
	wantError(t, new(Config).Read(filesystem(t, map[string]string{"/a": "include /a"}), "/a"), "includes itself")
}

func TestUnusableCredentialsAreExplained(t *testing.T) {
	cache, keytab := string(kerberostest.Cache(t, "alice")), string(kerberostest.Keytab(t, 1))
	fs := filesystem(t, map[string]string{"/cut": cache[:len(cache)-9], "/empty": "", "/keytab": keytab, "/short": keytab[:len(keytab)-2]})
	for _, test := range []struct {
		cache string
		who   Credentials
		want  string
	}{
		{"KEYRING:persistent:0", Credentials{}, "is not a file"},
		{"FILE:/absent", Credentials{}, "run kinit"},
		{"/cut", Credentials{}, "damaged"},
		{"/empty", Credentials{}, "damaged"},
		{"", Credentials{Keytab: "/short"}, "not a keytab"},
		{"", Credentials{Keytab: "/keytab", Principal: "bob@R"}, kerberostest.Principal},
		{"", Credentials{Principal: "bob", Password: "hunter2"}, "has no realm"},
	} {
		t.Setenv("KRB5CCNAME", test.cache)
		_, err := NewClient(fs, test.who)
		wantError(t, err, test.want)
	}
}

func FuzzConfig(f *testing.F) {
	f.Add(distributionConfig)
	f.Fuzz(func(t *testing.T, text string) {
		var c Config
		_ = c.Read(filesystem(t, map[string]string{"/krb5.conf": text}), "/krb5.conf")
		if skew := c.forClient().LibDefaults.Clockskew; skew <= 0 {
			t.Error(skew)
		}
	})
}
