//go:build containers

package containers

import (
	"bytes"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/conformance/internal/launch"
)

const (
	namespace = "zk"
	coreAPI   = "/api/v1/namespaces/" + namespace
)

type object = map[string]any

// A cluster is an API server and the controllers that the chart relies on. It has no node.
type cluster struct {
	t                      *testing.T
	url, token, kubeconfig string
	client                 *http.Client
}

// startCluster gives the namespace the strictest of Kubernetes' standards for pods.
func startCluster(t *testing.T) *cluster {
	key, certificate := launch.SelfSigned(t, time.Now().Add(time.Hour))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	port := launch.FreePort(t)
	c := &cluster{
		t: t, url: fmt.Sprint("https://127.0.0.1:", port), token: rand.Text(),
		client: &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}, Timeout: time.Minute},
	}
	dir := folderWith(t, map[string]string{
		"key": string(key), "certificate": string(certificate), "tokens": c.token + ",test,test,system:masters\n",
		"kubeconfig": fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "test",
			"clusters": [{"name": "test", "cluster": {"server": %q, "certificate-authority": "certificate"}}],
			"users": [{"name": "test", "user": {"token": %q}}],
			"contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}]}`, c.url, c.token),
	})
	c.kubeconfig = filepath.Join(dir, "kubeconfig")
	background := func(tool string, args ...string) {
		command := launch.Tool(t, makeTarget, tool, args...)
		command.Dir = dir
		launch.Background(t, command)
	}
	etcd, etcdPeer := fmt.Sprint("http://127.0.0.1:", launch.FreePort(t)), fmt.Sprint("http://127.0.0.1:", launch.FreePort(t))
	background("etcd", "--data-dir=etcd", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+etcdPeer, "--initial-advertise-peer-urls="+etcdPeer, "--initial-cluster=default="+etcdPeer)
	background("kube-apiserver", "--etcd-servers="+etcd, "--bind-address=127.0.0.1", fmt.Sprint("--secure-port=", port),
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24",
		"--tls-cert-file=certificate", "--tls-private-key-file=key", "--token-auth-file=tokens", "--authorization-mode=RBAC",
		"--service-account-issuer="+c.url, "--service-account-key-file=certificate", "--service-account-signing-key-file=key")
	launch.Eventually(t, func() error { return c.call("GET", "/readyz", nil, nil) })
	background("kube-controller-manager", "--kubeconfig=kubeconfig", "--secure-port=0", "--leader-elect=false",
		"--controllers=statefulset,disruption,serviceaccount")
	must(t, c.call("POST", "/api/v1/namespaces", object{"metadata": object{
		"name": namespace, "labels": object{"pod-security.kubernetes.io/enforce": "restricted"},
	}}, nil))
	return c
}

func (c *cluster) call(method, path string, body, result any) error {
	var text []byte
	if body != nil {
		text, _ = json.Marshal(body)
	}
	request, err := http.NewRequest(method, c.url+path, bytes.NewReader(text))
	must(c.t, err)
	request.Header.Set("Authorization", "Bearer "+c.token)
	if method == "PATCH" {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := c.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err = io.ReadAll(response.Body)
	if response.StatusCode >= 300 {
		return fmt.Errorf("%s %s: %s", method, path, text)
	}
	if err != nil || result == nil {
		return err
	}
	return json.Unmarshal(text, result)
}

// upgrade installs or upgrades a release of the chart.
func (c *cluster) upgrade(release string, values ...string) error {
	args := []string{"upgrade", "--install", release, "../../hosts/deploy/chart", "--kubeconfig", c.kubeconfig, "--namespace", namespace}
	for _, value := range values {
		args = append(args, "--set", value)
	}
	_, err := run(c.t, "helm", args...)
	return err
}
