//go:build bench && linux

package speed

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/launch"
)

// TestRollPause swaps three members in and out. It prints how long writes pause when the majority changes sides.
func TestRollPause(t *testing.T) {
	paddock, zooKeeper := launch.Paddock(t), launch.ZooKeeper39AtFullSpeed(t)
	for _, nodes := range []int{1000, 1_000_000} {
		t.Run(fmt.Sprint(nodes), func(t *testing.T) {
			dir := fill(t, launch.Paddock(t, "-D", "paddock.purgeAfterSnapshot=true"), nodes)
			configs := launch.EnsembleConfigs(t, 3, stock.With("paddock.sessionPasswords=zookeeper"))
			for _, config := range configs {
				if err := os.CopyFS(config.DataDir, os.DirFS(dir)); err != nil {
					t.Fatal(err)
				}
			}
			members := zooKeeper.StartEnsemble(t, configs)
			var in, out []float64
			for range *pairs {
				in = append(in, rollPause(t, members, paddock, `msg="observing ZooKeeper"`))
				out = append(out, rollPause(t, members, zooKeeper, "New election"))
			}
			for name, pauses := range map[string][]float64{"to Paddock": in, "to ZooKeeper": out} {
				fmt.Printf("%s: %-12s %s ms (%s to %s)\n", t.Name(), name, round(median(pauses)), round(slices.Min(pauses)), round(slices.Max(pauses)))
			}
		})
	}
}

// rollPause swaps the leader last. The time is from stopping the second member until the first opens a session, which is a write.
func rollPause(t *testing.T, members side, program launch.Program, loadedMark string) float64 {
	swap := func(i int) {
		members[i].Stop(t)
		members[i] = program.Spawn(t, members[i].Config)
	}
	leader := launch.Find(t, members, "leader")
	first, second := (leader+1)%3, (leader+2)%3
	swap(first)
	members[first].AwaitLog(t, loadedMark)
	time.Sleep(rand.N(2 * time.Second)) // so that the swap falls anywhere in the leader's tick
	pause := timed(func() {
		swap(second)
		awaitSession(t, members[first])
	})
	swap(leader)
	for _, member := range members {
		member.AwaitMode(t)
	}
	return pause
}

func awaitSession(t *testing.T, server *launch.Server) {
	for began := time.Now(); time.Since(began) < client.Patience; time.Sleep(20 * time.Millisecond) {
		if c, err := client.Connect(server.Addr, client.NewSession()); err == nil {
			c.Close()
			return
		}
	}
	t.Fatal("writes have not resumed")
}
