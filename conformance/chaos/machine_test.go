//go:build chaos && unix

package chaos

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/launch"
)

// A machine outlasts the processes that run on it, and its times as a member.
type machine struct {
	round    *round
	id       int
	line     string            // by which the others reach it
	allLines map[string]string // as its own zoo.cfg would have them
	config   launch.Config
	program  launch.Program

	server *launch.Server // nil while no process runs
	starts int
	paused bool
	// lost is true from when its directory is emptied, or it joins, until it serves.
	lost bool
}

func (m *machine) String() string { return fmt.Sprintf("server.%d", m.id) }
func (m *machine) addr() string   { return fmt.Sprintf("127.0.0.1:%d", m.config.Port) }
func (m *machine) files() string  { return filepath.Join(m.config.DataDir, "version-2") }
func (m *machine) isLost() bool   { return m.lost }

// configure writes the lines of the members, and its own, in its zoo.cfg. No reconfig changes them there.
func (m *machine) configure(members []*machine) {
	lines := []string{m.String() + "=" + m.allLines[m.String()]}
	for _, other := range members {
		lines = append(lines, other.String()+"="+m.allLines[other.String()])
	}
	m.config = m.config.WithServers(lines...)
}

func (m *machine) mode() string {
	switch {
	case m.server == nil:
		return "down"
	case m.paused:
		return "paused"
	}
	return m.server.Mode()
}

func (m *machine) serves() bool {
	mode := m.mode()
	return mode == "leader" || mode == "follower"
}

// quiet keeps launch from printing the end of each process's log, since the round keeps them whole.
type quiet struct{ testing.TB }

func (quiet) Logf(string, ...any) {}

func (m *machine) start() {
	if m.server != nil {
		return
	}
	t := m.round.t
	m.round.note("start", m)
	m.server, m.starts = m.program.Spawn(quiet{t}, m.config), m.starts+1
	m.server.AwaitLog(t, " msg=ready ")
}

func (m *machine) resume() {
	if m.paused {
		m.round.note("resume", m)
		m.server.Resume(m.round.t)
		m.paused = false
	}
}

func (m *machine) kill() {
	if m.server == nil {
		return
	}
	if m.server.Exited() {
		m.round.t.Errorf("%v has exited by itself", m)
	}
	m.server.Kill()
	m.ended()
}

// stop sends SIGTERM, and requires a clean exit.
func (m *machine) stop() {
	if m.server != nil {
		m.resume()
		m.server.Stop(m.round.t)
		m.ended()
	}
}

func (m *machine) ended() {
	r, log := m.round, m.server.Log(m.round.t)
	m.server, m.paused = nil, false
	r.must(os.WriteFile(filepath.Join(r.dir, fmt.Sprintf("%v-%02d.log", m, m.starts)), []byte(log), 0o600))
	r.tally["snapshots installed"] += strings.Count(log, "installed the leader's snapshot")
	for _, other := range r.machines {
		own := other.allLines[other.String()]
		// An old directory may still know a server that is no longer in the file, by that server's own line.
		_, inFile := m.config.Settings[other.String()]
		if inFile && strings.Contains(log, fmt.Sprintf("peer=%d address=%s\n", other.id, own[:strings.LastIndex(own, ":")])) {
			r.t.Errorf("%v has called %v past its proxy, where no fault reaches", m, other)
		}
	}
}

// empty moves the files away, as the operator of a damaged member does.
func (m *machine) empty() {
	m.lost = true
	if _, err := os.Stat(m.files()); err == nil {
		m.round.must(os.Rename(m.files(), filepath.Join(m.config.DataDir, fmt.Sprintf("before-start-%02d", m.starts+1))))
	}
}
