//go:build bench && linux

package speed

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/launch"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
)

// TestMemoryAfterDeletes creates nodes, gives them each size in turn, and deletes them in random order.
func TestMemoryAfterDeletes(t *testing.T) {
	const mostMiB = 160
	var growing []int
	for size := 64; size < 4000; size += 64 {
		growing = append(growing, size)
	}
	for name, load := range map[string]struct {
		nodes, kept int
		sizes       []int
	}{
		"growingValues": {3000, 0, append(growing, 4000)},
		"millionNodes":  {1_000_000, 1000, []int{100}},
	} {
		t.Run(name, func(t *testing.T) {
			server := launch.Paddock(t, "-D", "paddock.purgeAfterSnapshot=true").Start(t, config)
			c, value := client.Open(t, server.Addr), make([]byte, slices.Max(load.sizes))
			path := func(i int) string { return fmt.Sprint("/n", i) }
			pipeline(t, c, load.nodes, wire.OK, func(i int) proto.Request {
				return proto.Create(path(i), value[:load.sizes[0]], wire.ModePersistent)
			})
			for _, size := range load.sizes[1:] {
				pipeline(t, c, load.nodes, wire.OK, func(i int) proto.Request {
					return proto.Request{Op: wire.OpSetData, Path: path(i), Data: value[:size], Version: wire.AnyVersion}
				})
			}
			full, order := residentMiB(server), rand.New(rand.NewPCG(1, 2)).Perm(load.nodes)
			pipeline(t, c, load.nodes-load.kept, wire.OK, func(i int) proto.Request {
				return proto.Request{Op: wire.OpDelete, Path: path(order[i]), Version: wire.AnyVersion}
			})
			time.Sleep(5 * time.Second)
			after := residentMiB(server)
			fmt.Printf("%s\n  resident MiB: %.0f before the deletes, %.0f after\n", t.Name(), full, after)
			if after > mostMiB {
				t.Errorf("that is over %d MiB", mostMiB)
			}
		})
	}
}
