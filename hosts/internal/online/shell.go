package online

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/core/zpath"
	"github.com/paddock-zk/paddock/hosts/internal/show"
)

func (a *app) shellCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "shell",
		Short: "Run these commands in one session, with history and completion",
		Long: `Run the client's commands in one session, with cd and relative paths.

Tab completes commands and paths, and the arrows recall earlier lines. Quote as
in sh. Ctrl-C drops the line or stops the command, and Ctrl-D leaves.

From a pipe or a file, it runs each line and stops at the first that fails.`,
		Example: `  paddock shell --server zk1:2181
  paddock shell < setup.txt`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error {
			a.inShell, a.cwd = true, zpath.Root
			return (&shell{app: a, outer: command}).start()
		},
	}
}

type shell struct {
	*app
	outer     *cobra.Command
	sessionID int64
	done      bool
}

func (s *shell) start() error {
	session, err := s.remote.connect(s.outer.Context())
	if err != nil {
		return err
	}
	s.sessionID = session.ID()
	defer s.remote.close()

	var keeper sync.WaitGroup
	defer keeper.Wait()
	ctx, stop := context.WithCancel(s.outer.Context())
	defer stop()
	keeper.Go(func() { s.keepSession(ctx) })

	if !isTerminal(os.Stdin) || !isTerminal(os.Stdout) {
		return s.runScript(s.outer.InOrStdin())
	}
	fmt.Printf("Connected to %s in session %s. Type help for the commands.\n", session.Server(), show.Session(s.sessionID))
	return s.interact()
}

// keepSession reconnects while the user is idle, so that ephemeral nodes outlive a server's restart.
func (s *shell) keepSession(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(retryPause):
			_, _ = s.remote.connect(ctx) // the next command reports it
		}
	}
}

func (s *shell) interact() error {
	editor := newEditor(s.candidates)
	for !s.done {
		line, err := editor.readLine(monitor.Printable(s.cwd) + "> ")
		if errors.Is(err, io.EOF) {
			fmt.Println()
			return nil
		}
		if err == nil {
			err = s.execute(line)
		} else if !errors.Is(err, errLineTooLong) {
			return err
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, "paddock:", err)
		}
	}
	return nil
}

func (s *shell) runScript(input io.Reader) error {
	lines := bufio.NewScanner(asUTF8(input))
	lines.Buffer(nil, maxDataBytes)
	for number := 1; !s.done && lines.Scan(); number++ {
		if err := s.execute(lines.Text()); err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
	}
	return errors.Wrap(lines.Err(), "cannot read the commands")
}

func (s *shell) execute(text string) error {
	line := splitLine(text)
	switch {
	case len(line.words) == 0 || strings.HasPrefix(strings.TrimSpace(text), "#"):
		return nil
	case line.unfinished:
		return errors.New("the line ends inside quotes or after a backslash")
	}
	ctx, restoreSignals := signal.NotifyContext(s.outer.Context(), os.Interrupt)
	defer restoreSignals()
	root := s.newRoot()
	if line.words[0] == root.Name() { // as in the examples of the help
		line.words = line.words[1:]
	}
	root.SetArgs(line.words)
	command, err := root.ExecuteContextC(ctx)
	if err != nil && command.CalledAs() == "" { // there is no such command
		return fmt.Errorf("%w\nType help for the commands", err)
	}
	if id := s.remote.sessionID(); id != s.sessionID {
		fmt.Fprintf(s.outer.ErrOrStderr(), "paddock: session %s expired, and its ephemeral nodes with it; this is %s\n", show.Session(s.sessionID), show.Session(id))
		s.sessionID = id
	}
	if err == nil && ctx.Err() != nil && !isTerminal(os.Stdin) {
		return errors.New("interrupted")
	}
	return err
}

// newRoot makes the commands again, so that no flag lasts into the next line.
func (s *shell) newRoot() *cobra.Command {
	root := &cobra.Command{Use: "paddock", SilenceUsage: true, SilenceErrors: true}
	root.SetFlagErrorFunc(s.outer.FlagErrorFunc())
	root.CompletionOptions.DisableDefaultCmd = true
	root.SetOut(s.outer.OutOrStdout())
	root.SetErr(s.outer.ErrOrStderr())
	root.AddCommand(s.commands()...)
	root.AddCommand(
		s.define(&cobra.Command{Use: "cd [PATH]", Short: "Choose where relative paths start"}, 0, 1, onNode(changeDirectory)),
		s.define(&cobra.Command{Use: "pwd", Short: "Print where relative paths start"}, 0, 0, func(r *run) error {
			r.result(entry{Path: r.cwd}, "%s", monitor.Printable(r.cwd))
			return nil
		}),
		&cobra.Command{Use: "exit", Aliases: []string{"quit"}, Short: "End the session", Run: func(*cobra.Command, []string) { s.done = true }},
	)
	root.InitDefaultHelpCmd()
	return root
}

func changeDirectory(r *run) error {
	if len(r.args) == 0 {
		r.path = zpath.Root
	}
	if reply := r.session.Do(r.ctx, wire.Request{Op: wire.OpExists}, r.path); reply.Err != nil && reply.Code != wire.NoAuth {
		return reply.Err
	}
	r.cwd = r.path
	return nil
}

// candidates returns the sorted words that start with prefix and may follow those before.
func (s *shell) candidates(before []string, prefix string) (words []string) {
	if len(before) > 0 && before[0] != "help" {
		return s.completePath(prefix)
	}
	for _, command := range s.newRoot().Commands() {
		if strings.HasPrefix(command.Name(), prefix) {
			words = append(words, command.Name())
		}
	}
	slices.Sort(words)
	return words
}
