//go:build unix

package launch

import (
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
