//go:build compare

package zookeeper

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/launch"
)

const (
	kerberosLogins = `
		Server { com.sun.security.auth.module.Krb5LoginModule required
			useKeyTab=true storeKey=true useTicketCache=false keyTab="%s" principal="zookeeper/localhost"; };
		Client { com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true keyTab="%s" principal="hbase/h1"; };
		Digest { org.apache.zookeeper.server.auth.DigestLoginModule required
			"user_nn/h2@EXAMPLE.COM"="sésame" "user_bob@EXAMPLE.COM"="sésame" "user_bob@OTHER.ORG"="sésame"; };`
	nameRules = `security.auth_to_local=RULE:[2:$1@$0]([nd]n@EXAMPLE.COM)s/(.)n@.*/hdfs-$1/ DEFAULT`
)

func TestKerberosIsTheSameOnBothServers(t *testing.T) {
	t.Parallel()
	for _, program := range []launch.Program{launch.ZooKeeper39(t), subject(t)} {
		t.Run(program.Name, func(t *testing.T) {
			t.Parallel()
			k := startKDC(t) // one each, because the test changes keys
			serverKeys, clientKeys := k.path("server.keytab"), k.path("client.keytab")
			k.admin(t, "addprinc -randkey zookeeper/localhost", "addprinc -randkey hbase/h1", "addprinc -randkey +requires_preauth nn/h2",
				"addprinc -pw sesame +requires_preauth alice", "ktadd -k "+serverKeys+" zookeeper/localhost", "ktadd -k "+clientKeys+" hbase/h1 nn/h2")
			jaas := "java.security.auth.login.config=" + k.write(t, "jaas", fmt.Sprintf(kerberosLogins, serverKeys, clientKeys))
			krb5, adminPort := "java.security.krb5.conf="+k.path("krb5.conf"), launch.FreePort(t)
			config := launch.Config{}.With(jaas, krb5, nameRules, "kerberos.removeRealmFromPrincipal=true", "superUser=alice", "preAllocSize=256",
				"authProvider.1=org.apache.zookeeper.server.auth.SASLAuthenticationProvider", "sessionRequireClientSASLAuth=true", "fips-mode=false")
			server := program.Start(t, config.With("kerberos.removeHostFromPrincipal=true"))

			command := launch.ZkCli(t, server.Addr)
			command.Args = slices.Insert(command.Args, 1, "-D"+jaas, "-D"+krb5)
			shell := startShell(t, command, "state:SaslAuthenticated")
			shell.say("whoami", "sasl: hbase\n")
			shell.say("create /hbase hidden auth::cdrwa", "Created /hbase")

			nodes := 0
			wantID := func(server *launch.Server, id string, login ...string) {
				t.Helper()
				nodes++
				path := fmt.Sprint("/", nodes)
				login = append(login, "--server", server.Addr)
				k.run(t, launch.PaddockCommand(t, append([]string{"create", path, "", "--acl", "auth::ra"}, login...)...))
				if got := k.run(t, launch.PaddockCommand(t, append([]string{"acl", path}, login...)...)); got != "sasl:"+id+":ra\n" {
					t.Errorf("%s gave %q, want the id %s", login, got, id)
				}
			}
			wantID(server, "hbase", "--keytab", clientKeys)
			wantID(server, "hdfs-n", "--keytab", clientKeys, "--user", "nn/h2")
			wantID(server, "alice", "--sasl", "kerberos", "--user", "alice", "--password-file", k.write(t, "password", "sesame"))
			kinit := exec.Command("kinit", "alice")
			kinit.Stdin = strings.NewReader("sesame\n")
			k.run(t, kinit)
			k.run(t, exec.Command("kvno", "zookeeper/localhost")) // so that the cache has a ticket under the first key
			wantID(server, "alice", "--sasl", "kerberos")

			k.admin(t, "ktadd -e aes256-cts-hmac-sha384-192:normal -k "+serverKeys+" zookeeper/localhost")
			wantID(server, "hbase", "--keytab", clientKeys)
			wantID(server, "alice", "--sasl", "kerberos")
			k.admin(t, "cpw -randkey zookeeper/localhost") // which the keytab does not get
			if output, _ := k.inRealm(launch.PaddockCommand(t, "ls", "--keytab", clientKeys, "--server", server.Addr)).CombinedOutput(); !strings.Contains(string(output), "refused the login") {
				t.Errorf("with a key that the server lacks: %s", output)
			}

			digest := program.Start(t, config.With("sasl.serverconfig=Digest"))
			for user, id := range map[string]string{"nn/h2@EXAMPLE.COM": "hdfs-n/h2", "bob@EXAMPLE.COM": "bob", "bob@OTHER.ORG": "bob@OTHER.ORG"} {
				wantID(digest, id, "--sasl", "digest-md5", "--user", user, "--password-file", k.write(t, "password", "sésame"))
			}

			if program.Name == "Paddock" { // ZooKeeper's admin server has no Kerberos
				program.Start(t, config.With("admin.enableServer=true", fmt.Sprint("admin.serverPort=", adminPort)))
				k.run(t, exec.Command("curl", "-fsS", "--noproxy", "*", "--negotiate", "--service-name", "zookeeper", "-u", ":", "-X", "POST",
					fmt.Sprintf("http://localhost:%d/commands/trace", adminPort)))
			}
		})
	}
}
