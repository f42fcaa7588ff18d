//go:build unix

package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
)

// asCommand makes the test binary act as paddock.
const asCommand = "PADDOCK_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func paddock(t *testing.T, dir string, args ...string) *exec.Cmd {
	self, err := os.Executable()
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	command := exec.CommandContext(ctx, self, args...)
	command.Dir, command.Env = dir, append(os.Environ(), asCommand+"=1")
	return command
}

// A serving is a process that has logged that it is ready, with the fields of that line.
type serving struct {
	Msg, Address, DataDir              string
	AdminAddress, SecureMetricsAddress string
	Nodes, Sessions                    int

	command *exec.Cmd
	log     *bufio.Reader
}

func startServe(t *testing.T, dir string, args ...string) *serving {
	t.Helper()
	s := &serving{command: paddock(t, dir, append([]string{"serve", "--listen=127.0.0.1:0", "--log-format=json"}, args...)...)}
	stderr, err := s.command.StderrPipe()
	must(t, err)
	must(t, s.command.Start())
	t.Cleanup(func() { _ = s.command.Wait() }) // the end of the test's context has killed it
	for s.log = bufio.NewReader(stderr); s.Msg != "ready"; {
		if line, _ := s.log.ReadBytes('\n'); json.Unmarshal(line, s) != nil {
			t.Fatalf("it logged %q before it was ready", line)
		}
	}
	return s
}

func (s *serving) connect(t *testing.T) *zk.Conn {
	conn, _, err := zk.Connect([]string{s.Address}, 30*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
	must(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func wantRefusal(t *testing.T, command *exec.Cmd, want string) {
	t.Helper()
	if output, _ := command.CombinedOutput(); command.ProcessState.ExitCode() != 1 || !strings.Contains(string(output), want) {
		t.Errorf("%v ended with %v and %q, want %q", command.Args[1:], command.ProcessState, output, want)
	}
}

func TestLineEndInAPathDoesNotSplitAnError(t *testing.T) {
	wantRefusal(t, paddock(t, t.TempDir(), "verify", "no\nsuch"), `no\nsuch`)
	wantRefusal(t, paddock(t, t.TempDir(), "dump", ".", "--log-dir", "no\nsuch"), `no\nsuch`)
}

func TestUnknownCommandPointsToTheHelp(t *testing.T) {
	wantRefusal(t, paddock(t, t.TempDir(), "frob"), "paddock --help")
}

func TestServeKeepsWritesHoweverItIsStopped(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			s := startServe(t, dir)
			_, err := s.connect(t).Create("/a", []byte("kept"), 0, zk.WorldACL(zk.PermAll))
			must(t, err)
			must(t, s.command.Process.Signal(signal))
			rest, _ := io.ReadAll(s.log)
			if err := s.command.Wait(); signal != syscall.SIGKILL && (err != nil || !bytes.Contains(rest, []byte(`"stopped"`))) {
				t.Errorf("it ended with %v, after %q", err, rest)
			}

			s = startServe(t, dir)
			if data, _, err := s.connect(t).Get("/a"); string(data) != "kept" || s.Sessions != 1 {
				t.Errorf("a restart gave %q, %v and %d sessions", data, err, s.Sessions)
			}
			if s.Nodes != 5 {
				t.Errorf("it counts %d nodes, want the root, /a and the three of /zookeeper", s.Nodes)
			}
			if _, err := os.Stat(filepath.Join(dir, "paddock-data/version-2/log.1")); err != nil || !filepath.IsAbs(s.DataDir) {
				t.Errorf("it names the directory %q: %v", s.DataDir, err)
			}
		})
	}
}

func TestServeReadsZooCfgAndKeepsASecondServerOut(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "zoo.cfg"), []byte("\ufeffdataDir = files\r\ntickTime: 1234\r\n"), 0o600))
	s := startServe(t, dir, "zoo.cfg")
	wantRefusal(t, paddock(t, dir, "serve", "--listen=127.0.0.1:0", "--data-dir=files"), "in use by another Paddock")
	wantRefusal(t, paddock(t, dir, "serve", "--listen", s.Address), "address already in use")
	if _, err := os.Stat(filepath.Join(dir, "paddock-data")); err == nil {
		t.Error("a server that could not listen made a data directory")
	}

	socket, err := net.Dial("tcp", s.Address)
	must(t, err)
	defer socket.Close()
	_, err = socket.Write([]byte("conf"))
	must(t, err)
	_, port, _ := net.SplitHostPort(s.Address)
	if conf, _ := io.ReadAll(socket); !bytes.Contains(conf, []byte("tickTime=1234\n")) || !bytes.Contains(conf, []byte("clientPort="+port)) {
		t.Errorf("conf gives %q", conf)
	}
}

func TestServeRefusesBadInputAndWritesNothing(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "zoo.cfg"), []byte("dataDir=files\ndataLogdir=logs\n"), 0o600))
	for argument, want := range map[string]string{
		"zoo.cfg":          "dataLogDir",
		"missing.cfg":      "missing.cfg",
		"-DtickTime=soon":  "tickTime",
		"--log-format=xml": "text or json",
		"--port=1":         "paddock serve --help",
	} {
		wantRefusal(t, paddock(t, dir, "serve", "--listen=127.0.0.1:0", argument), want)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the directory holds %v", entries)
	}
}
