package config

import (
	"crypto/tls"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/hosts/server"
)

const (
	withTLS  = "secureClientPort=2281\nssl.keyStore.location=/k\nssl.trustStore.location=/t\n"
	withSASL = jaasKey + "=/jaas\nauthProvider.1=" + providerPackage + "SASLAuthenticationProvider\n"
	users    = "Server { " + digestModule + ` required user_bob="hunter2" user_super="x"; };`
)

func loadSecured(t *testing.T, zooCfg, jaasFile string) (Config, error) {
	t.Helper()
	fs := afero.NewMemMapFs()
	for name, content := range map[string]string{"zoo.cfg": zooCfg, "/jaas": jaasFile, "/password": "hunter2\n"} {
		if err := afero.WriteFile(fs, name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	c, err := Load(fs, Options{File: "zoo.cfg"})
	if said := fmt.Sprint(err, c.Warnings); strings.Contains(said, "hunter2") {
		t.Errorf("a password is in %s", said)
	}
	return c, err
}

func TestSecurityKeysTakeEffect(t *testing.T) {
	c, err := loadSecured(t, "dataDir=/d\n"+withTLS+withSASL+`secureClientPortAddress=::1
		ssl.keyStore.passwordPath=/password
		ssl.trustStore.password=p
		ssl.clientAuth=WANT
		ssl.ciphersuites=TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256, TLS_RSA_WITH_RC4_128_SHA
		ssl.clientHostnameVerification=true
		client.certReload=false
		ssl.allowReverseDnsLookup=false
		X509AuthenticationProvider.superUser=CN=Zoë
		superUser=a
		superUser.2=b
		letAnySaslUserDoX=all
		SASLAuthenticationProvider.superPassword=y
		allowSaslFailedClients=true
		enforce.auth.enabled=true
		enforce.auth.schemes=x509, sasl
		audit.enable=true`, byteOrderMark+users)
	if err != nil || c.Listen != "" {
		t.Fatal(c.Listen, err)
	}
	wantWarning(t, c, "unknown or weak")
	if diff := cmp.Diff(&server.TLS{
		Listen: "[::1]:2281", Only: true, NoReload: true, ClientAuth: server.WantCertificate, CheckClientHost: true, NoReverseLookup: true,
		KeyStore: server.Store{Path: "/k", Password: "hunter2"}, TrustStore: server.Store{Path: "/t", Password: "p"},
		MinVersion: tls.VersionTLS12, MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256},
	}, c.TLS); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(core.Security{
		Providers:     acl.Providers{X509: true, X509SuperUser: "CN=Zoë", SASL: true, SASLSuperUsers: []string{"a", "b"}, AnySASLUser: "all"},
		SASLPasswords: map[string]string{"bob": "hunter2", "super": "y"}, AllowSASLFailure: true, RequiredSchemes: []string{"x509", "sasl"}, Audit: true,
	}, c.Engine.Security); diff != "" {
		t.Error(diff)
	}
}

func TestSecurityThatCannotBeHonouredStopsTheStart(t *testing.T) {
	for lines, want := range map[string]string{
		"secureClientPort=2281":                                                 "needs ssl.keyStore.location",
		"secureClientPortAddress=a":                                             "without secureClientPort",
		withTLS + "secureClientPort=2181":                                       "plain client port too",
		withTLS + "ssl.clientAuth=true":                                         "need, want or none",
		withTLS + "ssl.protocol=TLSv1.1":                                        "must name TLSv1.2 or TLSv1.3",
		withTLS + "ssl.ciphersuites=RC4":                                        "no suite",
		withTLS + "ssl.keystore.password=hunter2":                               "unknown",
		"audit.impl.class=org.example.Log":                                      "audit.impl.class asks",
		"sessionRequireClientSASLAuth=true":                                     "not offered",
		"enforce.auth.enabled=true":                                             "needs enforce.auth.schemes",
		jaasKey + "=/absent":                                                    "cannot be read",
		withSASL + "sasl.serverconfig=Other\nsessionRequireClientSASLAuth=true": "not offered",
	} {
		_, err := loadSecured(t, minimal+lines, users)
		wantError(t, err, want)
	}
	for module, want := range map[string]string{
		"com.sun.security.auth.module.Krb5LoginModule required": "needs useKeyTab",
		`org.example.Login required user_a="hunter2"`:           "cannot run",
		digestModule + ` required user_a="${hunter2}"`:          "no -D defines",
		digestModule + ` required user_a=""`:                    "empty password",
		digestModule + ` required user_a "hunter2"`:             "line 1: expected =",
	} {
		_, err := loadSecured(t, minimal+withSASL, "Server { "+module+"; };")
		wantError(t, err, jaasKey, want)
	}
}

func TestJAASFileIsFoundAsJavaFindsIt(t *testing.T) {
	const content = "Server { " + digestModule + ` required user_bob="${secret}-${{x}}"; };`
	for path, file := range map[string]string{
		"file:jaas.conf": "jaas.conf", "file:/etc/a%20b": "/etc/a b", "file:///etc/j": "/etc/j", "file://localhost/etc/j": "/etc/j",
		"=/etc/j": "/etc/j", "${base}/j": "/etc/j", "/etc/100%": "/etc/100%",
	} {
		c := mustLoadMember(t, minimal, files{file: content}, jaasKey+"="+path, "base=/etc", "secret=s")
		if got := c.Engine.Security.SASLPasswords["bob"]; got != "s-${{x}}" {
			t.Errorf("%s gives the password %q", path, got)
		}
	}
}

func TestJAASFileForClientsLeavesSASLOff(t *testing.T) {
	c, err := loadSecured(t, minimal+withSASL, "Client { "+digestModule+` required username="a" password="${hunter2}"; };`)
	if err != nil || c.Engine.Security.SASLPasswords != nil {
		t.Errorf("got %v, %v", c.Engine.Security.SASLPasswords, err)
	}
	wantWarning(t, c, "so SASL is off")
}

func TestSectionOfNoFileLeavesSASLOff(t *testing.T) {
	const section = minimal + "sasl.serverconfig=Server\n"
	wantWarning(t, mustLoad(t, section, Options{}), "so SASL is off")
	_, err := load(t, section+"sessionRequireClientSASLAuth=true", Options{})
	wantError(t, err, "not offered")
}
