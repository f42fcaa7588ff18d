//go:build unix

package main

import (
	"net"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/core/monitor"
)

func TestSystemdHearsOfReadinessAndOfStopping(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir) // a socket's path must be short
	socket, err := net.ListenPacket("unixgram", "notify")
	must(t, err)
	defer socket.Close()
	must(t, socket.SetDeadline(time.Now().Add(time.Minute)))
	hear := func(want string) {
		t.Helper()
		message := make([]byte, 100)
		n, _, err := socket.ReadFrom(message)
		if string(message[:n]) != want {
			t.Fatalf("heard %q and %v, want %q", message[:n], err, want)
		}
	}
	t.Setenv("NOTIFY_SOCKET", "notify")

	s := startServe(t, dir)
	hear("READY=1")
	// A server that fails to start says nothing, so the next message is the first server's.
	if paddock(t, dir, "serve", "--listen", s.Address, "--data-dir", filepath.Join(dir, "other")).Run() == nil {
		t.Fatal("a second server started on the same port")
	}
	must(t, s.command.Process.Signal(syscall.SIGTERM))
	hear("STOPPING=1")
}

func TestVersion(t *testing.T) {
	output, err := paddock(t, t.TempDir(), "version").Output()
	if err != nil || !strings.HasPrefix(string(output), "paddock "+monitor.Release+"\n") {
		t.Errorf("it printed %q, and ended with %v", output, err)
	}
}
