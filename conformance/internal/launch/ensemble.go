package launch

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/conformance/internal/client"
)

// EnsembleConfigs returns the configs of n members, each with a new directory that holds its myid.
func EnsembleConfigs(t testing.TB, n int, base Config) []Config {
	t.Helper()
	shared := Config{}.With("initLimit=10", "syncLimit=5")
	for id := 1; id <= n; id++ {
		shared = shared.With(fmt.Sprintf("server.%d=%s:%d:%d", id, host, freePort(t), freePort(t)))
	}
	for key, value := range base.Settings {
		shared = shared.With(key + "=" + value)
	}
	configs := make([]Config, n)
	for i := range configs {
		configs[i] = shared.With()
		configs[i].DataDir, configs[i].Port = t.TempDir(), freePort(t)
		must(t, os.WriteFile(filepath.Join(configs[i].DataDir, "myid"), []byte(strconv.Itoa(i+1)+"\n"), 0o600))
	}
	return configs
}

// StartEnsemble starts a member for each config, and returns when all serve.
func (p Program) StartEnsemble(t testing.TB, configs []Config) []*Server {
	t.Helper()
	members := make([]*Server, len(configs))
	for i, config := range configs {
		members[i] = p.Spawn(t, config)
	}
	for _, member := range members {
		member.AwaitMode(t)
	}
	return members
}

// Mode returns what srvr says the server is, such as "leader", or "" if it serves nobody.
func (s *Server) Mode() string {
	answer, _ := client.FourLetterWord(s.Addr, "srvr") // no answer is no mode
	_, rest, _ := strings.Cut(answer, "\nMode: ")
	mode, _, _ := strings.Cut(rest, "\n")
	return mode
}

// AwaitMode returns the server's Mode once it has one.
func (s *Server) AwaitMode(t testing.TB) (mode string) {
	t.Helper()
	s.await(t, func() bool {
		mode = s.Mode()
		return mode != ""
	})
	return mode
}

// await polls until the running server is ready in some sense.
func (s *Server) await(t testing.TB, isReady func() bool) {
	t.Helper()
	timeout := time.After(patience)
	for !isReady() {
		select {
		case <-s.exited:
			t.Fatalf("%s did not start: %v", s.program.Name, s.cmd.ProcessState)
		case <-timeout:
			t.Fatalf("%s is not ready after %v", s.program.Name, patience)
		case <-time.After(10 * time.Millisecond):
		}
	}
}
