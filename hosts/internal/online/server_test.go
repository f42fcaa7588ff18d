package online

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/fsbackend/mem"
	"github.com/paddock-zk/paddock/hosts/server"
	"github.com/paddock-zk/paddock/hosts/zktest"
)

func wantMatch(t *testing.T, got, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(got) {
		t.Fatalf("got %q, want a match for %q", got, pattern)
	}
}

func TestExportIsADumpAndSurvivesAnImport(t *testing.T) {
	t.Parallel()
	settings := core.DefaultSettings()
	settings.DataDir = t.TempDir()
	running, err := server.Start(server.Options{Settings: settings})
	must(t, err)
	defer running.Close()

	random, paths, input := rand.New(rand.NewPCG(1, 2)), []string{"/top"}, `{"path":"/top"}`+"\n"
	for i := range 3000 { // many times the pipeline's window
		path := paths[random.IntN(len(paths))] + []string{"/", "/a", "/é <", "-", " "}[random.IntN(5)] + fmt.Sprint(i)
		data := [][]byte{nil, {}, {0, 0xff, byte(i)}}[random.IntN(3)]
		line, err := json.Marshal(map[string]any{"path": path, "data": data})
		must(t, err)
		paths, input = append(paths, path), string(line)+"\n"+input
	}
	wantMatch(t, paddock(t, 0, input, "import", "-s", running.Addr()), "3001 created")
	exported := paddock(t, 0, "", "export", "-s", running.Addr())
	if exported != paddock(t, 0, "", "dump", "--json", settings.DataDir) {
		t.Error("the export is not the dump")
	}

	other, stat := zktest.Start(t).Addr(), regexp.MustCompile(`,"stat".*`)
	paddock(t, 0, exported, "import", "-s", other)
	if stat.ReplaceAllString(paddock(t, 0, "", "export", "-s", other), "") != stat.ReplaceAllString(exported, "") {
		t.Error("the copy differs")
	}
	wantMatch(t, paddock(t, 0, "", "rm", "-r", "--everything", "/", "--json", "-s", other), `"deleted":3001`)
	wantMatch(t, paddock(t, 0, "", "ls", "-s", other), `^zookeeper\n$`)
}

func TestDataIsExactAndTooMuchIsExplained(t *testing.T) {
	t.Parallel()
	addr, data := zktest.Start(t).Addr(), "\x00\xff\x1b[2J\r\n\uFEFF"
	paddock(t, 0, data, "create", "/a", "-", "-s", addr)
	wantMatch(t, paddock(t, 1, strings.Repeat("x", 2<<20), "set", "/a", "-", "-s", addr), `^/a: lost.*jute.maxbuffer`)
	if got := paddock(t, 0, "", "get", "/a", "-s", addr); got != data {
		t.Errorf("got %q", got)
	}
}

func TestLostReplyIsNotRetried(t *testing.T) {
	t.Parallel()
	s := zktest.Start(t)
	s.LoseNextReply("/job")
	wantMatch(t, paddock(t, 1, "", "create", "--sequential", "/job", "", "-s", s.Addr()), "^/job: .*may or may not")
	wantMatch(t, paddock(t, 0, "", "ls", "-s", s.Addr()), `^job\d+\nzookeeper\n$`)
}

// background runs a command, and returns a check on the next line that it prints.
func background(t *testing.T, stdin io.Reader, args ...string) (wantLine func(pattern string) string) {
	output, sink, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { output.Close() })
	_ = output.SetReadDeadline(time.Now().Add(time.Minute))
	go func() {
		defer sink.Close()
		fmt.Fprintln(sink, "exit", execute(stdin, sink, sink, args...))
	}()
	lines := bufio.NewReader(output)
	return func(pattern string) string {
		t.Helper()
		line, _ := lines.ReadString('\n')
		wantMatch(t, line, pattern)
		return line
	}
}

func TestWatchOutlivesARestartAndSaysSo(t *testing.T) {
	t.Parallel()
	s := zktest.Start(t, zktest.WithTree(map[string]string{"/root/app": ""}))
	wantLine := background(t, nil, "watch", "-r", "/app", "--count=5", "-s", s.Addr()+"/root")
	wantLine("watching /app")
	paddock(t, 0, "", "create", "/root/app/a", "", "-s", s.Addr())
	wantLine("Z  NodeCreated +/app/a\n")

	s.Restart()
	wantLine("lost the connection")
	wantLine("Gap +/app .*may be missing")
	paddock(t, 0, "", "set", "/root/app/a", "1", "-s", s.Addr())
	wantLine("NodeDataChanged +/app/a\n")

	s.ExpireSession(s.Requests()[0].Session)
	wantLine("lost the connection")
	wantLine("Gap")
	paddock(t, 0, "", "rm", "/root/app/a", "-s", s.Addr())
	wantLine("NodeDeleted +/app/a\n")
	wantLine("exit 0")
}

