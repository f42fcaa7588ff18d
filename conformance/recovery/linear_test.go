package recovery

import (
	"fmt"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/direct"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/fsbackend/mem"
)

// Each job gets a size, and returns the units of input that it made of it. Cost is linear if that of a unit stays level.
var jobs = map[string]struct {
	run   func(t testing.TB, size int) (units int)
	sizes []int
}{
	"children":     {manyChildren, []int{1_000, 10_000, 100_000, 1_000_000}},
	"deep chain":   {deepChain, []int{200, 1_000, 4_000}},
	"deep request": {deepRequest, []int{4_000, 40_000, 400_000}},
}

func BenchmarkCostOfAUnit(b *testing.B) {
	for name, job := range jobs {
		for _, size := range job.sizes {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				units := 0
				for b.Loop() {
					units += job.run(b, size)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(units), "ns/unit")
			})
		}
	}
}

// Not parallel: it measures the whole process. Work that allocates nothing is left to the benchmark.
func TestAllocationIsLinear(t *testing.T) {
	for name, job := range jobs {
		costOfAUnit := func(size int) float64 {
			before := allocated()
			units := job.run(t, size)
			return float64(allocated()-before) / float64(units)
		}
		if small, large := costOfAUnit(job.sizes[0]), costOfAUnit(job.sizes[1]); large > 2*small {
			t.Errorf("%s: a unit took %.0f bytes, and in a larger job %.0f", name, small, large)
		}
	}
}

// watchedAndMetered gives a connection for which every write must look for a recursive watch and a quota.
func watchedAndMetered(t testing.TB, fs *mem.Fs) *direct.Conn {
	t.Helper()
	settings := defaultSettings()
	settings.EnforceQuota, settings.SnapSizeLimitKB = true, 16<<10
	settings.PurgeAfterSnapshot = true
	host, err := direct.Open(fs, settings, [32]byte{}, nil)
	must(t, err)
	conn := join(t, host)
	do(t, conn,
		proto.Create("/a", nil, wire.ModePersistent),
		proto.Create("/zookeeper/quota/a", nil, wire.ModePersistent),
		proto.Create("/zookeeper/quota/a/zookeeper_limits", []byte("count=-1,bytes=-1"), wire.ModePersistent),
		proto.Create("/zookeeper/quota/a/zookeeper_stats", []byte("count=0,bytes=0"), wire.ModePersistent),
		proto.Request{Op: wire.OpAddWatch, Path: "/b", Kind: wire.AddWatchRecursive})
	return conn
}

// liveThrough creates nodes, counts and lists them, restores them, and deletes them, the last first.
func liveThrough(t testing.TB, count int, path func(int) string) {
	t.Helper()
	const pipelined = 100
	fs := mem.New()
	conn := watchedAndMetered(t, fs)
	each := func(request func(int) proto.Request) {
		for start := 0; start < count; start += pipelined {
			var batch []proto.Request
			for i := start; i < min(start+pipelined, count); i++ {
				batch = append(batch, request(i))
			}
			do(t, conn, batch...)
		}
	}
	each(func(i int) proto.Request { return proto.Create(path(i), nil, wire.ModePersistent) })
	replies := do(t, conn, proto.Request{Op: wire.OpGetAllChildrenNumber, Path: "/a"}, proto.Request{Op: wire.OpGetChildren, Path: "/a"})
	restarted, err := direct.Open(fs.Clone(), defaultSettings(), [32]byte{}, nil)
	must(t, err)
	if restored := restarted.Engine.Report(0, restarted.Now).NodeCount; int(replies[0].Number) != count || restored < count {
		t.Fatalf("made %d nodes, counted %d and restored %d", count, replies[0].Number, restored)
	}
	each(func(i int) proto.Request { return proto.Request{Op: wire.OpDelete, Path: path(count - 1 - i)} })
}

func manyChildren(t testing.TB, count int) (nodes int) {
	liveThrough(t, count, func(i int) string { return fmt.Sprint("/a/", i) })
	return count
}

func deepChain(t testing.TB, depth int) (segments int) {
	liveThrough(t, depth, func(i int) string { return strings.Repeat("/a", i+2) })
	return depth * (depth + 3) / 2
}

// deepRequest names a path far deeper than any tree could be.
func deepRequest(t testing.TB, depth int) (segments int) {
	conn, path := watchedAndMetered(t, mem.New()), strings.Repeat("/a", depth)
	requests := []proto.Request{
		{Op: wire.OpAddWatch, Path: path, Kind: wire.AddWatchRecursive},
		{Op: wire.OpExists, Path: path, Watch: true},
		{Op: wire.OpSetData, Path: path},
		{Op: wire.OpDelete, Path: path},
		proto.Create(path, nil, wire.ModePersistent),
	}
	replies, err := conn.Do(requests...)
	must(t, err)
	if last(replies).Err != wire.NoNode {
		t.Fatalf("got %v", last(replies).Err)
	}
	return len(requests) * depth
}
