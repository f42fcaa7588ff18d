package launch

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// Tool returns the command for a program on PATH, which the named make target provides.
func Tool(t testing.TB, target, name string, args ...string) *exec.Cmd {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Fatalf("%v: run this test with make %s", err, target)
	}
	return exec.Command(path, args...)
}

// Background runs a command until the test ends. If the test fails, it shows the end of the output.
func Background(t testing.TB, command *exec.Cmd) {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	command.Stdout, command.Stderr, command.SysProcAttr = log, log, dieWithParent()
	must(t, command.Start())
	must(t, log.Close())
	t.Cleanup(func() {
		_ = command.Process.Kill() // it may have ended
		_ = command.Wait()
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("%s ended with:\n%s", command.Path, text[max(0, len(text)-1500):])
		}
	})
}

// Eventually repeats a check until it passes, for three minutes at most.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(3 * time.Minute)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(200 * time.Millisecond)
	}
}
