//go:build containers

package containers

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/conformance/internal/launch"
)

const noNetwork = "--network=none"

func TestImageKeepsWritesInItsVolumes(t *testing.T) {
	data, logs := "--volume="+newVolume(t)+":/data", "--volume="+newVolume(t)+":/datalog"
	first := start(t, noNetwork, "--read-only", "--cap-drop=all", data, logs, *image)
	launch.Eventually(t, first.health)
	status, err := os.ReadFile("/proc/" + mustPodman(t, "inspect", "--format={{.State.Pid}}", first.name) + "/status")
	must(t, err)
	if !strings.Contains(string(status), "\nUid:\t1000\t1000\t") {
		t.Errorf("the server is not user 1000:\n%s", status)
	}
	first.await("/kept", "create", "/kept", "value")
	first.remove()

	start(t, noNetwork, data, *image).wantExit("1", "could lose writes")

	second := start(t, noNetwork, data, logs, *image)
	second.await("value", "get", "/kept")
	mustPodman(t, "kill", "--signal=STOP", second.name)
	wantError(t, second.health(), "unhealthy")
	mustPodman(t, "kill", "--signal=CONT", second.name)
	mustPodman(t, "stop", second.name)
	second.wantExit("0", "msg=stopped")
}

func TestImageSaysWhatItLacks(t *testing.T) {
	start(t, noNetwork, "--volume="+folderWith(t, nil)+":/data", *image).wantExit("1", "user 1000 may write to")
	start(t, noNetwork, "--env=ZOO_SERVERS=server.1=zoo1:2888:3888;2181 server.2=zoo2:2888:3888;2181", *image).wantExit("1", "PADDOCK_PEER_SECRET")
}

func TestImageServesAMountedZooCfgWithOnlyTLS(t *testing.T) {
	key, certificate := launch.SelfSigned(t, time.Now().Add(time.Hour))
	conf := folderWith(t, map[string]string{
		"keys.pem": string(key) + string(certificate), "ca.pem": string(certificate),
		"zoo.cfg": "dataDir=/data\nsecureClientPort=2281\nssl.keyStore.location=/conf/keys.pem\nssl.trustStore.location=/conf/ca.pem\n",
	})
	c := start(t, noNetwork, "--volume="+conf+":/conf:ro", *image)
	launch.Eventually(t, c.health)
	c.await("zookeeper", "ls", "/", "--server=localhost:2281", "--tls-ca=/conf/ca.pem", "--tls-cert=/conf/keys.pem")
	if log := c.log(); strings.Contains(log, "level=WARN") {
		t.Errorf("the health check fills the log:\n%s", log)
	}
}

func TestImageServesWithTheWasmEngine(t *testing.T) {
	start(t, noNetwork, *image, "serve", "--engine=wasm", "--data-dir=/data").await("/a", "create", "/a")
}

// The members share one network that has only loopback, so each has its own ports.
func TestComposeVariablesMakeAnEnsemble(t *testing.T) {
	for name, ownHost := range map[string]string{"ByName": "", "OwnLineIsEveryInterface": "0.0.0.0"} {
		t.Run(name, func(t *testing.T) {
			hosts := folderWith(t, map[string]string{"hosts": "127.0.0.1 localhost zoo1 zoo2 zoo3\n"}) + "/hosts"
			member := func(id int, network string) container {
				servers := "server.1=zoo1:2881:3881;2181 server.2=zoo2:2882:3882;2182 server.3=zoo3:2883:3883;2183"
				if ownHost != "" {
					servers = strings.Replace(servers, fmt.Sprint("zoo", id), ownHost, 1)
				}
				return start(t, network, "--volume="+hosts+":/etc/hosts:ro", fmt.Sprint("--env=ZOO_MY_ID=", id), "--env=ZOO_SERVERS="+servers,
					"--env=PADDOCK_PEER_SECRET=the secret of this test", *image)
			}
			first := member(1, noNetwork)
			launch.Eventually(t, first.health) // with no quorum
			shared := "--network=container:" + first.name
			second, third := member(2, shared), member(3, shared)
			second.await("/a", "create", "/a", "value", "--server=zoo2:2182")
			first.await("value", "get", "/a", "--server=zoo1:2181")
			third.await("value", "get", "/a", "--server=zoo3:2183")

			second.remove()
			must(t, third.health())
			third.await("/b", "create", "/b", "--server=zoo3:2183")
		})
	}
}
