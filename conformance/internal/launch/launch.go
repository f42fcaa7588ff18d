// Package launch runs servers as processes on loopback: the paddock binary and
// Apache ZooKeeper, each from the same zoo.cfg. A server ends with its test.
package launch

import (
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	host     = "127.0.0.1"
	patience = 2 * time.Minute // only turns a hang into a failure
)

// Config is what a server starts from. Starting again from Server.Config reuses the directory and the port.
type Config struct {
	DataDir  string            // empty means a new directory
	Port     int               // zero means a free port
	Settings map[string]string // by zoo.cfg key; ZooKeeper gets its JVM-only ones as properties
}

// With returns a copy of the config that also has the "key=value" settings.
func (c Config) With(settings ...string) Config {
	merged := map[string]string{}
	maps.Copy(merged, c.Settings)
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		merged[key] = value
	}
	c.Settings = merged
	return c
}

// Program is a kind of server.
type Program struct {
	Name string

	command   func(zooCfg string, properties []string) *exec.Cmd
	readyMark string // what the log says once the port is served
	termCode  int    // the exit status of a clean stop
}

// Server is a running Program.
type Server struct {
	Addr   string
	Config Config

	program Program
	cmd     *exec.Cmd
	logFile string
	exited  chan struct{}
}

// Start starts the program and returns when it serves. If the test fails, it shows the end of the log.
func (p Program) Start(t testing.TB, config Config) *Server {
	t.Helper()
	s := p.Spawn(t, config)
	s.await(t, func() bool { return s.IsReady(t) })
	return s
}

// IsReady trusts the log and not the port, where some other process might answer.
func (s *Server) IsReady(t testing.TB) bool {
	t.Helper()
	return strings.Contains(s.Log(t), s.program.readyMark)
}

// Spawn is Start without the waiting.
func (p Program) Spawn(t testing.TB, config Config) *Server {
	t.Helper()
	if config.DataDir == "" {
		config.DataDir = t.TempDir()
	}
	if config.Port == 0 {
		config.Port = FreePort(t)
	}
	dir := t.TempDir()
	s := &Server{
		Addr: address(config.Port), Config: config,
		program: p, logFile: filepath.Join(dir, "log"), exited: make(chan struct{}),
	}
	text, properties := config.render()
	zooCfg := filepath.Join(dir, "zoo.cfg")
	must(t, os.WriteFile(zooCfg, []byte(text), 0o600))
	log, err := os.Create(s.logFile)
	must(t, err)
	s.cmd = p.command(zooCfg, properties)
	s.cmd.Dir, s.cmd.Stdout, s.cmd.Stderr, s.cmd.SysProcAttr = dir, log, log, dieWithParent()
	must(t, s.cmd.Start())
	must(t, log.Close())
	go func() {
		_ = s.cmd.Wait() // Stop reads the status
		close(s.exited)
	}()
	t.Cleanup(func() {
		s.Kill()
		if t.Failed() {
			t.Logf("the log of %s ends:\n%s", p.Name, lastLines(s.Log(t), 15))
		}
	})
	return s
}

// Process returns the server's process.
func (s *Server) Process() *os.Process { return s.cmd.Process }

// Exited reports whether the process has ended.
func (s *Server) Exited() bool {
	select {
	case <-s.exited:
		return true
	default:
		return false
	}
}

// Log returns all that the server has printed.
func (s *Server) Log(t testing.TB) string {
	t.Helper()
	log, err := os.ReadFile(s.logFile)
	must(t, err)
	return string(log)
}

// Stop sends SIGTERM and requires a clean exit.
func (s *Server) Stop(t testing.TB) {
	t.Helper()
	must(t, s.cmd.Process.Signal(syscall.SIGTERM))
	select {
	case <-s.exited:
	case <-time.After(patience):
		t.Fatalf("%s still runs %v after SIGTERM", s.program.Name, patience)
	}
	if s.cmd.ProcessState.ExitCode() != s.program.termCode {
		t.Fatalf("%s after SIGTERM: %v", s.program.Name, s.cmd.ProcessState)
	}
}

// Kill sends SIGKILL and waits for the end.
func (s *Server) Kill() {
	_ = s.cmd.Process.Kill() // fails only if it has ended already
	<-s.exited
}

// render returns the zoo.cfg, and as "key=value" the settings that ZooKeeper ignores there.
func (c Config) render() (zooCfg string, properties []string) {
	zooCfg = fmt.Sprintf("dataDir=%s\nclientPortAddress=%s\nclientPort=%d\nadmin.enableServer=false\n",
		filepath.ToSlash(c.DataDir), host, c.Port)
	for _, key := range slices.Sorted(maps.Keys(c.Settings)) {
		setting := key + "=" + c.Settings[key]
		if strings.HasPrefix(key, "java.") || strings.HasPrefix(key, "jute.") || strings.HasPrefix(key, "znode.") {
			properties = append(properties, setting)
		} else {
			zooCfg += setting + "\n"
		}
	}
	return zooCfg, properties
}

func address(port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }

func lastLines(text string, n int) string {
	lines := slices.Collect(strings.Lines(text))
	var end strings.Builder
	for _, line := range lines[max(0, len(lines)-n):] {
		fmt.Fprintf(&end, "%.300q\n", strings.TrimSpace(line))
	}
	return end.String()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// AwaitExitWith requires the server to end by itself, after printing the text.
func (s *Server) AwaitExitWith(t testing.TB, text string) {
	t.Helper()
	select {
	case <-s.exited:
	case <-time.After(patience):
		t.Fatalf("%s still runs after %v", s.program.Name, patience)
	}
	if !strings.Contains(s.Log(t), text) {
		t.Fatalf("%s has ended without printing %q", s.program.Name, text)
	}
}
