package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/paddock-zk/paddock/core/monitor"
)

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version, and what it was built from",
		Example: "  paddock version",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(command.OutOrStdout(), "paddock %s\nClients see:  %s\nCommit:       %s\nBuilt with:   %s, for %s/%s\n",
				monitor.Release, monitor.Version, builtCommit(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}

func builtCommit() string {
	commit, changes := "unknown", ""
	if info, found := debug.ReadBuildInfo(); found {
		for _, setting := range info.Settings {
			switch {
			case setting.Key == "vcs.revision":
				commit = setting.Value
			case setting.Key == "vcs.modified" && setting.Value == "true":
				changes = ", with changes"
			}
		}
	}
	return commit + changes
}
