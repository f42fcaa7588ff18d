//go:build apps

package apps

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/launch"
)

func TestMain(m *testing.M) { launch.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// classpath returns the jars of a profile in testdata/pom.xml.
func classpath(t *testing.T, profile string) string {
	t.Helper()
	jars, err := os.ReadFile(filepath.Join(os.Getenv("PADDOCK_APPS"), profile+".classpath"))
	if err != nil {
		t.Fatalf("%v: run make apps", err)
	}
	return strings.TrimSpace(string(jars))
}

// A jvm is a Java program that ends with its test. Its stdin and stdout carry lines, and its stderr is its log.
type jvm struct {
	command *exec.Cmd
	input   io.Writer
	lines   *bufio.Scanner
	logFile string
}

func startJVM(t *testing.T, classpath string, args ...string) *jvm {
	t.Helper()
	j := &jvm{command: launch.Java(t, classpath, args...), logFile: filepath.Join(t.TempDir(), "log")}
	log, err := os.Create(j.logFile)
	must(t, err)
	j.command.Dir, j.command.Stderr = t.TempDir(), log
	j.input, err = j.command.StdinPipe()
	must(t, err)
	output, err := j.command.StdoutPipe()
	must(t, err)
	j.lines = bufio.NewScanner(output)
	must(t, j.command.Start())
	must(t, log.Close())
	t.Cleanup(func() {
		_ = j.command.Wait() // the test's context has killed it
		if t.Failed() {
			text := j.log(t)
			t.Logf("the log of %s ends:\n%s", args, text[max(0, len(text)-3000):])
		}
	})
	return j
}

func (j *jvm) log(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile(j.logFile)
	must(t, err)
	return string(text)
}

func (j *jvm) tell(t *testing.T, line string) {
	t.Helper()
	_, err := fmt.Fprintln(j.input, line)
	must(t, err)
}
