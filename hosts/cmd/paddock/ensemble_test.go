//go:build unix

package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/go-zookeeper/zk"
)

// members splits a local ensemble's connect string.
func (s *serving) members(t *testing.T, want int) (members []*serving) {
	for address := range strings.SplitSeq(s.Address, ",") {
		members = append(members, &serving{Address: address})
	}
	if len(members) != want {
		t.Fatalf("the connect string is %q", s.Address)
	}
	return members
}

func TestLocalEnsembleRestartsOnItsDirectories(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := startServe(t, dir, "--local-ensemble=3")
	_, err := s.members(t, 3)[2].connect(t).Create("/a", []byte("kept"), 0, zk.WorldACL(zk.PermAll))
	must(t, err)
	must(t, s.command.Process.Signal(syscall.SIGTERM))
	if rest, _ := io.ReadAll(s.log); s.command.Wait() != nil {
		t.Errorf("it ended with %v, after %q", s.command.ProcessState, rest)
	}

	wantRefusal(t, paddock(t, dir, "serve", "--listen=127.0.0.1:0", "--local-ensemble=5"), "holds an ensemble of 3")
	for _, member := range startServe(t, dir, "--local-ensemble=3").members(t, 3) {
		if data, _, err := member.connect(t).Get("/a"); string(data) != "kept" {
			t.Errorf("%s gives %q and %v", member.Address, data, err)
		}
	}
}

func TestLocalEnsembleInMemoryWritesNoFile(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	_, err := startServe(t, dir, "--local-ensemble=3", "--memory").members(t, 3)[1].connect(t).Create("/a", nil, 0, zk.WorldACL(zk.PermAll))
	if entries, _ := os.ReadDir(dir); err != nil || len(entries) > 0 {
		t.Errorf("a write gave %v, and the directory holds %v", err, entries)
	}
}

func TestEnsemblesThatAreRefused(t *testing.T) {
	dir := t.TempDir()
	const file = "dataDir=.\ninitLimit=10\nsyncLimit=5\nserver.1=zk1.invalid:2888:3888\nserver.2=zk2.invalid:2888:3888\n"
	must(t, os.WriteFile(filepath.Join(dir, "zoo.cfg"), []byte(file), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "myid"), []byte("1\n"), 0o600))
	for arguments, want := range map[string]string{
		"zoo.cfg":                                     "paddock.peerSecretFile=",
		"zoo.cfg --engine=wasm":                       "only standalone",
		"zoo.cfg --local-ensemble=3":                  "makes its own members",
		"--local-ensemble=3 --engine=wasm":            "only standalone",
		"--local-ensemble=0":                          "from 1 to 9",
		"--local-ensemble=3 --listen=:0":              "only on loopback",
		"--local-ensemble=3 --listen=127.0.0.1:65534": "not 3 ports",
	} {
		wantRefusal(t, paddock(t, dir, append([]string{"serve", "--listen=127.0.0.1:0"}, strings.Fields(arguments)...)...), want)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 2 {
		t.Errorf("the directory holds %v", entries)
	}
}
