package bench

import (
	"fmt"
	"time"

	"github.com/pkg/errors"
)

// Result is what a run measured, beside the load that it applied.
type Result struct {
	Server      string  `json:"server"`
	Workload    string  `json:"workload"`
	Connections int     `json:"connections"`
	Depth       int     `json:"depth"`
	Reads       float64 `json:"reads"`
	ValueSize   int     `json:"valueSize"`
	Nodes       int     `json:"nodes"`

	StartedAt    time.Time `json:"startedAt"`
	Seconds      float64   `json:"seconds"`
	Ops          uint64    `json:"ops"`
	OpsPerSecond float64   `json:"opsPerSecond"`
	// A latency runs from when a request is issued to when its reply is read.
	P50Ms  float64 `json:"p50Ms"`
	P99Ms  float64 `json:"p99Ms"`
	P999Ms float64 `json:"p999Ms"`
	MaxMs  float64 `json:"maxMs"`
}

// String returns three lines for a terminal.
func (r Result) String() string {
	mix := fmt.Sprintf("%.4g%% reads", 100*r.Reads)
	if r.Workload == "churn" || r.Workload == "multi" {
		mix = r.Workload
	}
	return fmt.Sprintf("load        %d connections, %d in flight on each, %s, %d nodes of %d bytes\n"+
		"throughput  %.0f ops/s (%d in %g s)\n"+
		"latency     p50 %.3f ms, p99 %.3f ms, p99.9 %.3f ms, max %.3f ms",
		r.Connections, r.Depth, mix, r.Nodes, r.ValueSize,
		r.OpsPerSecond, r.Ops, r.Seconds, r.P50Ms, r.P99Ms, r.P999Ms, r.MaxMs)
}

// A meter measures one session, during a window of the clock.
type meter struct {
	from, until time.Duration
	completed   uint64
	latencies   histogram
}

// record takes the latency of a reply that comes after the window too, or a stall at its end would go unseen.
func (m *meter) record(issuedAt, now time.Duration) {
	if now < m.from {
		return
	}
	m.latencies.add(now - issuedAt)
	if now < m.until {
		m.completed++
	}
}

func summarise(o Options, meters []meter) (Result, error) {
	all := meter{latencies: newHistogram()}
	for i := range meters {
		all.completed += meters[i].completed
		all.latencies.merge(&meters[i].latencies)
	}
	if all.completed == 0 {
		return Result{}, errors.Errorf("no request completed in %v: raise --duration", o.Duration)
	}
	ms := func(p float64) float64 { return float64(all.latencies.percentile(p)) / float64(time.Millisecond) }
	return Result{
		Server: o.Server, Workload: o.Workload, Connections: o.Connections, Depth: o.Depth, Reads: o.Reads, ValueSize: o.ValueSize, Nodes: o.Nodes,
		Seconds: o.Duration.Seconds(), Ops: all.completed, OpsPerSecond: float64(all.completed) / o.Duration.Seconds(),
		P50Ms: ms(50), P99Ms: ms(99), P999Ms: ms(99.9), MaxMs: ms(100),
	}, nil
}
