//go:build apps

package apps

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/launch"
)

const kafkaLogins = `
Server { org.apache.zookeeper.server.auth.DigestLoginModule required user_kafka="sesame"; };
Client { org.apache.zookeeper.server.auth.DigestLoginModule required username="kafka" password="sesame"; };`

const brokerSettings = `
zookeeper.set.acl=true
default.replication.factor=3
min.insync.replicas=2
auto.create.topics.enable=false
log.cleaner.enable=false
log.index.size.max.bytes=65536
num.io.threads=2
num.network.threads=1
`

// A kafkaCluster is three brokers on three members that require SASL, and testdata/KafkaUser.java.
type kafkaCluster struct {
	jaas, connect string
	members       []*launch.Server
	brokers       []*jvm // by id
	brokerFiles   []string
	user          *jvm
}

func startKafka(t *testing.T) *kafkaCluster {
	k := &kafkaCluster{jaas: filepath.Join(t.TempDir(), "jaas.conf")}
	must(t, os.WriteFile(k.jaas, []byte(kafkaLogins), 0o600))
	k.members = launch.Paddock(t).StartEnsemble(t, launch.EnsembleConfigs(t, 3, launch.Config{}.With(
		"tickTime=2000", "preAllocSize=1024", "java.security.auth.login.config="+k.jaas, "sessionRequireClientSASLAuth=true",
		"authProvider.1=org.apache.zookeeper.server.auth.SASLAuthenticationProvider")))
	k.connect = k.members[0].Addr + "," + k.members[1].Addr + "," + k.members[2].Addr + "/kafka"
	var addresses []string
	for id := range 3 {
		dir, address := t.TempDir(), fmt.Sprint("127.0.0.1:", launch.FreePort(t))
		file := filepath.Join(t.TempDir(), "server.properties")
		must(t, os.WriteFile(file, fmt.Appendf(nil, "broker.id=%d\nlisteners=PLAINTEXT://%s\nlog.dirs=%s\nzookeeper.connect=%s%s",
			id, address, dir, k.connect, brokerSettings), 0o600))
		addresses, k.brokerFiles = append(addresses, address), append(k.brokerFiles, file)
		k.brokers = append(k.brokers, k.startBroker(t, id))
	}
	source, err := filepath.Abs("testdata/KafkaUser.java")
	must(t, err)
	k.user = startJVM(t, classpath(t, "kafka"), "-Dorg.slf4j.simpleLogger.defaultLogLevel=error", source, strings.Join(addresses, ","))
	return k
}

func (k *kafkaCluster) startBroker(t *testing.T, id int) *jvm {
	return startJVM(t, classpath(t, "kafka"), "-Djava.security.auth.login.config="+k.jaas, "kafka.Kafka", k.brokerFiles[id])
}

// do has the user carry out a step, which fails if it takes minutes.
func (k *kafkaCluster) do(t *testing.T, step string) {
	t.Helper()
	k.user.tell(t, step)
	if !k.user.lines.Scan() {
		t.Fatalf("%q failed", step)
	}
	t.Logf("%s: %s", step, k.user.lines.Text())
}

func (k *kafkaCluster) paddock(t *testing.T, args ...string) string {
	t.Helper()
	command := launch.PaddockCommand(t, append(args, "--server", k.connect, "--sasl", "digest-md5", "--user", "kafka")...)
	command.Env = append(os.Environ(), "PADDOCK_PASSWORD=sesame")
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("paddock %s: %v: %s", args, err, output)
	}
	return string(output)
}

func (k *kafkaCluster) controller(t *testing.T) int {
	var node struct{ BrokerID int }
	must(t, json.Unmarshal([]byte(k.paddock(t, "get", "/controller")), &node))
	return node.BrokerID
}

// sessions changes if a broker gets a new session, or there is another election of a controller.
func (k *kafkaCluster) sessions(t *testing.T) (state string) {
	for _, path := range []string{"/controller_epoch", "/brokers/ids/0", "/brokers/ids/1", "/brokers/ids/2"} {
		state += k.paddock(t, "stat", "--json", path)
	}
	return state
}

func TestKafka(t *testing.T) {
	k := startKafka(t)
	k.do(t, "brokers 3")
	k.do(t, "topics")
	if acl := k.paddock(t, "acl", "/brokers/topics/load"); !strings.Contains(acl, "sasl:kafka:cdrwa") {
		t.Errorf("a topic's ACL is %s", acl)
	}
	k.do(t, "load")
	k.do(t, "progress")

	first := k.controller(t)
	must(t, k.brokers[first].command.Process.Kill())
	k.do(t, "brokers 2") // once its session has expired
	k.do(t, "progress")
	if next := k.controller(t); next == first {
		t.Fatalf("broker %d is dead, and still the controller", first)
	}
	k.brokers[first] = k.startBroker(t, first)
	k.do(t, "brokers 3")
	k.do(t, "in-sync")

	before, leader := k.sessions(t), launch.Find(t, k.members, "leader")
	for i := range k.members {
		next := (leader + 1 + i) % len(k.members) // the leader last
		k.members[next].Stop(t)
		k.do(t, "progress")
		k.members[next] = k.members[next].Respawn(t)
		k.members[next].AwaitMode(t)
		k.do(t, "progress")
	}
	if after := k.sessions(t); after != before {
		t.Errorf("the restart cost a broker its session. Before:\n%s\nAfter:\n%s", before, after)
	}
	k.do(t, "verify")
}
