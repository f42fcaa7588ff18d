package launch

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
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
		shared = shared.With(fmt.Sprintf("server.%d=%s:%d:%d", id, host, FreePort(t), FreePort(t)))
	}
	for key, value := range base.Settings {
		shared = shared.With(key + "=" + value)
	}
	configs := make([]Config, n)
	for i := range configs {
		configs[i] = shared.With()
		configs[i].DataDir, configs[i].Port = t.TempDir(), FreePort(t)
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
func (s *Server) Mode() string { return s.modeWithin(client.Patience) }

func (s *Server) modeWithin(limit time.Duration) string {
	answer, _ := client.FourLetterWordWithin(limit, s.Addr, "srvr") // no answer is no mode
	_, rest, _ := strings.Cut(answer, "\nMode: ")
	mode, _, _ := strings.Cut(rest, "\n")
	return mode
}

// AwaitMode returns the server's Mode once it has one.
func (s *Server) AwaitMode(t testing.TB) (mode string) {
	t.Helper()
	s.await(t, func() bool {
		mode = s.modeWithin(time.Second) // a ZooKeeper that is starting may neither answer nor close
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

// Respawn starts an ended server's program again on its directory and port, and does not wait.
func (s *Server) Respawn(t testing.TB) *Server {
	t.Helper()
	return s.program.Spawn(t, s.Config)
}

// Find returns the index of a member that is in that mode, once there is one. All must be running.
func Find(t testing.TB, members []*Server, mode string) (index int) {
	t.Helper()
	members[0].await(t, func() bool {
		index = slices.IndexFunc(members, func(s *Server) bool { return s.Mode() == mode })
		return index >= 0
	})
	return index
}

// AwaitFigure waits until the server's mntr gives that value for key.
func (s *Server) AwaitFigure(t testing.TB, key, value string) {
	t.Helper()
	s.await(t, func() bool {
		answer, _ := client.FourLetterWord(s.Addr, "mntr") // no answer has no figure
		return strings.Contains(answer, "\n"+key+"\t"+value+"\n")
	})
}

// AwaitLog waits until the server has printed the text.
func (s *Server) AwaitLog(t testing.TB, text string) {
	t.Helper()
	s.await(t, func() bool { return strings.Contains(s.Log(t), text) })
}

// ServerLines returns the line of each of EnsembleConfigs' members, with its client address.
func ServerLines(configs []Config) (lines []string) {
	for i, config := range configs {
		key := fmt.Sprintf("server.%d", i+1)
		lines = append(lines, key+"="+config.Settings[key]+";"+address(config.Port))
	}
	return lines
}

// WithServers returns a copy of the config that has these server lines and no others.
func (c Config) WithServers(lines ...string) Config {
	c = c.With()
	maps.DeleteFunc(c.Settings, func(key, _ string) bool { return strings.HasPrefix(key, "server.") })
	return c.With(lines...)
}

// WithDynamicFile is WithServers with the lines in a new dynamicConfigFile.
func (c Config) WithDynamicFile(t testing.TB, lines ...string) Config {
	t.Helper()
	path := filepath.Join(t.TempDir(), "zoo.cfg.dynamic")
	must(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	return c.WithServers().With("dynamicConfigFile=" + filepath.ToSlash(path))
}

var followerDeployment = Deployment{Name: "follower", Start: func(t testing.TB, config Config) string {
	t.Helper()
	// A long syncLimit, so that a busy machine causes no election.
	members := Paddock(t).StartEnsemble(t, EnsembleConfigs(t, 3, config.With("syncLimit=60")))
	return members[Find(t, members, "follower")].Addr
}}