func TestShellKeepsItsSessionOverARestart(t *testing.T) {
	t.Parallel()
	s := zktest.Start(t)
	stdin, keys := io.Pipe()
	wantLine := background(t, stdin, "shell", "-s", s.Addr())
	fmt.Fprintln(keys, "create -e /mine")
	wantLine("/mine")
	session := s.Requests()[0].Session
	awaitReconnection := func(disturb func()) {
		s.ClearRequests()
		disturb()
		for deadline := time.Now().Add(time.Minute); len(s.Requests()) == 0 && time.Now().Before(deadline); {
			time.Sleep(10 * time.Millisecond)
		}
	}
	awaitReconnection(s.Restart)
	fmt.Fprintln(keys, "ls")
	wantLine("mine")
	wantLine("zookeeper")

	awaitReconnection(func() { s.ExpireSession(session) })
	fmt.Fprintln(keys, "ls")
	wantLine("zookeeper")
	wantLine("expired, and its ephemeral nodes with it")
	keys.Close()
	wantLine("exit 0")
}

func TestStatusShowsRolesAndWhoIsDown(t *testing.T) {
	t.Parallel()
	e := zktest.StartEnsemble(t, 3)
	leader, followers := e.Leader(), e.Followers()
	table := paddock(t, 0, "", "status", "-s", e.ConnectString())
	wantMatch(t, table, `(?m)leader .*paddock\S+ +[1-9]\d*$`) // its own session is keyed
	wantMatch(t, table, leader.Addr()+` .* leader +0x\w+ +0 `)
	wantMatch(t, table, followers[0].Addr()+` .* follower +0x\w+ +\d+ `)

	followers[0].Stop()
	wantMatch(t, paddock(t, 3, "", "status", "-s", e.ConnectString()), followers[0].Addr()+` .* (not serving|unreachable)`)
	paddock(t, 0, "", "ls", "-s", followers[0].Addr()+","+leader.Addr())
	wantMatch(t, paddock(t, 1, "", "status", "-s", followers[0].Addr()), "no server is serving")
	wantMatch(t, paddock(t, 1, "", "get", "/a", "-s", followers[0].Addr()), "^/a: cannot connect")
}

func TestTLSToAPlainPortSaysSo(t *testing.T) {
	t.Parallel()
	settings := core.DefaultSettings()
	settings.DataDir = "/data"
	running, err := server.Start(server.Options{Settings: settings, Fs: mem.New()})
	must(t, err)
	defer running.Close()
	wantMatch(t, paddock(t, 1, "", "ls", "--tls", "-s", running.Addr()), "name its secure port")
}

func TestTLSChecksTheServerAndPresentsACertificate(t *testing.T) {
	t.Parallel()
	issuer := httptest.NewUnstartedServer(nil) // only for its certificate, which names 127.0.0.1
	issuer.StartTLS()
	issuer.Close()
	identity := issuer.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(identity.PrivateKey)
	must(t, err)
	file := filepath.Join(t.TempDir(), "identity.pem")
	must(t, os.WriteFile(file, append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: identity.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	settings := core.DefaultSettings()
	settings.DataDir = "/data"
	running, err := server.Start(server.Options{Settings: settings, Fs: mem.New(),
		Listener: tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{identity}, ClientAuth: tls.RequireAnyClientCert})})
	must(t, err)
	defer running.Close()

	ls := []string{"ls", "-s", listener.Addr().String()}
	wantMatch(t, paddock(t, 0, "", append(ls, "--tls-ca", file, "--tls-cert", file)...), "^zookeeper\n$")
	wantMatch(t, paddock(t, 1, "", append(ls, "--tls-ca", file)...), "certificate")
	wantMatch(t, paddock(t, 1, "", append(ls, "--tls-cert", file)...), "failed to verify")
	wantMatch(t, paddock(t, 1, "", append(ls, "--tls-ca", file, "--tls-cert", file, "--tls-server-name", "other")...), "not other")
	wantMatch(t, paddock(t, 1, "", ls...), "expect TLS")
}
