//go:build unix

package launch

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
)

// Pause sends SIGSTOP, and returns once the process stands still. Its sockets stay open.
func (s *Server) Pause(t testing.TB) {
	t.Helper()
	must(t, s.cmd.Process.Signal(syscall.SIGSTOP))
	var status syscall.WaitStatus
	_, err := syscall.Wait4(s.cmd.Process.Pid, &status, syscall.WUNTRACED, nil)
	must(t, err)
}

// Resume sends SIGCONT.
func (s *Server) Resume(t testing.TB) {
	t.Helper()
	must(t, s.cmd.Process.Signal(syscall.SIGCONT))
}

// Disturb kills and restarts, and pauses and resumes, the leader and a follower in turn.
// It calls awaitProgress during each fault and after it, and keeps members up to date.
func Disturb(t testing.TB, members []*Server, awaitProgress func()) {
	t.Helper()
	for _, mode := range []string{"leader", "follower"} {
		awaitProgress()
		victim := Find(t, members, mode)
		members[victim].Kill()
		awaitProgress()
		members[victim] = members[victim].Respawn(t)
		members[victim].AwaitMode(t)

		awaitProgress()
		victim = Find(t, members, mode)
		members[victim].Pause(t)
		Find(t, slices.Delete(slices.Clone(members), victim, victim+1), "leader")
		awaitProgress()
		members[victim].Resume(t)
	}
	awaitProgress()
}

// A LeaderFault takes a member away, and returns how to bring it back.
type LeaderFault struct {
	Name   string
	Inject func(testing.TB, *Server) (undo func() *Server)
}

// LeaderFaults are the three ways in which a leader's process can go.
var LeaderFaults = []LeaderFault{
	{"SIGTERM", func(t testing.TB, s *Server) func() *Server {
		s.Stop(t)
		return func() *Server { return s.Respawn(t) }
	}},
	{"SIGKILL", func(t testing.TB, s *Server) func() *Server {
		s.Kill()
		return func() *Server { return s.Respawn(t) }
	}},
	{"SIGSTOP", func(t testing.TB, s *Server) func() *Server {
		s.Pause(t)
		return func() *Server {
			s.Resume(t)
			return s
		}
	}},
}

// FailOver injects the fault into the leader while each follower has a Writer, and undoes it. It returns the stopped Writers.
func (f LeaderFault) FailOver(t testing.TB, members []*Server) (writers []*Writer) {
	t.Helper()
	leader := Find(t, members, "leader")
	for i, member := range members {
		if i != leader {
			writers = append(writers, member.StartWriter(t, fmt.Sprintf("/writer-%x", rand.Uint64())))
		}
	}
	awaitProgress := func() {
		for _, w := range writers {
			w.AwaitProgress(t)
		}
	}
	awaitProgress()
	undo := f.Inject(t, members[leader])
	awaitProgress()
	for _, w := range writers {
		w.Stop()
	}
	members[leader] = undo()
	members[leader].AwaitFigure(t, "zk_server_state", "follower")
	return writers
}
