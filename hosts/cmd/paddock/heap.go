package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/paddock-zk/paddock/core"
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

// paceCollector sets the collector's target after each cycle, unless the user has set GOGC.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	const leastHeap = 4 << 20 // which the runtime scales by the percentage too
	debug.SetGCPercent(int(max(garbagePercent, 100*minGarbageBytes/max(live[0].Value.Uint64(), leastHeap))))
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{})
}

// prefaultForTree readies memory for the restore. A tree takes a little more than its plain snapshot does.
func prefaultForTree(settings *core.Settings) {
	files, _ := store.NewDir(disk.New(), settings.DataDir, settings.DataLogDir).List() // the restore reports any trouble
	var size int64
	for _, file := range files.Snapshots[max(len(files.Snapshots)-2, 0):] { // the newest may be unfinished
		size = max(size, file.Size)
	}
	machine.PrefaultHeap(size)
}
