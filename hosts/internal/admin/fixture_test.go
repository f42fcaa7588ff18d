package admin

import (
	"bytes"
	"encoding/json"
	"io"
	"log"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/fsbackend/mem"
	"github.com/paddock-zk/paddock/hosts/internal/config"
	"github.com/paddock-zk/paddock/hosts/server"
	"github.com/paddock-zk/paddock/hosts/wazerohost/wasmtest"
)

const login = "Authorization: digest root:hunter2"

var open = zk.WorldACL(zk.PermAll)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type logBuffer struct {
	sync.Mutex
	text strings.Builder
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(p)
}

// linesWith returns the lines that hold text.
func (l *logBuffer) linesWith(text string) (lines []string) {
	l.Lock()
	defer l.Unlock()
	for line := range strings.Lines(l.text.String()) {
		if strings.Contains(line, text) {
			lines = append(lines, line)
		}
	}
	return lines
}

type fixture struct {
	*testing.T
	web    *Server
	server *server.Server
	log    logBuffer
}

func serverOptions() server.Options {
	settings := core.DefaultSettings()
	settings.DataDir, settings.PreAllocKB = "/data", 16
	settings.SuperDigest = "root:ZiVEsALNzamS4yoOowkmATlAseE=" // that of login
	return server.Options{Settings: settings, Fs: mem.New()}
}

func startWeb(t *testing.T, adjust ...func(*Options)) *fixture {
	f, settings := &fixture{T: t}, core.DefaultSettings()
	options := Options{Format: settings.SnapshotFormat(), Logger: slog.New(slog.NewTextHandler(&f.log, nil)), Monitoring: config.Monitoring{
		AdminListen: "127.0.0.1:0", CommandURL: "/commands", AllowSnapshot: true, AllowRestore: true, IdleTimeout: time.Minute,
	}}
	for _, change := range adjust {
		change(&options)
	}
	var err error
	f.web, err = Start(options)
	must(t, err)
	t.Cleanup(f.web.Close)
	return f
}

func start(t *testing.T, options server.Options, adjust ...func(*Options)) *fixture {
	f := startWeb(t, adjust...)
	options.Logger = f.web.options.Logger
	var err error
	f.server, err = server.Start(options)
	must(t, err)
	t.Cleanup(func() { f.server.Close() })
	f.web.Attach(f.server)
	return f
}

func onEachEngine(t *testing.T, test func(*testing.T, server.Options)) {
	t.Run("native", func(t *testing.T) { test(t, serverOptions()) })
	t.Run("wasm", func(t *testing.T) {
		options := serverOptions()
		options.OpenEngine = wasmtest.Module(t).OpenEngine
		test(t, options)
	})
}

func connect(t *testing.T, address string, timeout time.Duration) *zk.Conn {
	conn, _, err := zk.Connect([]string{address}, timeout, zk.WithLogger(log.New(io.Discard, "", 0)))
	must(t, err)
	t.Cleanup(conn.Close)
	_, _, err = conn.Exists("/")
	must(t, err)
	return conn
}

func (f *fixture) connect() *zk.Conn { return connect(f.T, f.server.Addr(), 30*time.Second) }

func create(t *testing.T, conn *zk.Conn, path string) {
	t.Helper()
	_, err := conn.Create(path, []byte("hunter2"), 0, open)
	must(t, err)
}

// want makes a request, which is a POST if it has a body, and checks the status and a part of the answer.
func (f *fixture) want(status int, text, path string, body []byte, headers ...string) []byte {
	f.Helper()
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequest(method, "http://"+f.web.AdminAddr()+path, bytes.NewReader(body))
	must(f.T, err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
		if name == "Host" {
			request.Host = value
		}
	}
	response, err := http.DefaultClient.Do(request)
	must(f.T, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	must(f.T, err)
	if response.StatusCode != status || !bytes.Contains(answer, []byte(text)) {
		f.Fatalf("%s %v gave %d and %.2000q, want %d and %q", path, headers, response.StatusCode, answer, status, text)
	}
	return answer
}

func decode(t *testing.T, text []byte) (answer object) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	must(t, decoder.Decode(&answer))
	return answer
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out before " + what)
		}
	}
}
