package config

import (
	"fmt"
	"testing"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/hosts/internal/kerberos/kerberostest"
)

const withKeytab = `useKeyTab=true storeKey=true keyTab="/keytab" `

func loadKerberized(t *testing.T, zooCfg, modules string) (Config, error) {
	t.Helper()
	fs := afero.NewMemMapFs()
	for name, content := range map[string]string{
		"zoo.cfg": minimal + withSASL + zooCfg, "/jaas": "Server { " + modules + "; };", "/keytab": string(kerberostest.Keytab(t, 1)),
		"/etc/krb5.conf": "[libdefaults]\ndefault_realm=EXAMPLE.COM\ndefault_keytab_name=FILE:/keytab", "/empty": "",
	} {
		if err := afero.WriteFile(fs, name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Load(fs, Options{File: "zoo.cfg"})
}

func TestKerberosSections(t *testing.T) {
	const module, principal = "com.sun.security.auth.module.Krb5LoginModule required ", `principal="zookeeper/localhost"`
	for _, test := range []struct{ zooCfg, options, refusal, warning string }{
		{"sessionRequireClientSASLAuth=true", withKeytab + principal, "", ""},
		{"", "useKeyTab=true " + principal, "", ""},
		{krb5ConfKey + "=/absent\n" + krb5RealmKey + "=EXAMPLE.COM", withKeytab + principal, "", "krb5.conf cannot be read"},
		{removeHostKey + "=True", withKeytab + principal, "", "counts as false"},
		{removeHostKey + "=true\n" + krb5ConfKey + "=/empty", withKeytab + `principal="` + kerberostest.Principal + `"`, "", "no default realm"},
		{"", withKeytab + principal + "; " + digestModule + ` required user_a="b"`, "", "only Kerberos"},
		{krb5ConfKey + "=/empty", withKeytab + principal, "no realm", ""},
		{"", withKeytab, "needs useKeyTab", ""},
		{"", withKeytab + `principal="zookeeper/other"`, kerberostest.Principal, ""},
		{"", `useKeyTab=true keyTab="/absent" ` + principal, "/absent", ""},
		{rulesKey + "=RULE:[1:$1]/L", withKeytab + principal, "rule 2", ""},
	} {
		c, err := loadKerberized(t, test.zooCfg, module+test.options)
		if test.refusal != "" {
			wantError(t, err, test.refusal)
		} else if err != nil || c.Kerberos == nil || c.Engine.Security.SASLPasswords != nil {
			t.Errorf("%+v: %v", test, err)
		}
		if test.warning != "" {
			wantWarning(t, c, test.warning)
		}
	}
}

func TestTheRulesNameDigestUsersToo(t *testing.T) {
	c, err := loadKerberized(t, removeRealmKey+"=true\n"+rulesKey+"=RULE:[1:$1@$0](.*@AD)s/@.*/-ad/ DEFAULT",
		digestModule+` required "user_a@EXAMPLE.COM"="p" "user_b@AD"="p" "user_c@OTHER"="p" user_d="p"`)
	if got := fmt.Sprint(c.Engine.Security.SASLNames); err != nil || got != "map[a@EXAMPLE.COM:a b@AD:b-ad c@OTHER:c@OTHER]" {
		t.Error(got, err)
	}
}
