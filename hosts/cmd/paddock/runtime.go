package main

import (
	"cmp"
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"sync/atomic"
	"time"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/fsbackend/disk"
	"github.com/paddock-zk/paddock/hosts/internal/machine"
)

// By default Go lets garbage grow as large as the live heap. The tree holds no pointers, so a
// collection costs little however large it is, and a small share of garbage will do.
const (
	garbagePercent  = 10
	minGarbageBytes = 32 << 20
)

// prefaultedBytes is how large the heap may grow with no collection, until the restore is over.
// Go would otherwise give back the pages that have just been faulted in.
var prefaultedBytes atomic.Int64

// tuneRuntime changes the whole process, so it is for the commands that serve, and not for a library.
func tuneRuntime() {
	tuneGarbageCollector()
	runTwoThreads()
	machine.RelaxTimers()
}

// tuneGarbageCollector sets the collector's target after each cycle, unless the user has set GOGC.
func tuneGarbageCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	const leastHeap = 4 << 20 // which the runtime scales by the percentage too
	liveBytes := max(int64(live[0].Value.Uint64()), leastHeap)
	garbageBytes := minGarbageBytes + max(prefaultedBytes.Load()-liveBytes, 0)
	debug.SetGCPercent(int(max(garbagePercent, 100*garbageBytes/liveBytes)))
	runtime.AddCleanup(new(*byte), func(struct{}) { tuneGarbageCollector() }, struct{}{})
}

// releaseMemory returns free memory to the system after the restore, and whenever the data has shrunk by much.
// Deletes make little garbage, so Go would not collect for two minutes, and would then return the pages slowly.
func releaseMemory(ctx context.Context, report func(monitor.Parts) *monitor.Report) {
	const (
		nodeBytes, watchBytes = 80, 150 // roughly, beside paths and data
		minDropBytes          = 8 << 20
	)
	debug.FreeOSMemory()
	var peak int64
	for ticks := time.Tick(time.Second); ; {
		if r := report(0); r != nil {
			size := r.DataBytes + int64(r.NodeCount)*nodeBytes + int64(r.WatchCount)*watchBytes
			peak = max(peak, size)
			if peak-size >= max(minDropBytes, peak/8) {
				debug.FreeOSMemory()
				peak = size
			}
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

// runTwoThreads is for a machine with one core. There Go would make a request wait out
// the 10 ms turn of a snapshot or a purge, whereas the kernel switches to it at once.
func runTwoThreads() {
	if os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) == 1 {
		runtime.GOMAXPROCS(2)
	}
}

// prefaultForTree prepares memory for the snapshot that restore will load. Call done after the restore.
func prefaultForTree(settings *core.Settings) (done func()) {
	prefaultedBytes.Store(expectedTreeBytes(settings))
	stop := machine.PrefaultHeap(prefaultedBytes.Load())
	return func() {
		stop()
		prefaultedBytes.Store(0)
	}
}

// expectedTreeBytes is a little more than a plain snapshot takes. It is capped, since the file is not yet checked.
func expectedTreeBytes(settings *core.Settings) int64 {
	const mostBytes = 4 << 30
	limit := min(cmp.Or(settings.MemoryLimitBytes, machine.MemoryLimit(), mostBytes)/2, mostBytes)
	dir := store.NewDir(disk.New(), settings.DataDir, settings.DataLogDir)
	files, _ := dir.List() // the restore reports any trouble
	for _, file := range slices.Backward(files.Snapshots) {
		if !dir.IsUnfinished(file) {
			return min(file.Size+file.Size/32, limit)
		}
	}
	return 0
}
