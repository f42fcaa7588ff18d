//go:build compare

package zookeeper

import (
	"bufio"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/launch"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
)

const modulePath = "github.com/paddock-zk/paddock"

const strangersTest = `package app

import (
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/paddock-zk/paddock/conformance"
	"github.com/paddock-zk/paddock/hosts/zktest"
)

func TestFixture(t *testing.T) {
	server := zktest.Start(t, zktest.WithTree(map[string]string{"/colour": "blue"}))
	conn, _, err := zk.Connect([]string{server.Addr()}, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if data, _, err := conn.Get("/colour"); string(data) != "blue" {
		t.Fatal(data, err)
	}
}

func TestSuite(t *testing.T) { conformance.RunWire(t, zktest.Start(t).Addr()) }
`

// A stranger has the Go tool, and reaches Paddock only by this repository's git URL.
type stranger struct {
	home string
	env  []string
}

func newStranger(t *testing.T, repository string) *stranger {
	s := &stranger{home: t.TempDir()}
	s.run(t, "go", "-C", repository, "mod", "download")
	downloads := filepath.Join(s.run(t, "go", "env", "GOMODCACHE"), "cache", "download")
	s.env = []string{
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url." + fileURL(repository) + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + modulePath,
		"GIT_ALLOW_PROTOCOL=file", "GOPRIVATE=" + modulePath,
		// The other modules come from what has just been fetched and checked.
		"GOPROXY=" + fileURL(downloads), "GOSUMDB=off",
		"GOMODCACHE=" + filepath.Join(s.home, "modules"), "GOBIN=" + s.home, "GOWORK=off",
		// Without -trimpath, the new module cache would make every build start from nothing.
		"GOFLAGS=-modcacherw -trimpath -mod=mod",
	}
	return s
}

func fileURL(path string) string {
	return (&url.URL{Scheme: "file", Path: filepath.ToSlash(path)}).String()
}

func (s *stranger) run(t *testing.T, name string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), name, args...)
	command.Dir, command.Env = s.home, append(os.Environ(), s.env...)
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", command, err, output)
	}
	return strings.TrimSpace(string(output))
}

// serve runs the installed binary with no zoo.cfg, and returns its address.
func (s *stranger) serve(t *testing.T) string {
	command := exec.CommandContext(t.Context(), filepath.Join(s.home, "paddock"), "serve", "--listen", "127.0.0.1:0")
	command.Dir = s.home
	log, err := command.StderrPipe()
	must(t, err)
	must(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() }) // the end of the test has killed it
	ready := regexp.MustCompile(` msg=ready .*\baddress=(\S+)`)
	for lines := bufio.NewScanner(log); lines.Scan(); t.Log(lines.Text()) {
		if match := ready.FindStringSubmatch(lines.Text()); match != nil {
			return match[1]
		}
	}
	t.Fatal("the server ended before it was ready")
	return ""
}

// This tests the last commit, not the working tree.
func TestUseFromAGitURL(t *testing.T) {
	t.Parallel()
	output, err := exec.Command("git", "rev-parse", "--show-toplevel", "HEAD").Output()
	if err != nil {
		launch.Missing(t, "git, and a clone of the repository")
	}
	repository, commit, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")
	s := newStranger(t, repository)

	s.run(t, "go", "install", modulePath+"/hosts/cmd/paddock@"+commit)
	c := client.Open(t, s.serve(t))
	c.Must(t, proto.Create("/installed", []byte("yes"), wire.ModePersistent))
	if got := c.Must(t, proto.Request{Op: wire.OpGetData, Path: "/installed"}).Data; string(got) != "yes" {
		t.Errorf("read back %q", got)
	}

	s.run(t, "go", "mod", "init", "example.com/app")
	must(t, os.WriteFile(filepath.Join(s.home, "app_test.go"), []byte(strangersTest), 0o600))
	s.run(t, "go", "get", modulePath+"@"+commit)
	passed := s.run(t, "go", "test", "-v", ".")
	for _, test := range []string{"TestFixture", "TestSuite"} {
		if !strings.Contains(passed, "--- PASS: "+test+" ") {
			t.Errorf("%s did not run:\n%s", test, passed)
		}
	}
}
