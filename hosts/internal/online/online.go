// Package online holds the commands that work through a server, Paddock or
// ZooKeeper: ls, get, set, export, watch, status, the shell and the rest.
package online

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/zpath"
	"github.com/paddock-zk/paddock/hosts/internal/client"
)

// The exit codes besides 0, which are the same as for the offline commands.
const (
	exitFailed = 1 // the command could not do its work
	exitFound  = 3 // the work is done, but for nodes that may not be read or members that do not serve
)

// A findingError ends a command with exitFound.
type findingError string

func (e findingError) Error() string { return string(e) }

// ExitCode returns the code with which a command's error should end the process.
func ExitCode(err error) int {
	if errors.As(err, new(findingError)) {
		return exitFound
	}
	return exitFailed
}

// Commands returns them all.
func Commands() []*cobra.Command {
	a := &app{}
	commands := append(a.commands(), a.shellCommand())
	for _, command := range commands {
		a.remote.register(command)
		for _, below := range command.Commands() {
			a.remote.register(below)
		}
	}
	return commands
}

// An app is what commands share. In the shell it lasts from one to the next.
type app struct {
	remote  remote
	inShell bool
	cwd     string // where the shell's relative paths start
}

// commands returns those that the shell has too.
func (a *app) commands() []*cobra.Command {
	return []*cobra.Command{
		a.lsCommand(), a.treeCommand(), a.getCommand(), a.setCommand(), a.createCommand(), a.rmCommand(), a.statCommand(),
		a.aclCommand(), a.watchCommand(), a.exportCommand(), a.importCommand(), a.statusCommand(), a.topCommand(), a.sessionsCommand(),
	}
}

// A run is one execution of a command. Results go to out, and all else to standard error.
type run struct {
	*app
	ctx     context.Context
	command *cobra.Command
	args    []string
	json    bool
	out     *bufio.Writer // keeps a failure to write until it is flushed
	// path and session are set for work that goes through onNode.
	path    string
	session *client.Session
}

// define gives a command its work, --json, and a check that it has from minArgs to maxArgs arguments.
func (a *app) define(command *cobra.Command, minArgs, maxArgs int, work func(*run) error) *cobra.Command {
	asJSON := command.Flags().Bool("json", false, "print JSON, an object a line")
	command.Args = func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) < minArgs:
			return fmt.Errorf("name a node, such as /app/config; see %s --help", command.CommandPath())
		case len(args) > maxArgs:
			return fmt.Errorf("%q is one argument too many; see %s --help", args[maxArgs], command.CommandPath())
		}
		return nil
	}
	command.ValidArgsFunction = a.completeFirstArgument
	command.RunE = func(_ *cobra.Command, args []string) error {
		if !a.inShell {
			defer a.remote.close()
		}
		r := &run{app: a, ctx: command.Context(), command: command, args: args, json: *asJSON, out: bufio.NewWriterSize(command.OutOrStdout(), 64<<10)}
		err := work(r)
		if failure := r.out.Flush(); failure != nil {
			err = errors.Wrap(failure, "cannot write the output")
		}
		if err != nil && monitor.Printable(err.Error()) != err.Error() {
			return errors.New(monitor.Printable(err.Error()))
		}
		return err
	}
	return command
}

// onNode connects, for work whose first argument, if any, is a path.
func onNode(work func(*run) error) func(*run) error {
	return func(r *run) (err error) {
		r.path, err = r.firstPath()
		if err != nil {
			return err
		}
		r.session, err = r.remote.connect(r.ctx)
		if err != nil {
			return errors.Wrap(err, r.path)
		}
		return work(r)
	}
}

func (r *run) firstPath() (string, error) {
	switch {
	case len(r.args) > 0:
		return r.resolve(r.args[0])
	case r.inShell:
		return r.cwd, nil
	}
	return zpath.Root, nil
}

// resolve checks a path. In the shell it may be relative, and hold "." and "..".
func (a *app) resolve(text string) (string, error) {
	path := text
	if a.inShell && text != "" {
		path = relativeTo(a.cwd, text)
	} else if len(text) > 1 {
		path = strings.TrimSuffix(text, "/")
	}
	if !zpath.Valid([]byte(path)) {
		return "", fmt.Errorf("%q is not a znode's path: write it in full, such as /app/config, with no control character or emoji", text)
	}
	return path, nil
}

// result prints value with --json, and otherwise the line, unless its format is empty.
func (r *run) result(value any, format string, args ...any) {
	if r.json {
		encoder := json.NewEncoder(r.out)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(value) // only the write can fail
	} else if format != "" {
		fmt.Fprintf(r.out, format+"\n", args...)
	}
}

// note says something that is no part of the results.
func (r *run) note(format string, args ...any) {
	_ = r.out.Flush() // the last flush reports it
	fmt.Fprintln(r.command.ErrOrStderr(), "paddock:", monitor.Printable(fmt.Sprintf(format, args...)))
}

func isTerminal(stream any) bool {
	file, isFile := stream.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// open reads a file, or standard input if the name is "-".
func (r *run) open(name string) (io.ReadCloser, error) {
	switch {
	case name != "-":
		file, err := os.Open(name)
		return file, errors.WithStack(err)
	case r.inShell:
		return nil, errors.New("the shell's standard input holds its commands: name a file")
	}
	return io.NopCloser(r.command.InOrStdin()), nil
}

func isWithin(path, top string) bool {
	return path == top || strings.HasPrefix(path, client.Join(top, ""))
}
