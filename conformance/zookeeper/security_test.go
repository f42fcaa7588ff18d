//go:build compare

package zookeeper

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/launch"
)

const (
	storePassword = "changeit"
	// The subject has each thing that Java writes otherwise than Go does.
	givenSubject = `EMAILADDRESS=a@b.c, CN=Zo\C3\AB \#1\=x+UID=7, OU=b, OU=a\ , O="Acme, Inc.", DC=org, SERIALNUMBER=5`
	javaSubject  = `1.2.840.113549.1.9.1=#16056140622e63,UID=7+CN=Zoë \#1\=x,OU=b,OU=a\ ,O=Acme\, Inc.,DC=org,2.5.4.5=#130135`

	jaasUsers = `Server {
		org.apache.zookeeper.server.auth.DigestLoginModule required
		user_bob="sésame" user_kay="open\"sesame" user_admin="open"; // the last is a super user
	};
	Client { org.apache.zookeeper.server.auth.DigestLoginModule required username="bob" password="sésame"; };`

	kazooLogins = `
import sys
from kazoo.client import KazooClient
from kazoo.exceptions import KazooException
for user, password in ("kay", 'open"sesame'), ("admin", "open"):
    zk = KazooClient(sys.argv[1], timeout=40, sasl_options=dict(mechanism="DIGEST-MD5", username=user, password=password))
    try:
        zk.start(60)
        print(user, zk.get("/bob")[0].decode())
    except KazooException as error:
        print(user, type(error).__name__)
    zk.stop()
`
)

func keytool(t *testing.T, args ...string) {
	t.Helper()
	if _, err := exec.LookPath("keytool"); err != nil {
		launch.Missing(t, "keytool")
	}
	args = append(args, "-storepass", storePassword, "-noprompt", "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC")
	if output, err := exec.Command("keytool", args...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}

func storeSettings(prefix, keys, trust string) []string {
	return []string{
		prefix + "ssl.keyStore.location=" + keys, prefix + "ssl.keyStore.password=" + storePassword,
		prefix + "ssl.trustStore.location=" + trust, prefix + "ssl.trustStore.password=" + storePassword,
	}
}

func TestSecuredServersTreatClientsAlike(t *testing.T) {
	t.Parallel()
	if exec.Command("/usr/bin/python3", "-c", "import kazoo, puresasl").Run() != nil {
		launch.Missing(t, "Debian's python3-kazoo and python3-pure-sasl")
	}
	dir := t.TempDir()
	// Both ends have the same key, and trust its certificate: the server from JKS, the client from PEM.
	keys, pem, jks, jaas := filepath.Join(dir, "keys.p12"), filepath.Join(dir, "trust.pem"), filepath.Join(dir, "trust.jks"), filepath.Join(dir, "jaas")
	keytool(t, "-genkeypair", "-keystore", keys, "-keyalg", "EC", "-dname", givenSubject, "-ext", "san=dns:localhost")
	keytool(t, "-exportcert", "-keystore", keys, "-rfc", "-file", pem)
	keytool(t, "-importcert", "-keystore", jks, "-storetype", "JKS", "-file", pem)
	must(t, os.WriteFile(jaas, []byte(jaasUsers), 0o600))
	config := launch.Config{}.With(storeSettings("", keys, jks)...).With(
		"secureClientPortAddress=127.0.0.1", "serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory", "fips-mode=false",
		"java.security.auth.login.config="+jaas, "authProvider.1=org.apache.zookeeper.server.auth.SASLAuthenticationProvider",
		"superUser=admin", "enforce.auth.enabled=true", "enforce.auth.schemes=sasl,x509", "audit.enable=true", "preAllocSize=256")

	for _, program := range []launch.Program{launch.ZooKeeper39(t), subject(t)} {
		t.Run(program.Name, func(t *testing.T) {
			t.Parallel()
			port := launch.FreePort(t)
			server := program.Start(t, config.With(fmt.Sprint("secureClientPort=", port)))
			command := launch.ZkCli(t, fmt.Sprint("localhost:", port))
			command.Args = slices.Insert(command.Args, 1, append(storeSettings("-Dzookeeper.", keys, pem),
				"-Dzookeeper.client.secure=true", "-Dzookeeper.clientCnxnSocket=org.apache.zookeeper.ClientCnxnSocketNetty",
				"-Dzookeeper.fips-mode=false", "-Djava.security.auth.login.config="+jaas)...)
			shell := startShell(t, command, "state:SaslAuthenticated")
			shell.say("whoami", "sasl: bob", "x509: "+javaSubject+"\n")
			shell.say("create /bob hidden auth::cdrwa\ngetAcl /bob", "'sasl,'bob\n", "'x509,'"+strings.ReplaceAll(javaSubject, ",", "%2C")+"\n")
			shell.say("create /other x x509:CN=other:r\nget /other", "Insufficient permission : /other")
			shell.say("create /invalid x x509:other:r", "Acl is not valid")
			shell.say("create /invalid x sasl:a@b@c:r", "Acl is not valid")

			output, err := exec.CommandContext(t.Context(), "/usr/bin/python3", "-c", kazooLogins, server.Addr).Output()
			if err != nil || string(output) != "kay NoAuthError\nadmin hidden\n" {
				t.Errorf("kazoo printed %q, %v", output, err)
			}
			log := server.Log(t)
			if audited := "operation=create znode=/bob znode_type=persistent result=success"; !strings.Contains(strings.ReplaceAll(log, "\t", " "), audited) {
				t.Errorf("the log lacks %q", audited)
			}
		})
	}
}
