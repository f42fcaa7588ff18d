//go:build bench && linux

package speed

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/launch"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
)

// fill has a program write that many nodes of 100 bytes, a thousand to a parent, and returns its directory.
func fill(t *testing.T, program launch.Program, nodes int) string {
	server := program.Start(t, config)
	c, value := client.Open(t, server.Addr), make([]byte, 100)
	pipeline(t, c, nodes, wire.OK, func(i int) proto.Request {
		path := fmt.Sprint("/dir-", i/1000)
		if i%1000 > 0 {
			path += fmt.Sprint("/node-", i%1000)
		}
		return proto.Create(path, value, wire.ModePersistent)
	})
	hangUp(t, c)
	server.Stop(t)
	return server.Config.DataDir
}

// restart times a start on a copy of a directory, up to the first session.
func restart(t *testing.T, program launch.Program, dir string) []figure {
	copied := config
	copied.DataDir = t.TempDir()
	if err := os.CopyFS(copied.DataDir, os.DirFS(dir)); err != nil {
		t.Fatal(err)
	}
	syscall.Sync()
	var server *launch.Server
	startMs := timed(func() {
		server = program.Spawn(t, copied)
		server.AwaitMode(t)
		client.Open(t, server.Addr)
	})
	defer os.RemoveAll(copied.DataDir) //nolint:errcheck // only to save room
	defer server.Kill()
	return []figure{{"ms to a session", startMs}, {"resident MiB", residentMiB(server)}}
}

func TestStartOnMillionNodes(t *testing.T) {
	zooKeeper := launch.ZooKeeper39AtFullSpeed(t)
	dir := fill(t, zooKeeper, 1_000_000)
	compare(t, launch.Paddock(t), zooKeeper, func(t *testing.T, program launch.Program) []figure { return restart(t, program, dir) })
}

// TestTenMillionNodes uses directories that Paddock wrote, purged so that they hold little else.
func TestTenMillionNodes(t *testing.T) {
	for _, nodes := range []int{1_000_000, 10_000_000} {
		t.Run(fmt.Sprint(nodes), func(t *testing.T) {
			dir := fill(t, launch.Paddock(t, "-D", "paddock.purgeAfterSnapshot=true", "-D", fmt.Sprint("snapCount=", nodes/4)), nodes)
			compare(t, launch.Paddock(t), launch.ZooKeeper39AtFullSpeed(t),
				func(t *testing.T, program launch.Program) []figure { return restart(t, program, dir) })
		})
	}
}

// TestWritesDuringSnapshot times one client's writes, one at a time, over a stretch in which
// several snapshots of a million nodes fall due, and over one in which none does.
func TestWritesDuringSnapshot(t *testing.T) {
	dir := fill(t, launch.Paddock(t, "-D", "paddock.purgeAfterSnapshot=true"), 1_000_000)
	for name, snapCount := range map[string]string{"snapshots": "snapCount=6000", "none": "snapCount=100000000"} {
		t.Run(name, func(t *testing.T) {
			var servers side
			for _, program := range []launch.Program{launch.Paddock(t), launch.ZooKeeper39AtFullSpeed(t)} {
				copied := config.With(snapCount)
				copied.DataDir = t.TempDir()
				if err := os.CopyFS(copied.DataDir, os.DirFS(dir)); err != nil {
					t.Fatal(err)
				}
				servers = append(servers, program.Start(t, copied))
			}
			compare(t, servers[0].Addr, servers[1].Addr, func(t *testing.T, addr string) []figure {
				awaitQuiet(servers)
				return timeWrites(t, addr)
			})
		})
	}
}

// awaitQuiet keeps the end of one server's snapshot out of the other's turn.
func awaitQuiet(servers side) {
	for busy := true; busy; {
		before := servers.cpu()
		syscall.Sync()
		time.Sleep(2 * time.Second)
		busy = servers.cpu()-before > 50*time.Millisecond
	}
}

func timeWrites(t *testing.T, addr string) []figure {
	c := client.Open(t, addr)
	latencies := make([]float64, 12_000)
	for i := range latencies {
		latencies[i] = timed(func() { c.Must(t, proto.Request{Op: wire.OpSetData, Path: "/dir-0", Version: wire.AnyVersion}) })
	}
	slices.Sort(latencies)
	return []figure{{"p50 ms", median(latencies)}, {"p99.9 ms", latencies[len(latencies)*999/1000]}, {"max ms", slices.Max(latencies)}}
}
