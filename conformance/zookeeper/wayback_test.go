//go:build compare && unix

package zookeeper

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/launch"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
)

const keyedSessions = "zk_paddock_keyed_sessions"

// undisturbed is what Curator's clients count if none has lost its session or its lock.
const undisturbed = "leaders=1 lost=0 lockHolders=1\n"

// startLatches runs three Curator clients. expect waits until they are served, and checks what they have counted.
func startLatches(t *testing.T, servers []*launch.Server, sessionMs int) (expect func(stage, prefix string)) {
	var addrs []string
	for _, s := range servers {
		addrs = append(addrs, s.Addr)
	}
	java := exec.CommandContext(t.Context(), "java", "-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", curatorClasspath(t),
		"testdata/Latches.java", strings.Join(addrs, ","), fmt.Sprint(sessionMs))
	input, err := java.StdinPipe()
	must(t, err)
	output, err := java.StdoutPipe()
	must(t, err)
	java.Stderr = os.Stderr
	must(t, java.Start())
	t.Cleanup(func() { _ = java.Wait() }) // the test's context has killed it
	lines := bufio.NewReader(output)
	return func(stage, prefix string) {
		t.Helper()
		defer time.AfterFunc(4*client.Patience, func() { _ = java.Process.Kill() }).Stop()
		_, err := fmt.Fprintln(input)
		must(t, err)
		if line, err := lines.ReadString('\n'); !strings.HasPrefix(line, prefix) {
			t.Fatalf("%s: got %q (%v), want %q", stage, line, err, prefix)
		}
	}
}

func restartAllAs(t *testing.T, program launch.Program, servers []*launch.Server) []*launch.Server {
	killAll(servers)
	var configs []launch.Config
	for _, s := range servers {
		configs = append(configs, s.Config)
	}
	return program.StartEnsemble(t, configs)
}

func TestCuratorKeepsItsSessionsOnTheWayBack(t *testing.T) {
	t.Parallel()
	// ZooKeeper meets the changes of password in the log when standalone, and in snapshots in the ensemble.
	base := launch.Config{}.With("preAllocSize=256", "maxSessionTimeout=600000", "initLimit=10", "syncLimit=30")
	for name, configs := range map[string][]launch.Config{"standalone": {base}, "ensemble": launch.EnsembleConfigs(t, 3, base.With("snapCount=2"))} {
		t.Run(name, func(t *testing.T) {
			zooKeeper, paddock := launch.ZooKeeper39(t), launch.Paddock(t)
			servers := paddock.StartEnsemble(t, configs)
			expect := startLatches(t, servers, 600_000)
			expect("at first", undisturbed)
			servers[0].AwaitFigure(t, keyedSessions, "3")

			for i, s := range servers {
				s.Stop(t)
				servers[i] = paddock.StartEnsemble(t, []launch.Config{s.Config.With("paddock.sessionPasswords=zookeeper")})[0]
				expect("during the restarts", undisturbed)
			}
			for _, s := range servers {
				s.AwaitFigure(t, keyedSessions, "0")
			}

			servers = restartAllAs(t, zooKeeper, servers)
			expect("on ZooKeeper", undisturbed)
			restartAllAs(t, paddock, servers)
			expect("on Paddock again", undisturbed)
		})
	}
}

func TestCuratorHasOneLeaderAfterKeyedSessionsExpireUnseen(t *testing.T) {
	t.Parallel()
	zooKeeper := launch.ZooKeeper39(t)
	paddock := launch.Paddock(t).Start(t, launch.Config{}.With("preAllocSize=256", "tickTime=500", "4lw.commands.whitelist=mntr"))
	expect := startLatches(t, []*launch.Server{paddock}, 6000)
	expect("at first", "leaders=1 ")
	paddock.Kill()

	elsewhere := paddock.Config
	elsewhere.Port = 0
	unseen := zooKeeper.Start(t, elsewhere)
	unseen.AwaitFigure(t, "zk_global_sessions", "0")
	unseen.AwaitFigure(t, "zk_ephemerals_count", "0")
	unseen.Stop(t)
	zooKeeper.Start(t, paddock.Config)
	expect("on ZooKeeper", "leaders=1 ")
}

func TestDirectoryOfARunningZooKeeperIsRefused(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells who writes a file")
	}
	zooKeeper := launch.ZooKeeper39(t).Start(t, baseConfig())
	c := client.Open(t, zooKeeper.Addr)
	c.Must(t, proto.Create("/before", nil, wire.ModePersistent))
	dir, want := zooKeeper.Config.DataDir, fmt.Sprintf("is open for writing in process %d ", zooKeeper.Process().Pid)

	for _, args := range [][]string{{"serve", "--data-dir", dir, "--listen", "127.0.0.1:0"}, {"repair", "--apply", dir}} {
		command := launch.PaddockCommand(t, args...)
		timer := time.AfterFunc(client.Patience, func() { _ = command.Process.Kill() })
		output, err := command.CombinedOutput()
		timer.Stop()
		if err == nil || !strings.Contains(string(output), want) {
			t.Errorf("%s gave %v:\n%s", args[0], err, output)
		}
	}
	member := launch.EnsembleConfigs(t, 3, launch.Config{})[0]
	member.DataDir = dir
	must(t, os.WriteFile(dir+"/myid", []byte("1"), 0o600))
	launch.Paddock(t).Spawn(t, member).AwaitExitWith(t, want)

	c.Must(t, proto.Create("/after", nil, wire.ModePersistent))
	zooKeeper.Kill()
	client.Open(t, launch.Paddock(t).Start(t, zooKeeper.Config).Addr).Must(t, proto.Request{Op: wire.OpExists, Path: "/after"})
}
