package main

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestHealthAsksTheConfiguredPort(t *testing.T) {
	dir := t.TempDir()
	server := startServe(t, dir, "-D", "4lw.commands.whitelist=ruok")
	_, port, _ := net.SplitHostPort(server.Address)
	must(t, os.WriteFile(filepath.Join(dir, "zoo.cfg"), []byte("dataDir=unused\nclientPort="+port), 0o600))
	health := func() *exec.Cmd { return paddock(t, dir, "health", "zoo.cfg") }
	must(t, health().Run())

	must(t, server.command.Process.Kill())
	_, _ = server.command.Process.Wait()
	wantRefusal(t, health(), "the server does not answer")
}
