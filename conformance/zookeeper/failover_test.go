//go:build compare && unix

package zookeeper

import (
	"bufio"
	"fmt"
	"os/exec"
	"slices"
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/launch"
)

func TestCuratorNoticesNoChangeOfLeader(t *testing.T) {
	t.Parallel()
	classpath := curatorClasspath(t)
	configs := launch.EnsembleConfigs(t, 3, launch.Config{}.With("tickTime=2000", "initLimit=10", "syncLimit=5", "preAllocSize=256"))
	members := launch.Paddock(t).StartEnsemble(t, configs)
	for _, fault := range launch.LeaderFaults {
		leader := launch.Find(t, members, "leader")
		survivors := slices.Delete(slices.Clone(members), leader, leader+1)
		holders := exec.CommandContext(t.Context(), "java", "-Xmx128m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", classpath,
			"testdata/LatchHolders.java", "/"+fault.Name, survivors[0].Addr, survivors[1].Addr)
		input, err := holders.StdinPipe()
		must(t, err)
		output, err := holders.StdoutPipe()
		must(t, err)
		must(t, holders.Start())
		lines := bufio.NewScanner(output)
		expect := func(want string) {
			if !lines.Scan() || lines.Text() != want {
				t.Fatalf("%s: Curator says %q, and not %q", fault.Name, lines.Text(), want)
			}
		}
		write := func() {
			fmt.Fprintln(input)
			expect("wrote")
		}
		expect("ready")
		undo := fault.Inject(t, members[leader])
		write()
		members[leader] = undo()
		members[leader].AwaitFigure(t, "zk_server_state", "follower")
		write()
		must(t, holders.Process.Kill())
		_ = holders.Wait() // it has been killed
	}
}
