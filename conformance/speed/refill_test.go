//go:build bench && linux

package speed

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/launch"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/conformance/internal/proxy"
	"github.com/paddock-zk/paddock/core/wire"
)

// TestRefill times an emptied member behind a slow link, from its start until it serves, and counts all that it is sent.
func TestRefill(t *testing.T) {
	const nodes, nodeBytes = 300, 100_000
	configs := launch.EnsembleConfigs(t, 3, config.With("initLimit=10", "syncLimit=5"))
	network, _ := launch.BehindProxies(t, configs)
	members := launch.Paddock(t).StartEnsemble(t, configs)
	c := client.Open(t, members[0].Addr)
	for range nodes {
		c.Must(t, proto.Create("/n", make([]byte, nodeBytes), wire.ModePersistentSequential))
	}
	for _, link := range []proxy.Condition{
		{BytesPerSecond: 2e6}, {BytesPerSecond: 2e6, Delay: 50 * time.Millisecond}, {BytesPerSecond: 10e6, Delay: 50 * time.Millisecond},
	} {
		victim := launch.Find(t, members, "follower")
		members[victim].Kill()
		if err := os.RemoveAll(filepath.Join(configs[victim].DataDir, "version-2")); err != nil {
			t.Fatal(err)
		}
		for other := range members {
			network.Set(proxy.Route{From: other + 1, To: victim + 1}, link)
			network.Set(proxy.Route{From: victim + 1, To: other + 1}, link)
		}
		began, before := time.Now(), network.BytesTo(victim+1)
		members[victim] = members[victim].Respawn(t)
		members[victim].AwaitMode(t)
		fmt.Printf("%d MB/s, round trip %v: serves after %.1f s, %.2f MB sent\n",
			link.BytesPerSecond/1e6, 2*link.Delay, time.Since(began).Seconds(), float64(network.BytesTo(victim+1)-before)/1e6)
		network.Heal()
	}
}
