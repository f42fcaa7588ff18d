//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/go-zookeeper/zk"
	"github.com/google/go-cmp/cmp"

	"github.com/paddock-zk/paddock/hosts/internal/preflight"
)

const onLoopback = "dataDir=data\nclientPort=0\nclientPortAddress=127.0.0.1\nadmin.serverPort=0\n"

func writeFiles(t *testing.T, files map[string]string) (dir string) {
	dir = t.TempDir()
	for name, content := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir
}

func describeFiles(t *testing.T, dir string) (files []string) {
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			files = append(files, fmt.Sprint(path, info.Size(), info.ModTime()))
		}
		return err
	}))
	return files
}

// check runs the command on dir's zoo.cfg, and requires that it changes no file and exits as its report says.
func check(t *testing.T, dir string, args ...string) (report preflight.Report) {
	t.Helper()
	before := describeFiles(t, dir)
	command := paddock(t, dir, append([]string{"check", "zoo.cfg", "--json"}, args...)...)
	output, _ := command.Output()
	must(t, json.Unmarshal(output, &report))
	if code := command.ProcessState.ExitCode(); code != min(len(report.Problems), 1) {
		t.Errorf("it exited with %d after %s", code, output)
	}
	if diff := cmp.Diff(before, describeFiles(t, dir)); diff != "" {
		t.Error(diff)
	}
	return report
}

func wantLines(t *testing.T, lines []string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(lines, "\n"), part) {
			t.Errorf("no line has %q: %q", part, lines)
		}
	}
}

func TestCheckListsEveryProblemAtOnce(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"zoo.cfg": onLoopback + `tickTime=2s
			group.1=1:2
			initLimit=10
			server.1=127.0.0.1:2888:3888
			server.2=zk2.invalid:2888:3888
			secureClientPort=2888
			secureClientPortAddress=127.0.0.1
			ssl.keyStore.location=absent.p12
			ssl.trustStore.location=zoo.cfg`,
		"data/myid": "1", "data/version-2/snapshot.5": "damaged", "jaas.conf": "Server {",
	})
	report := check(t, dir, "-Djava.security.auth.login.config=jaas.conf")
	want := []string{"tickTime", "group.1", "syncLimit", "not JAAS", "key store", "trust store", "paddock.peerSecretFile", "both at 127.0.0.1:2888", "snapshot.5"}
	wantLines(t, report.Problems, want...)
	if len(report.Problems) != len(want) {
		t.Errorf("the problems are %q", report.Problems)
	}
	wantRefusal(t, paddock(t, dir, "check", "zoo.cfg"), "NOT READY. Correct 8 problems")
}

func TestCheckRefusesTheDirectoriesThatServeDoes(t *testing.T) {
	for _, test := range [][3]string{
		{"datadir.autocreate=false", "other", "datadir.autocreate=true"},
		{"db.autocreate=false", "data/myid", "holds no data"},
		{"", "data/snapshot.0", "looks only in a version-2"},
		{"", "data", "not a directory"},
		{"", "data/version-2/paddock.state", "paddock.state"},
	} {
		dir := writeFiles(t, map[string]string{"zoo.cfg": onLoopback + test[0], test[1]: "1"})
		wantLines(t, check(t, dir).Problems, test[2])
		wantRefusal(t, paddock(t, dir, "serve", "zoo.cfg"), test[2])
	}
}

func TestCheckWarnsOfAnEmptyDirectory(t *testing.T) {
	report := check(t, writeFiles(t, map[string]string{"zoo.cfg": onLoopback}))
	wantLines(t, report.Warnings, "holds no data")
	if len(report.Problems) > 0 {
		t.Errorf("the problems are %q", report.Problems)
	}
}

func TestCheckBesideAServerThatTookJVMFlagsAndSIGHUP(t *testing.T) {
	jvmFlags := strings.Fields("-Xmx1024m -server -XX:+UseG1GC -Dcom.sun.management.jmxremote -Dzookeeper.log.dir=/l " +
		"-javaagent:exporter.jar=7070:a.yml --add-opens java.base/java.lang=ALL-UNNAMED -verbose:gc -Djute.maxbuffer=4194304")
	dir := writeFiles(t, map[string]string{"zoo.cfg": onLoopback + "preAllocSize=16"})
	s := startServe(t, dir, append(jvmFlags, "zoo.cfg")...)
	must(t, s.command.Process.Signal(syscall.SIGHUP))
	_, err := s.connect(t).Create("/a", nil, 0, zk.WorldACL(zk.PermAll))
	must(t, err)

	report := check(t, dir, append(jvmFlags, "--listen", s.Address)...)
	if len(report.Problems)+len(report.Warnings) > 0 {
		t.Errorf("got %q", report)
	}
	wantLines(t, report.Differences, "admin server moves to loopback", "-Xmx", "ignored: com.sun.management.jmxremote, log.dir")

	must(t, os.WriteFile(filepath.Join(dir, "zoo.cfg"), []byte(onLoopback+"secureClientPort=0\nssl.clientAuth=none\nssl.keyStore.location=absent"), 0o600))
	verify := paddock(t, dir, "verify", "zoo.cfg")
	if output, _ := verify.Output(); verify.ProcessState.ExitCode() != 2 || !strings.Contains(string(output), "Next: paddock check zoo.cfg") {
		t.Errorf("verify ended with %v and %s", verify.ProcessState, output)
	}
}
