//go:build containers

package containers

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/paddock-zk/paddock/conformance/internal/launch"
)

type probe struct{ HTTPGet struct{ Path, Port string } }

// A podSpec has the fields that decide how the process runs.
type podSpec struct {
	Hostname, Subdomain string
	SecurityContext     struct{ RunAsUser, RunAsGroup, FsGroup int }
	Containers          []struct {
		Image string
		Args  []string
		Env   []struct {
			Name, Value string
			ValueFrom   struct{ FieldRef struct{ FieldPath string } }
		}
		Ports []struct {
			Name          string
			ContainerPort int
		}
		LivenessProbe, ReadinessProbe probe
		SecurityContext               struct{ ReadOnlyRootFilesystem bool }
		VolumeMounts                  []struct{ Name, MountPath string }
	}
	Volumes []struct {
		Name                  string
		ConfigMap             struct{ Name string }
		Secret                struct{ SecretName string }
		PersistentVolumeClaim struct{ ClaimName string }
	}
}

// A pod is one that the StatefulSet's controller has made.
type pod struct {
	Metadata struct{ Name, UID string }
	Spec     podSpec

	address string
	process container
}

// A kubelet runs pods under podman. Each has an address on loopback in place of a network of its own.
type kubelet struct {
	*cluster
	set, subnet string
	pods        []*pod
	claims      map[string]string // the folder of each
}

func (c *cluster) newKubelet(set, subnet string, replicas int) *kubelet {
	k := &kubelet{cluster: c, set: set, subnet: subnet, pods: make([]*pod, replicas), claims: map[string]string{}}
	for i := range k.pods {
		k.awaitNewPod(i)
	}
	return k
}

func (k *kubelet) awaitNewPod(i int) {
	p := &pod{address: fmt.Sprint(k.subnet, i+1)}
	launch.Eventually(k.t, func() error {
		err := k.call("GET", fmt.Sprintf("%s/pods/%s-%d", coreAPI, k.set, i), nil, p)
		if old := k.pods[i]; err == nil && old != nil && old.Metadata.UID == p.Metadata.UID {
			return fmt.Errorf("%s has not been replaced", p.Metadata.Name)
		}
		return err
	})
	k.pods[i] = p
}

func (k *kubelet) run(p *pod) {
	c, user := p.Spec.Containers[0], p.Spec.SecurityContext
	args := []string{
		"--network=host", "--cap-drop=all", "--security-opt=no-new-privileges", fmt.Sprintf("--user=%d:%d", user.RunAsUser, user.RunAsGroup),
		fmt.Sprint("--read-only=", c.SecurityContext.ReadOnlyRootFilesystem), "--read-only-tmpfs=false", "--image-volume=ignore",
	}
	for _, peer := range k.pods {
		// Cluster DNS names a pod that is not ready only if its service says so.
		var service struct {
			Spec struct{ PublishNotReadyAddresses bool }
		}
		must(k.t, k.call("GET", coreAPI+"/services/"+peer.Spec.Subdomain, nil, &service))
		if !service.Spec.PublishNotReadyAddresses {
			k.t.Fatal("the members would never find one another")
		}
		args = append(args, fmt.Sprintf("--add-host=%s.%s.%s.svc.cluster.local:%s", peer.Spec.Hostname, peer.Spec.Subdomain, namespace, peer.address))
	}
	for _, variable := range c.Env {
		if variable.ValueFrom.FieldRef.FieldPath == "metadata.name" {
			variable.Value = p.Metadata.Name
		}
		args = append(args, "--env="+variable.Name+"="+variable.Value)
	}
	for _, mount := range c.VolumeMounts {
		args = append(args, "--volume="+k.folderOf(p, mount.Name)+":"+mount.MountPath)
	}
	p.process = start(k.t, append(append(args, c.Image), c.Args...)...)
}

