//go:build compare && unix

package zookeeper

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/launch"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/conformance/internal/workload"
	"github.com/paddock-zk/paddock/core/wire"
)

func onlyIfLong(t *testing.T) {
	t.Helper()
	if !*long {
		t.Skip("make rolls runs this")
	}
}

// observerOf returns the config of an observer: a member's, with a directory and a port of its own.
func observerOf(member launch.Config) launch.Config {
	member.DataDir, member.Port = "", 0
	return member.With("paddock.observeZooKeeper=true")
}

// startLoneLeader starts an ensemble of one, which costs a third of three.
func startLoneLeader(t *testing.T, program launch.Program, config launch.Config) *launch.Server {
	t.Helper()
	return program.StartEnsemble(t, launch.EnsembleConfigs(t, 1, config.With("standaloneEnabled=false", "initLimit=60", "syncLimit=30")))[0]
}

func startObserver(t *testing.T, config launch.Config) *launch.Server {
	t.Helper()
	return launch.Paddock(t).StartEnsemble(t, []launch.Config{config})[0]
}

func expectSameTree(t *testing.T, stage string, zooKeeper, observer *launch.Server) {
	t.Helper()
	for _, s := range []*launch.Server{zooKeeper, observer} {
		client.Open(t, s.Addr).Must(t, proto.Request{Op: wire.OpSync, Path: "/"})
	}
	want, got := settled(dump(t, zooKeeper)), settled(dump(t, observer))
	// Each server stamps this node with its own clock.
	if w, g := want["/zookeeper/config"].Data, got["/zookeeper/config"].Data; string(w) != string(g) {
		t.Errorf("%s: the membership is %q, and not %q", stage, g, w)
	}
	delete(want, "/zookeeper/config")
	delete(got, "/zookeeper/config")
	expectTree(t, stage, want, got)
}

func TestObserverHasTheSameTree(t *testing.T) {
	t.Parallel()
	t.Run("3.9", func(t *testing.T) { observeThroughKills(t, launch.ZooKeeper39(t)) })
	t.Run("3.8", func(t *testing.T) {
		onlyIfLong(t)
		observeThroughKills(t, launch.ZooKeeper38(t))
	})
}

// isLoneCheck is true for a check outside a multi, which ZooKeeper 3.8.0 does not refuse as 3.9.4 and Paddock do.
func isLoneCheck(step workload.Step) bool {
	return step.Action == workload.SendLast && step.Requests[0].Op == wire.OpCheck
}

func observeThroughKills(t *testing.T, zooKeeper launch.Program) {
	configs := launch.EnsembleConfigs(t, 3, calmEnsemble().With("reconfigEnabled=true"))
	members := zooKeeper.StartEnsemble(t, configs)
	leader := launch.Find(t, members, "leader")
	survivor := members[(leader+1)%3]
	workload.PlayExcept(t, survivor.Addr, 1, 300, isLoneCheck)
	theirs := survivor.StartWriter(t, "/theirs")
	theirs.AwaitProgress(t)
	observer := startObserver(t, observerOf(survivor.Config))
	ours := observer.StartWriter(t, "/ours")
	workload.PlayBesideWriters(t, observer.Addr, 2, 300, func(workload.Step) bool { return false })

	members[leader].Kill()
	ours.AwaitProgress(t)
	members[leader] = members[leader].Respawn(t)
	observer.Kill()
	theirs.AwaitProgress(t)
	observer = observer.Respawn(t)
	ours.AwaitProgress(t)
	workload.PlayBesideWriters(t, survivor.Addr, 3, 300, isLoneCheck)
	ours.Stop()
	theirs.Stop()
	ours.RequireAcknowledged(t, survivor.Addr)
	theirs.RequireAcknowledged(t, observer.Addr)
	expectSameTree(t, "after the kills", survivor, observer)

	// A session moves there and back, with its ephemeral node.
	c := client.Open(t, observer.Addr)
	c.Must(t, proto.Create("/moves", nil, wire.ModeEphemeral))
	for _, s := range []*launch.Server{survivor, observer} {
		c = client.MustConnect(t, s.Addr, client.Resume(c.Session))
		c.Must(t, proto.Request{Op: wire.OpSetData, Path: "/moves", Version: wire.AnyVersion})
	}

	members[leader].AwaitMode(t)
	staying := strings.Join(slices.Delete(launch.ServerLines(configs), leader, leader+1), ",")
	witness := client.Open(t, survivor.Addr) // before the reconfig, at which ZooKeeper closes its port for a moment
	client.Open(t, observer.Addr, workload.SuperLogin).Must(t, proto.Request{Op: wire.OpReconfig, Data: []byte(staying)})
	witness.Must(t, proto.Request{Op: wire.OpSync, Path: "/"})
	config := proto.Request{Op: wire.OpGetData, Path: "/zookeeper/config"}
	if want, got := witness.Must(t, config), client.Open(t, observer.Addr).Must(t, config); string(got.Data) != string(want.Data) {
		t.Errorf("after a reconfig the membership is %q, and not %q", got.Data, want.Data)
	}
	status, _ := launch.PaddockCommand(t, "status", "--server", observer.Addr).CombinedOutput() // its text is checked
	if !strings.Contains(string(status), "observes ZooKeeper: ") || strings.Contains(string(status), ": 0 digests") {
		t.Errorf("paddock status gives no evidence:\n%s", status)
	}

	observer.Stop(t)
	if output, err := launch.PaddockCommand(t, "verify", observer.Config.DataDir).CombinedOutput(); err != nil {
		t.Errorf("the observer's directory does not verify: %v\n%s", err, output)
	}
}

