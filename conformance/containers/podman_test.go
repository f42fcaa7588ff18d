//go:build containers

package containers

import (
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/launch"
)

const makeTarget = "test-containers"

var image = flag.String("image", "", "the `name:tag` that make image built")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// run returns a tool's standard output. The error has its standard error.
func run(t *testing.T, tool string, args ...string) (string, error) {
	t.Helper()
	output, err := launch.Tool(t, makeTarget, tool, args...).Output()
	if failure := new(exec.ExitError); errors.As(err, &failure) {
		err = fmt.Errorf("%s %q: %w\n%s%s", tool, args, err, output, failure.Stderr)
	}
	return strings.TrimSpace(string(output)), err
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error with %q", err, text)
	}
}

// podman has the options that let it run where there is no systemd, as inside another container.
func podman(t *testing.T, args ...string) (string, error) {
	t.Helper()
	return run(t, "podman", append([]string{"--runtime=runc", "--cgroup-manager=cgroupfs"}, args...)...)
}

func mustPodman(t *testing.T, args ...string) string {
	t.Helper()
	output, err := podman(t, args...)
	must(t, err)
	return output
}

func newName() string { return "paddock-test-" + strings.ToLower(rand.Text()) }

func newVolume(t *testing.T) string {
	name := mustPodman(t, "volume", "create", newName())
	t.Cleanup(func() { mustPodman(t, "volume", "rm", name) })
	return name
}

// folderWith returns a folder that every user can read.
func folderWith(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	must(t, os.Chmod(dir, 0o755))
	for name, text := range files {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	return dir
}

type container struct {
	t    *testing.T
	name string
}

// start takes the arguments of podman run, the image among them.
func start(t *testing.T, args ...string) container {
	t.Helper()
	c := container{t, newName()}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the log of %q:\n%s", args, c.log())
		}
		c.remove()
	})
	mustPodman(t, slices.Concat([]string{"run", "--detach", "--pull=never", "--name", c.name, "--ulimit=nofile=1024:1024", "--ulimit=nproc=1024:1024"}, args)...)
	return c
}

// remove kills the container, and deletes its anonymous volumes.
func (c container) remove() {
	mustPodman(c.t, "rm", "--force", "--ignore", "--volumes", "--time=0", c.name)
}

func (c container) log() string {
	output, _ := launch.Tool(c.t, makeTarget, "podman", "logs", c.name).CombinedOutput()
	return string(output)
}

// await repeats a paddock command inside the container until it succeeds, with the text in its output.
func (c container) await(text string, args ...string) {
	c.t.Helper()
	launch.Eventually(c.t, func() error {
		output, err := podman(c.t, append([]string{"exec", c.name, "paddock"}, args...)...)
		if err == nil && !strings.Contains(output, text) {
			return fmt.Errorf("paddock %q printed %q, want %q", args, output, text)
		}
		return err
	})
}

// health runs the image's own health check.
func (c container) health() error {
	_, err := podman(c.t, "healthcheck", "run", c.name)
	return err
}

func (c container) wantExit(code, logged string) {
	c.t.Helper()
	if got := mustPodman(c.t, "wait", c.name); got != code || !strings.Contains(c.log(), logged) {
		c.t.Fatalf("it ended with %s, want %s and %q in its log", got, code, logged)
	}
}
