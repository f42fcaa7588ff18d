//go:build bench && linux

package speed

import (
	"flag"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/conformance/internal/launch"
	"github.com/paddock-zk/paddock/conformance/internal/proxy"
)

var steady = flag.Duration("steady", 10*time.Minute, "how long each case of TestNoNeedlessElection runs")

// stock has the limits of ZooKeeper's sample zoo.cfg.
var stock = config.With("initLimit=10", "syncLimit=5")

// TestFailover measures the longest pause that the followers' clients see when the leader goes.
func TestFailover(t *testing.T) {
	start := func(program launch.Program) side {
		return program.StartEnsemble(t, launch.EnsembleConfigs(t, 3, stock.With("4lw.commands.whitelist=srvr,mntr")))
	}
	paddock, zooKeeper := start(launch.Paddock(t)), start(launch.ZooKeeper39AtFullSpeed(t))
	load(t, zooKeeper, "--reads=0.5", *warmup)
	for _, fault := range launch.LeaderFaults {
		fmt.Println(fault.Name)
		compare(t, paddock, zooKeeper, func(t *testing.T, members side) []figure {
			var pause time.Duration
			reconnects := 0
			for _, writer := range fault.FailOver(t, members) {
				pause, reconnects = max(pause, writer.LongestPause), reconnects+writer.Reconnects
				if members[0] == paddock[0] {
					writer.RequireEachOnce(t)
				}
			}
			load(t, members, "--reads=0.5", *seconds) // warms the member that is new
			return []figure{{"longest pause ms", ms(pause)}, {"reconnects", float64(reconnects)}}
		})
	}
}

// TestNoNeedlessElection loads three members fully, and requires the first leader to stay and every client to keep its connection.
func TestNoNeedlessElection(t *testing.T) {
	run := func(t *testing.T, configs []launch.Config, begin func()) {
		members := side(launch.Paddock(t).StartEnsemble(t, configs))
		begin()
		changes := func() (count int) {
			for _, member := range members {
				count += strings.Count(member.Log(t), "changed role")
			}
			return count
		}
		before := changes()
		rate := load(t, members, "--reads=0.5", *steady)[0].value // which fails if a connection closes
		fmt.Printf("%s: %s ops/s for %v, %d changes of role\n", t.Name(), round(rate), *steady, changes()-before)
		if changes() != before {
			t.Error("a member has lost its leader")
		}
	}
	purging := stock.With("paddock.purgeAfterSnapshot=true")
	t.Run("busyMachine", func(t *testing.T) {
		run(t, launch.EnsembleConfigs(t, 3, purging), func() {
			for range 2 * runtime.NumCPU() {
				spin := exec.CommandContext(t.Context(), "sh", "-c", "while :; do :; done")
				if err := spin.Start(); err != nil {
					t.Fatal(err)
				}
				t.Cleanup(func() { _ = spin.Wait() }) // the test's context has killed it
			}
		})
	})
	t.Run("longLinks", func(t *testing.T) {
		configs := launch.EnsembleConfigs(t, 3, purging)
		network, _ := launch.BehindProxies(t, configs)
		run(t, configs, func() {
			for from := range configs {
				for to := range configs {
					network.Set(proxy.Route{From: from + 1, To: to + 1}, proxy.Condition{Delay: 50 * time.Millisecond})
				}
			}
		})
	})
}
