package monitor

import (
	"math"
	"slices"
	"strings"
	"time"
)

// recentTimes is how many of the latest values the quantiles describe.
const recentTimes = 1024

// A Timer gathers durations. Adding one allocates nothing.
type Timer struct {
	micros Summary
	recent [recentTimes]float32 // in milliseconds
}

// Add takes in one more duration.
func (t *Timer) Add(d time.Duration) {
	micros := d.Microseconds()
	t.recent[uint64(t.micros.Count)%recentTimes] = float32(micros) * 1e-3
	t.micros.Add(micros)
}

// AddInstants is n calls of Add with no time.
func (t *Timer) AddInstants(n int64) {
	for i := range min(n, recentTimes) {
		t.recent[uint64(t.micros.Count+i)%recentTimes] = 0
	}
	t.micros.Merge(Summary{Count: n})
}

// A Timing sums up a Timer, under ZooKeeper's name for it.
type Timing struct {
	Name   string
	Micros Summary
	// Quantiles is empty if there are no values.
	Quantiles []Quantile
}

// A Quantile is the duration that a fraction of the recent values do not exceed.
type Quantile struct{ Fraction, Ms float64 }

// Timing sums up the durations so far.
func (t *Timer) Timing(name string) Timing {
	timing := Timing{Name: name, Micros: t.micros}
	sorted := slices.Sorted(slices.Values(t.recent[:min(t.micros.Count, recentTimes)]))
	if len(sorted) == 0 {
		return timing
	}
	for _, fraction := range []float64{0.5, 0.9, 0.95, 0.99, 0.999} {
		ms := float64(sorted[int(math.Ceil(fraction*float64(len(sorted))))-1])
		timing.Quantiles = append(timing.Quantiles, Quantile{fraction, math.Round(ms*1e3) / 1e3})
	}
	return timing
}

// mntrQuantiles are those that ZooKeeper's mntr has, and only for the latencies.
var mntrQuantiles = map[float64]string{0.5: "p50_", 0.95: "p95_", 0.99: "p99_", 0.999: "p999_"}

// metrics gives all but the mean in whole milliseconds, as ZooKeeper does.
func (t *Timing) metrics() []Metric {
	metrics := t.Micros.metrics(t.Name, 1e3)
	for _, q := range t.Quantiles {
		if prefix := mntrQuantiles[q.Fraction]; prefix != "" && strings.HasSuffix(t.Name, "latency") {
			metrics = append(metrics, Metric{prefix + t.Name, int64(q.Ms)})
		}
	}
	return metrics
}

// The names of the timings.
const (
	ReadLatency        = "readlatency"
	UpdateLatency      = "updatelatency"
	SnapshotTime       = "snapshottime"
	SyncTime           = "fsynctime"
	LoadTime           = "dbinittime"
	PropagationLatency = "propagation_latency"
	QuorumAckLatency   = "quorum_ack_latency"
)
