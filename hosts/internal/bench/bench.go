// Package bench is a pipelining load generator for any ZooKeeper server.
//
// The load is a closed loop: each connection keeps a fixed number of requests
// in flight. A run touches only a parent node of its own, which it removes.
package bench

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/paddock-zk/paddock/hosts/internal/client"
)

// Options describes a run. Start from DefaultOptions.
type Options struct {
	Server      string // host:port, or several with commas, over which the connections are spread
	Workload    string // "getset", "churn" or "multi"
	Connections int
	Depth       int     // requests in flight on each connection
	Reads       float64 // the share that are getData; the rest are setData
	ValueSize   int     // in bytes
	Nodes       int     // each request picks one at random
	Duration    time.Duration
	Warmup      time.Duration // load before Duration, not measured
	Timeout     time.Duration // how long the server may stay silent
	TLS         *tls.Config   // nil for none
}

// DefaultOptions returns a read-mostly load on a local server.
func DefaultOptions() Options {
	return Options{
		Server: "127.0.0.1:2181", Workload: "getset", Connections: 16, Depth: 64, Reads: 0.9, ValueSize: 100, Nodes: 10_000,
		Duration: 10 * time.Second, Warmup: 2 * time.Second, Timeout: 10 * time.Second,
	}
}

func (o Options) validate() error {
	const day = 24 * time.Hour
	var badServer, badWorkload error
	if _, chroot, err := client.ParseServers(o.Server); err != nil || chroot != "" {
		badServer = fmt.Errorf("--server %q must be a host:port, such as 127.0.0.1:2181, or several with commas", o.Server)
	}
	if workloads[o.Workload] == nil {
		badWorkload = fmt.Errorf("--workload %q must be getset, churn or multi", o.Workload)
	}
	return errors.Join(
		badServer, badWorkload,
		within("--connections", o.Connections, 1, 10_000),
		within("--depth", o.Depth, 1, 10_000),
		within("--reads", o.Reads, 0, 1),
		within("--value-size", o.ValueSize, 0, 64<<20),
		within("--nodes", o.Nodes, 1, 1_000_000_000),
		within("--duration", o.Duration, time.Millisecond, 30*day),
		within("--warmup", o.Warmup, 0, day),
		within("--timeout", o.Timeout, time.Millisecond, time.Hour),
	)
}

func within[T int | float64 | time.Duration](flag string, value, lowest, highest T) error {
	if value >= lowest && value <= highest {
		return nil
	}
	return fmt.Errorf("%s must be from %v to %v, not %v", flag, lowest, highest, value)
}

// Run creates the nodes, applies the load and removes the nodes. Any reply
// that is not a success fails the run. If ctx ends, Run still cleans up.
func Run(ctx context.Context, o Options) (Result, error) {
	if err := o.validate(); err != nil {
		return Result{}, err
	}
	sessions, err := dialAll(ctx, o)
	defer func() { closeAll(sessions) }()
	if err != nil {
		return Result{}, err
	}

	var result Result
	nodes := newNodeSet(o)
	err = nodes.create(ctx, sessions)
	if err == nil {
		result, err = measure(ctx, o, sessions, func(i int) workload { return workloads[o.Workload](nodes, o, i) })
	}
	// The other sessions would sit idle, and could expire, while the first cleans up.
	closeAll(sessions[1:])
	if o.Workload == "churn" {
		sessions[0].close() // with any node that it has left; remove opens another
	}
	sessions = sessions[:1]
	return result, errors.Join(err, nodes.remove(context.WithoutCancel(ctx), sessions[0]))
}

func measure(ctx context.Context, o Options, sessions []*session, workloadFor func(i int) workload) (Result, error) {
	meters := make([]meter, len(sessions))
	for i := range meters {
		meters[i].latencies = newHistogram()
	}
	from := clock() + o.Warmup
	err := inParallel(ctx, len(sessions), func(ctx context.Context, i int) error {
		meters[i].from, meters[i].until = from, from+o.Duration
		return sessions[i].run(ctx, workloadFor(i), o.Depth, &meters[i])
	})
	if err != nil {
		return Result{}, err
	}
	result, err := summarise(o, meters)
	result.StartedAt = programStart.Add(from)
	return result, err
}

// dialAll leaves nil in place of each session that it could not open.
func dialAll(ctx context.Context, o Options) ([]*session, error) {
	sessions := make([]*session, o.Connections)
	servers, _, _ := client.ParseServers(o.Server) // validated
	dialers := min(o.Connections, 32)              // below ZooKeeper's listen backlog of 50
	return sessions, inParallel(ctx, dialers, func(ctx context.Context, first int) (err error) {
		for i := first; i < len(sessions) && err == nil; i += dialers {
			sessions[i], err = dial(ctx, o, servers[i%len(servers)])
		}
		return err
	})
}

func closeAll(sessions []*session) {
	var closers sync.WaitGroup
	for _, s := range sessions {
		if s != nil {
			closers.Go(s.close)
		}
	}
	closers.Wait()
}

// inParallel runs n tasks. The first error ends their context, and is the one returned.
func inParallel(ctx context.Context, n int, task func(ctx context.Context, i int) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var tasks sync.WaitGroup
	for i := range n {
		tasks.Go(func() {
			if err := task(ctx, i); err != nil {
				cancel(err)
			}
		})
	}
	tasks.Wait()
	return context.Cause(ctx)
}
