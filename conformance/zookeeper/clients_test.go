//go:build compare

package zookeeper

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/launch"
)

const debianCClient = "/usr/lib/zookeeper/bin/cli_mt"

// onEachDeployment runs test against a new, empty Paddock of each kind.
func onEachDeployment(t *testing.T, test func(t *testing.T, addr string)) {
	t.Helper()
	deployments := launch.Deployments()
	if *control {
		deployments = []launch.Deployment{{Name: "control", Start: func(t testing.TB, config launch.Config) string {
			return launch.ZooKeeper39(t).Start(t, config.With("4lw.commands.whitelist=envi,ruok")).Addr
		}}}
	}
	for _, deployment := range deployments {
		t.Run(deployment.Name, func(t *testing.T) {
			t.Parallel()
			test(t, deployment.Start(t, suiteConfig()))
		})
	}
}

func suiteConfig() launch.Config {
	return launch.Config{}.With("tickTime=500", "maxSessionTimeout=60000", "znode.container.checkIntervalMs=1000", "extendedTypesEnabled=true")
}

var suiteSummaries = map[string]string{"kazoo-suite": "227 passed, 0 failed", "curator": "9 passed, 0 failed"}

func TestKazoo(t *testing.T) {
	t.Parallel()
	onEachDeployment(t, suite(t, "kazoo-suite"))
}

func TestCurator(t *testing.T) {
	t.Parallel()
	onEachDeployment(t, suite(t, "curator"))
}

func suite(t *testing.T, name string) func(t *testing.T, addr string) {
	t.Helper()
	script, summary := launch.Shared(t, "clients/"+name), suiteSummaries[name]
	return func(t *testing.T, addr string) {
		output, err := exec.Command(script, addr).CombinedOutput()
		if _, lacking, found := bytes.Cut(output, []byte(name+": MISSING: ")); found {
			launch.Missing(t, string(lacking))
		}
		if err != nil || !bytes.Contains(output, []byte(name+": "+summary)) {
			t.Errorf("want %q, got %v:\n%s", summary, err, output)
		}
	}
}

func TestZkCli(t *testing.T) {
	t.Parallel()
	onEachDeployment(t, func(t *testing.T, addr string) {
		shell := startShell(t, launch.ZkCli(t, addr), "state:SyncConnected")
		shell.say("create /app héllo", "Created /app")
		shell.say("create -s /app/job-", "Created /app/job-0000000000")
		shell.say("create -e /app/me", "Created /app/me")
		shell.say("create -c /box", "Created /box")
		shell.say("create -t 3600000 /lease", "Created /lease")
		shell.say("create /app", "Node already exists: /app")
		shell.say("ls /app", "[job-0000000000, me]")
		shell.say("get -s -w /app", "héllo", "dataVersion = 0", "numChildren = 2")
		shell.say("set -v 0 /app again", "type:NodeDataChanged path:/app")
		shell.say("set -v 0 /app stale", "version No is not valid : /app")
		shell.say("getEphemerals /app", "[/app/me]")
		shell.say("getAllChildrenNumber /app\nsync /app", "2\n", "Sync is OK")
		shell.say("addWatch -m PERSISTENT_RECURSIVE /app\ncreate /app/job-0000000000/step", "type:NodeCreated path:/app/job-0000000000/step")
		shell.say("removewatches /app -a", "WatchRemoved path:/app")
		shell.say("create /secret hidden digest:alice:AIueg8ag5ALfqeEyKdLnva1Wvi0=:cdrwa\nget /secret", "Insufficient permission : /secret")
		shell.say("addauth digest alice:a\nget /secret", "hidden")
		shell.say("whoami", "digest: alice")
		shell.say("setAcl /secret world:anyone:r\ngetAcl /secret", "'world,'anyone\n: r")
		shell.say("setquota -n 9 /app\nlistquota /app", "count=9,bytes=-1", "count=4,bytes=5")
		shell.say("delquota /app\ndeleteall /app\nls /", "[box, lease, secret, zookeeper]")
	})
}

func TestCClient(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat(debianCClient); err != nil {
		launch.Missing(t, "Debian's zookeeper-bin")
	}
	onEachDeployment(t, func(t *testing.T, addr string) {
		shell := startShell(t, exec.CommandContext(t.Context(), debianCClient, "-h", addr), "Got a new session id: 0x")
		_, session, _ := strings.Cut(shell.heard, "Got a new session id: 0x")
		session, _, _ = strings.Cut(session, "\n")
		shell.say("create /app", "[/app]: rc = 0")
		shell.say("create /app", "[/app]: rc = -110")
		shell.say("create +s /app/job-", "name = /app/job-0000000000")
		shell.say("create2 +e /app/me", "name = /app/me", "ephemeralOwner = "+session+"\n")
		shell.say("create +c /box", "[/box]: rc = 0")
		shell.say("create +t=3600000 /lease", "[/lease]: rc = 0")
		shell.say("get /app", "/app: rc = 0", "value_len = 3\nnew")
		shell.say("set /app again", "CHANGED_EVENT state = CONNECTED_STATE for path /app")
		shell.say("get /app", "again", "version=1")
		shell.say("ls2 /app", "/app: rc = 0", "\tme\n")
		shell.say("delete /app/me", "CHILD_EVENT state = CONNECTED_STATE for path /app")
		shell.say("get /app/me", "/app/me: rc = -101")
		shell.say("sync /app", "[/app]: rc = 0")
	})
}

// shell is an interactive program on a pair of pipes.
type shell struct {
	t      *testing.T
	input  io.Writer
	output *os.File
	heard  string
}

func startShell(t *testing.T, cmd *exec.Cmd, greeting string) *shell {
	t.Helper()
	input, err := cmd.StdinPipe()
	must(t, err)
	output, printed, err := os.Pipe()
	must(t, err)
	cmd.Stdout, cmd.Stderr = printed, printed
	must(t, cmd.Start())
	must(t, printed.Close())
	t.Cleanup(func() {
		_ = cmd.Wait() // the test's context has killed it
		output.Close()
	})
	s := &shell{t: t, input: input, output: output}
	s.await(greeting)
	return s
}

// say types a command and waits until the program has printed each of the answers.
func (s *shell) say(command string, answers ...string) {
	s.t.Helper()
	s.heard = ""
	_, err := io.WriteString(s.input, command+"\n")
	must(s.t, err)
	for _, answer := range answers {
		s.await(answer)
	}
}

func (s *shell) await(answer string) {
	s.t.Helper()
	must(s.t, s.output.SetReadDeadline(time.Now().Add(client.Patience)))
	buffer := make([]byte, 4096)
	for !strings.Contains(s.heard, answer) {
		n, err := s.output.Read(buffer)
		if err != nil {
			s.t.Fatalf("waiting for %q: %v, after:\n%s", answer, err, s.heard)
		}
		s.heard += string(buffer[:n])
	}
}
