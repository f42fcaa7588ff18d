//go:build bench && linux

package speed

import (
	"slices"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/launch"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
)

// TestFailover times from SIGKILL of the leader to the next acknowledged write. The client keeps its
// session and tries the survivors every 2 ms, so that no client library's back-off is in the figure.
func TestFailover(t *testing.T) {
	compare(t, start(t, launch.Paddock(t), 3), warmZooKeeper(t, 3), failOver)
}

func failOver(t *testing.T, members side) []figure {
	write := proto.Request{Op: wire.OpSetData, Path: "/", Version: wire.AnyVersion}
	leader := launch.Find(t, members, "leader")
	survivors := slices.Delete(slices.Clone(members), leader, leader+1)
	before := client.Open(t, survivors[0].Addr)
	before.Must(t, write)
	before.Close()
	writeTo := func(member *launch.Server) bool {
		c, err := client.Connect(member.Addr, client.Resume(before.Session))
		if err != nil {
			return false
		}
		defer c.Close()
		replies, err := c.Do(write)
		return err == nil && replies[0].Code() == wire.OK
	}

	killed := time.Now()
	members[leader].Kill()
	for attempt := 0; !writeTo(survivors[attempt%2]); attempt++ {
		if time.Sleep(2 * time.Millisecond); time.Since(killed) > client.Patience {
			t.Fatal("writes have not resumed")
		}
	}
	took := time.Since(killed)

	members[leader] = members[leader].Respawn(t)
	members[leader].AwaitMode(t)
	load(t, members, "--reads=0.5", *seconds) // warms the member that is new
	return []figure{{"failover ms", ms(took)}}
}
