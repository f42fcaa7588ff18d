//go:build containers

package containers

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/conformance/internal/launch"
)

func imageValues() string {
	repository, tag, _ := strings.Cut(*image, ":")
	return "image.repository=" + repository + ",image.tag=" + tag
}

func (c *cluster) evict(p *pod) error {
	eviction := object{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": object{"name": p.Metadata.Name}}
	return c.call("POST", coreAPI+"/pods/"+p.Metadata.Name+"/eviction", eviction, nil)
}

func TestChartRunsAnEnsembleThroughAnUpgradeAndALostDisk(t *testing.T) {
	c := startCluster(t)
	must(t, c.upgrade("a", imageValues()))
	k := c.newKubelet("a-paddock", "127.81.0.", 3) // so all three exist while none is ready

	k.run(k.pods[0])
	launch.Eventually(t, k.pods[0].live)
	wantError(t, k.pods[0].ready(), "503")
	k.run(k.pods[1])
	k.run(k.pods[2])
	for _, p := range k.pods {
		k.awaitReady(p)
	}
	first := k.pods[0]
	first.process.await("/kept", "create", "/kept", "value", "--server="+first.port("client"))

	// The controller replaces one pod at a time, and each must link to those that are not yet replaced.
	secret := c.secret("a-paddock-peer")
	must(t, c.upgrade("a", imageValues(), `config.jute\.maxbuffer=4194304`))
	if !maps.Equal(secret, c.secret("a-paddock-peer")) || len(secret["peer-secret"]) < 32 {
		t.Fatal("the peer secret is short, or has changed")
	}
	for i := 2; i >= 0; i-- {
		k.replace(i)
		k.awaitReady(k.pods[i])
	}
	wantError(t, c.upgrade("a", imageValues(), "replicas=5"), "set replicas=3")

	launch.Eventually(t, func() error { return c.evict(k.pods[1]) })
	wantError(t, c.evict(k.pods[2]), "disruption budget")
	delete(k.claims, "data-a-paddock-1")
	k.replace(1)
	k.awaitReady(k.pods[1])
	// A member that is ready has its vote: the other two can now do without the third.
	launch.Eventually(t, func() error { return c.evict(k.pods[2]) })
	k.pods[2].process.remove()
	refilled := k.pods[1]
	refilled.process.await("/later", "create", "/later", "--server="+refilled.port("client"))
	refilled.process.await("value", "get", "/kept", "--server="+refilled.port("client"))
}

func TestChartServesTLSFromExistingSecrets(t *testing.T) {
	c := startCluster(t)
	key, certificate := launch.SelfSigned(t, time.Now().Add(time.Hour))
	must(t, c.call("POST", coreAPI+"/secrets", object{"metadata": object{"name": "mine"}, "stringData": object{
		"tls-combined.pem": string(key) + string(certificate), "ca.crt": string(certificate), "peer-secret": "the secret of this test",
	}}, nil))
	must(t, c.upgrade("b", imageValues(), "replicas=1,tls.existingSecret=mine,tls.only=true,peerSecret.existingSecret=mine"))
	wantError(t, c.call("GET", coreAPI+"/secrets/b-paddock-peer", nil, nil), "not found")

	k := c.newKubelet("b-paddock", "127.81.1.", 1)
	p := k.pods[0]
	k.run(p)
	k.awaitReady(p)
	p.process.await("/a", "create", "/a", "--server="+p.port("client-tls"),
		"--tls-server-name=localhost", "--tls-ca=/secrets/tls/ca.crt", "--tls-cert=/secrets/tls/tls-combined.pem")
	_, err := podman(t, "exec", p.process.name, "paddock", "ls", "/", "--server="+p.address+":2181")
	wantError(t, err, "refused")
}

func TestChartRefusesValuesThatCannotWork(t *testing.T) {
	for value, want := range map[string]string{
		"image.repository=": "make image", "replicas=2": "replicas", "replicaCount=5": "replicaCount",
		"tls.only=true": "needs tls.existingSecret", "config.dataLogDir=/datalog": "outside the pod's volume",
	} {
		_, err := run(t, "helm", "template", "../../hosts/deploy/chart", "--set", imageValues(), "--set", value)
		wantError(t, err, want)
	}
}
