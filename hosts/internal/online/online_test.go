package online

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"

	"github.com/paddock-zk/paddock/hosts/internal/offline"
	"github.com/paddock-zk/paddock/hosts/zktest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func execute(stdin io.Reader, stdout, stderr io.Writer, args ...string) (exitCode int) {
	root := &cobra.Command{Use: "paddock", SilenceUsage: true, SilenceErrors: true}
	root.AddCommand(append(Commands(), offline.Commands()...)...)
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	if err := root.Execute(); err != nil {
		fmt.Fprintln(stderr, err)
		return ExitCode(err)
	}
	return 0
}

// paddock runs a command that must end with that code, and returns all that it printed.
func paddock(t testing.TB, want int, stdin string, args ...string) string {
	t.Helper()
	var output strings.Builder
	if code := execute(strings.NewReader(stdin), &output, &output, args...); code != want {
		t.Fatalf("paddock %q exited with %d, want %d\n%s", args, code, want, &output)
	}
	return output.String()
}

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"paddock": func() { os.Exit(execute(os.Stdin, os.Stdout, os.Stderr, os.Args[1:]...)) }})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			server, err := zktest.New()
			if err == nil {
				env.Defer(server.Close)
				env.Setenv("PADDOCK_SERVER", server.Addr())
			}
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits CODE COMMAND...
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				var exit *exec.ExitError
				if err := ts.Exec(args[1], args[2:]...); !errors.As(err, &exit) || strconv.Itoa(exit.ExitCode()) != args[0] {
					ts.Fatalf("ended with %v, want exit code %s", err, args[0])
				}
			},
		},
	})
}

func TestEveryCommandHasAnExample(t *testing.T) {
	for _, command := range Commands() {
		if !strings.Contains(command.Example, "paddock "+command.Name()) {
			t.Errorf("%s has none", command.Name())
		}
	}
}
