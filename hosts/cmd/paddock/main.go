// Command paddock is a server that can stand in for Apache ZooKeeper, and the tools that go with it.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/hosts/internal/offline"
)

func main() { os.Exit(run()) }

func run() (exitCode int) {
	root := &cobra.Command{
		Use:           "paddock",
		Short:         "A ZooKeeper server that runs on ZooKeeper's own config and files",
		Version:       monitor.Release,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, command.CommandPath())
	})
	root.AddCommand(newServeCommand(), newBenchCommand())
	root.AddCommand(offline.Commands()...)
	if err := root.Execute(); err != nil {
		if err.Error() != "" { // else the command's output has said it
			fmt.Fprintln(os.Stderr, "paddock:", err)
		}
		return offline.ExitCode(err)
	}
	return 0
}
