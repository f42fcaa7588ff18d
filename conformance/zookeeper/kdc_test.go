//go:build compare

package zookeeper

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/launch"
)

// One file serves the KDC and its clients. No line lets any of them ask DNS.
const krb5Conf = `[libdefaults]
	default_realm = EXAMPLE.COM
	dns_lookup_kdc = false
	dns_lookup_realm = false
	dns_canonicalize_hostname = false
	qualify_shortname = ""
	rdns = false
	udp_preference_limit = 1
[realms]
	EXAMPLE.COM = {
		kdc = %[1]s
		kdc_listen = %[1]s
		kdc_tcp_listen = %[1]s
		database_name = %[2]s/database
		key_stash_file = %[2]s/stash
		supported_enctypes = aes256-cts-hmac-sha1-96:normal aes256-cts-hmac-sha384-192:normal
	}
[logging]
	kdc = STDERR
`

// A kdc is MIT's, on loopback, with all its files in one directory.
type kdc struct{ dir string }

func startKDC(t *testing.T) *kdc {
	if _, err := os.Stat("/usr/sbin/kadmin.local"); err != nil {
		launch.Missing(t, "Debian's krb5-kdc, krb5-admin-server and krb5-user")
	}
	k := &kdc{dir: t.TempDir()}
	k.write(t, "krb5.conf", fmt.Sprintf(krb5Conf, fmt.Sprint("127.0.0.1:", launch.FreePort(t)), k.dir))
	k.run(t, exec.Command("/usr/sbin/kdb5_util", "create", "-s", "-P", "master"))
	startShell(t, k.inRealm(exec.CommandContext(t.Context(), "/usr/sbin/krb5kdc", "-n")), "commencing operation")
	return k
}

func (k *kdc) path(name string) string { return filepath.Join(k.dir, name) }

func (k *kdc) write(t *testing.T, name, content string) (path string) {
	must(t, os.WriteFile(k.path(name), []byte(content), 0o600))
	return k.path(name)
}

func (k *kdc) inRealm(command *exec.Cmd) *exec.Cmd {
	command.Env = append(command.Environ(), "KRB5_CONFIG="+k.path("krb5.conf"), "KRB5_KDC_PROFILE="+k.path("krb5.conf"), "KRB5CCNAME=FILE:"+k.path("cache"))
	return command
}

func (k *kdc) run(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	output, err := k.inRealm(command).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v: %s", command, err, output)
	}
	return string(output)
}

func (k *kdc) admin(t *testing.T, requests ...string) {
	t.Helper()
	for _, request := range requests {
		k.run(t, exec.Command("/usr/sbin/kadmin.local", strings.Fields(request)...))
	}
}
