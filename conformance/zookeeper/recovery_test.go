//go:build compare && unix

package zookeeper

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/launch"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/conformance/internal/workload"
	"github.com/paddock-zk/paddock/core/wire"
)

func runPaddock(t *testing.T, wantCode int, args ...string) string {
	t.Helper()
	command := launch.PaddockCommand(t, args...)
	output, err := command.CombinedOutput()
	if command.ProcessState.ExitCode() != wantCode {
		t.Fatalf("paddock %q: %v, want exit code %d:\n%s", args, err, wantCode, output)
	}
	return string(output)
}

func TestBothServersStartOnARestoredOrRepairedMember(t *testing.T) {
	t.Parallel()
	zooKeeper, paddock := launch.ZooKeeper39(t), launch.Paddock(t)
	members := paddock.StartEnsemble(t, launch.EnsembleConfigs(t, 3, calmEnsemble().With("snapCount=100000")))
	configs := []launch.Config{members[0].Config, members[1].Config, members[2].Config}
	workload.Play(t, members[0].Addr, 4, 400)
	want := settled(dump(t, members[0]))
	restored := baseConfig()
	restored.DataDir = t.TempDir()
	runPaddock(t, 0, "restore", configs[0].DataDir, "--to", restored.DataDir)

	c := client.Open(t, members[0].Addr, workload.SuperLogin)
	c.Must(t, proto.Create("/damaged", []byte("to be damaged"), wire.ModePersistent))
	c.Must(t, proto.Create("/after", nil, wire.ModePersistent))
	for _, member := range members {
		member.Stop(t)
	}
	logs, err := filepath.Glob(filepath.Join(configs[0].DataDir, "version-2", "log.*"))
	must(t, err)
	for _, path := range logs {
		log, err := os.ReadFile(path)
		must(t, err)
		must(t, os.WriteFile(path, bytes.ReplaceAll(log, []byte("to be damaged"), []byte("it is damaged")), 0o600))
	}
	if output := runPaddock(t, 2, "repair", configs[0].DataDir, "--apply"); !strings.Contains(output, "refill") {
		t.Errorf("the refusal names no remedy:\n%s", output)
	}
	runPaddock(t, 0, "repair", configs[0].DataDir, "--apply", "--last-copy")
	for _, config := range configs[1:] {
		must(t, os.RemoveAll(filepath.Join(config.DataDir, "version-2")))
	}

	for name, config := range map[string]launch.Config{"restored": restored, "repaired": configs[0].WithServers()} {
		server := zooKeeper.Start(t, copyOf(t, config))
		expectTree(t, "ZooKeeper alone, "+name, want, settled(dump(t, server)))
		client.Open(t, server.Addr, workload.SuperLogin).Must(t, proto.Create("/after", nil, wire.ModePersistent))
		expectCleanLoad(t, server)
		server.Kill()
	}

	// ZooKeeper's empty members might elect one of themselves, so it gets the data on each.
	copies := []launch.Config{copyOf(t, configs[0]), copyOf(t, configs[1]), copyOf(t, configs[2])}
	for _, config := range copies[1:] {
		must(t, os.CopyFS(filepath.Join(config.DataDir, "version-2"), os.DirFS(filepath.Join(configs[0].DataDir, "version-2"))))
	}
	refound := func(program launch.Program, configs []launch.Config) {
		members := program.StartEnsemble(t, configs)
		for _, member := range members {
			expectTree(t, program.Name+", begun again", want, settled(dump(t, member)))
		}
		killAll(members)
	}
	refound(zooKeeper, copies)
	refound(paddock, configs)
}