// The leader's one client must write through each fault and keep its connection, which an election would close.
func TestObserverDoesNotHarmTheEnsemble(t *testing.T) {
	t.Parallel()
	onlyIfLong(t)
	zooKeeper := launch.ZooKeeper39(t)
	// An ensemble of one has no other quorum to lose on a busy machine, so syncLimit can be short.
	leader := zooKeeper.StartEnsemble(t, launch.EnsembleConfigs(t, 1, baseConfig().With("standaloneEnabled=false", "tickTime=500")))[0]
	writer := leader.StartWriter(t, "/theirs")
	observer := startObserver(t, observerOf(leader.Config))

	leader.AwaitFigure(t, "zk_learners", "1")
	observer.Pause(t)
	writer.AwaitProgress(t)
	leader.AwaitFigure(t, "zk_learners", "0")
	observer.Resume(t)
	leader.AwaitFigure(t, "zk_learners", "1")

	for range 10 {
		observer.Kill()
		observer = observer.Respawn(t)
		writer.AwaitProgress(t)
	}

	// Another ensemble has had one more election, so its observer is ahead of this leader.
	other := startLoneLeader(t, zooKeeper, baseConfig())
	other.Kill()
	other = other.Respawn(t)
	stray := startObserver(t, observerOf(other.Config))
	client.Open(t, stray.Addr).Must(t, proto.Create("/elsewhere", nil, wire.ModePersistent))
	stray.Stop(t)
	misled := launch.Paddock(t).Spawn(t, stray.Config.WithServers("server.1="+leader.Config.Settings["server.1"]))
	misled.AwaitLog(t, "ahead of the leader")
	writer.AwaitProgress(t)
	if mode := misled.Mode(); mode != "" {
		t.Errorf("another ensemble's observer serves, as %s", mode)
	}

	writer.Stop()
	writer.RequireEachOnce(t)
	observer.AwaitMode(t)
	expectSameTree(t, "after the faults", leader, observer)
}

func TestObserverKeepsASessionAliveOnlyWhileItsClientIs(t *testing.T) {
	t.Parallel()
	onlyIfLong(t)
	leader := startLoneLeader(t, launch.ZooKeeper39(t), launch.Config{}.With("tickTime=500", "maxSessionTimeout=3000", "4lw.commands.whitelist=*"))
	c := client.Open(t, startObserver(t, observerOf(leader.Config)).Addr)
	c.Must(t, proto.Create("/alive", nil, wire.ModeEphemeral))
	for began := time.Now(); time.Since(began) < 7*time.Second; time.Sleep(200 * time.Millisecond) {
		c.Must(t, proto.Request{Op: wire.OpExists, Path: "/alive"})
	}
	leader.AwaitFigure(t, "zk_ephemerals_count", "0")
	must(t, c.AwaitClose())
}

func tempFile(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// quorumLogin returns the setting for a JAAS file in which a learner gives that password. The server's is "right".
func quorumLogin(t *testing.T, password string) string {
	const module = "org.apache.zookeeper.server.auth.DigestLoginModule required"
	return "java.security.auth.login.config=" + tempFile(t, "jaas.conf",
		fmt.Sprintf("QuorumServer { %s user_learner=\"right\"; };\nQuorumLearner { %s username=\"learner\" password=%q; };\n", module, module, password))
}

func withQuorumTLSAndSASL(t *testing.T, config launch.Config) launch.Config {
	key, certificate := launch.SelfSigned(t, time.Now().Add(time.Hour))
	return config.With(quorumLogin(t, "right"), "fips-mode=false", "sslQuorum=true",
		"ssl.quorum.keyStore.location="+tempFile(t, "keys.pem", string(key)+string(certificate)),
		"ssl.quorum.trustStore.location="+tempFile(t, "trust.pem", string(certificate)),
		"quorum.auth.enableSasl=true", "quorum.auth.learnerRequireSasl=true", "quorum.auth.serverRequireSasl=true")
}

func TestObserverWithTLSAndSASL(t *testing.T) {
	t.Parallel()
	_, strangers := launch.SelfSigned(t, time.Now().Add(time.Hour))
	leader := startLoneLeader(t, launch.ZooKeeper39(t), withQuorumTLSAndSASL(t, baseConfig()))

	config := observerOf(leader.Config).With("initLimit=1")
	wrongPassword := launch.Paddock(t).Spawn(t, config.With(quorumLogin(t, "wrong")))
	wrongTrust := launch.Paddock(t).Spawn(t, config.With("ssl.quorum.trustStore.location="+tempFile(t, "other.pem", string(strangers))))
	observer := startObserver(t, observerOf(leader.Config))
	client.Open(t, observer.Addr).Must(t, proto.Create("/through", nil, wire.ModePersistent))
	expectSameTree(t, "with TLS and SASL", leader, observer)
	wrongPassword.AwaitLog(t, "quorum SASL failed")
	wrongTrust.AwaitLog(t, "does not pass ssl.quorum.trustStore")
}

func TestClientSuitesThroughAnObserver(t *testing.T) {
	t.Parallel()
	onlyIfLong(t)
	for name, program := range map[string]func(testing.TB) launch.Program{"3.9": launch.ZooKeeper39, "3.8": launch.ZooKeeper38} {
		for client := range suiteSummaries {
			t.Run(name+"/"+client, func(t *testing.T) {
				leader := startLoneLeader(t, program(t), suiteConfig())
				suite(t, client)(t, startObserver(t, observerOf(leader.Config)).Addr)
			})
		}
	}
}
