// Java accepts certificates with negative serial numbers, and copies of its cacerts hold one.
//go:debug x509negativeserial=1

// Command paddock is a server that can stand in for Apache ZooKeeper, and the tools that go with it.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/hosts/internal/offline"
	"github.com/paddock-zk/paddock/hosts/internal/online"
)

func main() { os.Exit(run()) }

func run() (exitCode int) {
	root := &cobra.Command{
		Use:   "paddock",
		Short: "A ZooKeeper server that runs on ZooKeeper's own config and files",
		Example: `  paddock serve
  paddock create /app value
  paddock get /app`,
		Version:       monitor.Release,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, command.CommandPath())
	})
	addGroup(root, "Run a server:", newServeCommand(), newCheckCommand(), newContainerCommand(), newHealthCommand())
	addGroup(root, "Use a server, Paddock or ZooKeeper:", append(online.Commands(), newBenchCommand())...)
	addGroup(root, "Work on a data directory:", append(offline.Commands(), newExploreCommand())...)
	root.AddCommand(newVersionCommand())
	root.SetArgs(hideJVMFlags(os.Args[1:]))
	if command, err := root.ExecuteC(); err != nil {
		if command.CalledAs() == "" { // there is no such command
			err = fmt.Errorf("%w\nRun paddock --help for the commands", err)
		}
		if err.Error() != "" { // else the command's output has said it
			fmt.Fprintln(os.Stderr, "paddock:", err)
		}
		return max(offline.ExitCode(err), online.ExitCode(err))
	}
	return 0
}

// addGroup lists commands together in the help.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
	}
	root.AddCommand(commands...)
}
