//go:build compare && unix

package zookeeper

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/launch"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/conformance/internal/workload"
	"github.com/paddock-zk/paddock/core/wire"
)

const debianPython = "/usr/bin/python3"

func TestReconfigFromKazoo(t *testing.T) {
	t.Parallel()
	if exec.Command(debianPython, "-c", "import kazoo").Run() != nil {
		launch.Missing(t, "Debian's python3-kazoo")
	}
	seats := launch.EnsembleConfigs(t, 6, calmEnsemble().With("reconfigEnabled=true"))
	lines := launch.ServerLines(seats)
	var configs []launch.Config
	transcript := func(program launch.Program) []string {
		configs = nil
		for _, seat := range seats[:3] {
			config := copyOf(t, seat).WithDynamicFile(t, lines[:3]...)
			config.Port = seat.Port
			configs = append(configs, config)
		}
		members := program.StartEnsemble(t, configs)
		follower, leader := members[launch.Find(t, members, "follower")], members[launch.Find(t, members, "leader")]
		args := append([]string{"testdata/reconfig.py", follower.Addr, leader.Addr, workload.SuperLogin}, lines...)
		script := exec.CommandContext(t.Context(), debianPython, args...)
		var complaints strings.Builder
		script.Stderr = &complaints
		output, err := script.Output()
		if err != nil {
			t.Fatalf("%s: %v:\n%s%s", program.Name, err, output, &complaints)
		}
		for _, member := range members {
			client.Open(t, member.Addr) // a write, so that the member has applied the last change
		}
		for _, member := range members {
			member.Stop(t)
		}
		return strings.Split(string(output), "\n")
	}
	want := transcript(launch.ZooKeeper39(t))
	if i := slices.Index(want, "malformed id: MarshallingError"); i >= 0 && !*control {
		want[i] = "malformed id: BadArgumentsError" // on purpose, like any other malformed part
	}
	if diff := cmp.Diff(want, transcript(subject(t))); diff != "" {
		t.Errorf("-ZooKeeper +Paddock:\n%s", diff)
	}

	if *control {
		return // ZooKeeper has moved its lines to other files
	}
	for _, member := range launch.ZooKeeper39(t).StartEnsemble(t, configs) {
		text := client.Open(t, member.Addr).Must(t, proto.Request{Op: wire.OpGetData, Path: "/zookeeper/config"}).Data
		if !strings.Contains(string(text), "server.5=") || digestMismatches(t, member) != "0" {
			t.Errorf("on Paddock's files, ZooKeeper has the membership %q, or a digest mismatch", text)
		}
	}
}