func (k *kubelet) folderOf(p *pod, name string) string {
	for _, volume := range p.Spec.Volumes {
		switch claim := volume.PersistentVolumeClaim.ClaimName; {
		case volume.Name != name:
		case claim != "":
			return k.claimFolder(claim, p.Spec.SecurityContext.FsGroup)
		case volume.Secret.SecretName != "":
			return folderWith(k.t, k.secret(volume.Secret.SecretName))
		default:
			var config struct{ Data map[string]string }
			must(k.t, k.call("GET", coreAPI+"/configmaps/"+volume.ConfigMap.Name, nil, &config))
			config.Data["zoo.cfg"] = onOneAddress(config.Data["zoo.cfg"], p.address)
			return folderWith(k.t, config.Data)
		}
	}
	k.t.Fatalf("%s has no volume %s", p.Metadata.Name, name)
	return ""
}

// onOneAddress is the only change to what the chart renders: a pod's address stands for every interface.
func onOneAddress(zooCfg, address string) string {
	return strings.NewReplacer(
		"0.0.0.0", address, "quorumListenOnAllIPs=true", "admin.serverAddress="+address,
		"\nclientPort=", "\nclientPortAddress="+address+"\nclientPort=",
		"\nsecureClientPort=", "\nsecureClientPortAddress="+address+"\nsecureClientPort=",
	).Replace(zooCfg)
}

// claimFolder is as a new disk is mounted: root's, with lost+found, and open to the pod's group.
func (k *kubelet) claimFolder(claim string, group int) string {
	if k.claims[claim] == "" {
		must(k.t, k.call("GET", coreAPI+"/persistentvolumeclaims/"+claim, nil, nil))
		dir := k.t.TempDir()
		must(k.t, os.Mkdir(dir+"/lost+found", 0o700))
		must(k.t, os.Chown(dir, 0, group))
		must(k.t, os.Chmod(dir, 0o770|os.ModeSetgid))
		k.claims[claim] = dir
	}
	return k.claims[claim]
}

func (c *cluster) secret(name string) map[string]string {
	var secret struct{ Data map[string][]byte }
	must(c.t, c.call("GET", coreAPI+"/secrets/"+name, nil, &secret))
	files := map[string]string{}
	for name, content := range secret.Data {
		files[name] = string(content)
	}
	return files
}

func (p *pod) live() error  { return p.probe(p.Spec.Containers[0].LivenessProbe) }
func (p *pod) ready() error { return p.probe(p.Spec.Containers[0].ReadinessProbe) }

func (p *pod) probe(probe probe) error {
	response, err := (&http.Client{Timeout: 5 * time.Second}).Get("http://" + p.port(probe.HTTPGet.Port) + probe.HTTPGet.Path)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s of %s: %s", probe.HTTPGet.Path, p.Metadata.Name, response.Status)
	}
	return nil
}

// port returns the host:port that has a name, or "" if there is none.
func (p *pod) port(name string) string {
	for _, port := range p.Spec.Containers[0].Ports {
		if port.Name == name {
			return fmt.Sprint(p.address, ":", port.ContainerPort)
		}
	}
	return ""
}

// awaitReady tells the API server once the pod's probe passes.
func (k *kubelet) awaitReady(p *pod) {
	launch.Eventually(k.t, p.ready)
	status := object{"phase": "Running", "conditions": []object{{"type": "Ready", "status": "True", "lastTransitionTime": time.Now().UTC().Format(time.RFC3339)}}}
	must(k.t, k.call("PATCH", coreAPI+"/pods/"+p.Metadata.Name+"/status", object{"status": status}, nil))
}

// replace stops a pod that the API server has deleted, and runs the one that follows it.
func (k *kubelet) replace(i int) {
	old := k.pods[i].process
	k.awaitNewPod(i)
	mustPodman(k.t, "stop", old.name)
	old.wantExit("0", "msg=stopped")
	k.run(k.pods[i])
}
