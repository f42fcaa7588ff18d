// Package offline holds the commands that work on a data directory rather than
// through a server: verify, log, dump, diff, du, restore and repair.
// They parse arguments and print. Package inspect finds the answers.
package offline

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/store"
)

// The exit codes besides 0.
const (
	exitFailed  = 1 // the command could not do its work
	exitRefused = 2 // a server would refuse the directory, or the moment cannot be rebuilt
	exitFound   = 3 // the work is done, and found a flaw or a difference
)

// Commands returns them all.
func Commands() []*cobra.Command {
	return []*cobra.Command{
		newVerifyCommand(), newLogCommand(), newDumpCommand(), newDiffCommand(),
		newDuCommand(), newRestoreCommand(), newRepairCommand(),
	}
}

// An exitError ends a command with a code. Its text is empty if the output has already explained it.
type exitError struct {
	code int
	text string
}

func (e *exitError) Error() string { return e.text }

// ExitCode returns the code with which a command's error should end the process.
func ExitCode(err error) int {
	if exit := (*exitError)(nil); errors.As(err, &exit) {
		return exit.code
	}
	return exitFailed
}

// runner adapts a command's work to cobra. It flushes the output, and gives an error its exit code.
func runner(work func(out *output, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		out := newOutput(command.OutOrStdout(), command.ErrOrStderr())
		err := work(out, args)
		if failure := out.close(); failure != nil {
			err = failure
		}
		if err == nil {
			return nil
		}
		return newExitError(err)
	}
}

// A linesError is written on several lines. In any other error a line end is the user's text.
type linesError struct{ error }

func (e linesError) Unwrap() error { return e.error }

func newExitError(err error) *exitError {
	exit := &exitError{code: ExitCode(err)}
	if store.IsDamage(err) || errors.As(err, new(*store.MomentError)) {
		exit.code = exitRefused
	}
	lines := []string{err.Error()}
	if errors.As(err, new(linesError)) {
		lines = strings.Split(err.Error(), "\n")
	}
	for i, line := range lines {
		lines[i] = monitor.Printable(line)
	}
	exit.text = strings.Join(lines, "\n")
	return exit
}

// directories accepts from one to most of them as arguments.
func directories(most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		switch {
		case len(args) == 0:
			return fmt.Errorf("name a dataDir, its version-2 folder, or a zoo.cfg; see %s --help", command.CommandPath())
		case len(args) > most:
			return fmt.Errorf("%q is one argument too many; see %s --help", args[most], command.CommandPath())
		}
		return nil
	}
}

const dirHelp = `
DIR is a dataDir, its version-2 folder, or a zoo.cfg.`

const readOnlyHelp = dirHelp + `
It is only read, and a server may be running on it.`

const momentHelp = `

A MOMENT is a zxid (0x1c3 or 451), a time with its zone (2026-03-01T14:30:00Z or
"2026-03-01 15:30+01:00"), or an age ("15m ago").`
