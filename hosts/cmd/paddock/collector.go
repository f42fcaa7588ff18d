package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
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
