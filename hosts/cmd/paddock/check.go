package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paddock-zk/paddock/fsbackend/disk"
	"github.com/paddock-zk/paddock/hosts/internal/config"
	"github.com/paddock-zk/paddock/hosts/internal/preflight"
	"github.com/paddock-zk/paddock/hosts/internal/show"
)

func newCheckCommand() *cobra.Command {
	var (
		options config.Options
		asJSON  bool
	)
	command := &cobra.Command{
		Use:   "check zoo.cfg",
		Short: "Say whether a server would start, and how it would differ from ZooKeeper",
		Long: `List every reason why paddock serve would refuse these arguments, or members
would not link, and then each way in which it would differ from ZooKeeper.
It changes nothing, and ZooKeeper may be running. Run it as the server's user.

Exits with 0 if it finds no such reason, and otherwise with 1.`,
		Example: "  paddock check /etc/zookeeper/zoo.cfg\n  paddock check /etc/zookeeper/zoo.cfg $JVMFLAGS",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) (err error) {
			options.File = args[0]
			report := preflight.Check(command.Context(), disk.New(), options)
			if command.Flags().Changed(jvmFlag) {
				report.Differences = append(report.Differences, "The JVM's own flags, such as -Xmx, are ignored. docs/limits.md says what bounds the memory.")
			}
			if asJSON {
				err = json.NewEncoder(command.OutOrStdout()).Encode(report)
			} else {
				_, err = io.WriteString(command.OutOrStdout(), checkText(report))
			}
			if err == nil && len(report.Problems) > 0 {
				return errors.New("") // the output has said it
			}
			return err
		},
	}
	registerConfigFlags(command.Flags(), &options)
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func checkText(report *preflight.Report) string {
	var text strings.Builder
	list := func(title string, lines []string) {
		if len(lines) > 0 {
			fmt.Fprintf(&text, "%s:\n  - %s\n\n", title, strings.Join(lines, "\n  - "))
		}
	}
	list("Problems", report.Problems)
	list("Warnings", report.Warnings)
	list("Differences from ZooKeeper", report.Differences)
	if len(report.Problems) > 0 {
		return text.String() + "NOT READY. Correct " + show.Count(len(report.Problems), "problem") + " before you stop ZooKeeper.\n"
	}
	return text.String() + "READY. paddock serve starts with these arguments, once the ports and the directory are free.\n"
}
