package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/paddock-zk/paddock/hosts/internal/bench"
	"github.com/paddock-zk/paddock/hosts/internal/online"
)

func newBenchCommand() *cobra.Command {
	options, asJSON := bench.DefaultOptions(), false
	var tlsFlags online.TLSFlags
	command := &cobra.Command{
		Use:   "bench",
		Short: "Measure the throughput and latency of any ZooKeeper server",
		Long: `Measure the throughput and latency of any ZooKeeper server.

Each connection keeps --depth requests in flight: by default getData and setData on random
children of a new node, /paddock-bench-<random>. The nodes are removed at the
end, and after Ctrl-C; a second Ctrl-C quits at once and leaves them.`,
		Example: "  paddock bench --server 127.0.0.1:2181 --reads 0 --duration 30s",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			command.SilenceUsage = true
			options.TLS, err = tlsFlags.Config()
			if err != nil {
				return err
			}
			ctx, restoreSignals := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
			defer restoreSignals()
			context.AfterFunc(ctx, restoreSignals)

			result, err := bench.Run(ctx, options)
			if err != nil {
				return err
			}
			if asJSON {
				return json.NewEncoder(command.OutOrStdout()).Encode(result)
			}
			_, err = fmt.Fprintln(command.OutOrStdout(), result)
			return err
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Server, "server", options.Server, "the server's `host:port`, or several with commas")
	flags.StringVar(&options.Workload, "workload", options.Workload, "getset, churn (create and delete) or multi (50 setData in each)")
	flags.IntVar(&options.Connections, "connections", options.Connections, "connections, each with its own session")
	flags.IntVar(&options.Depth, "depth", options.Depth, "requests in flight on each connection")
	flags.Float64Var(&options.Reads, "reads", options.Reads, "the `share` of requests that are reads, from 0 to 1")
	flags.IntVar(&options.ValueSize, "value-size", options.ValueSize, "the `bytes` in each node")
	flags.IntVar(&options.Nodes, "nodes", options.Nodes, "nodes to spread the requests over")
	flags.DurationVar(&options.Duration, "duration", options.Duration, "how long to measure")
	flags.DurationVar(&options.Warmup, "warmup", options.Warmup, "how long to apply the load before measuring")
	flags.DurationVar(&options.Timeout, "timeout", options.Timeout, "how long the server may stay silent")
	tlsFlags.Register(flags)
	flags.BoolVar(&asJSON, "json", false, "print the result as JSON")
	return command
}
