//go:build unix

package main

import (
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/hosts/server"
	"github.com/paddock-zk/paddock/hosts/wazerohost/wasmtest"
)

func TestWasmEngineStopsOnATrapAndKeepsItsWrites(t *testing.T) {
	module, dir := wasmtest.Path(t), t.TempDir()
	t.Setenv("XDG_CACHE_HOME", wasmtest.CacheHome(t))
	s := startServe(t, dir, "--engine=wasm", "--wasm-module", module, "--wasm-memory-limit=32")
	conn, acknowledged := s.connect(t), 0
	for ; acknowledged < 100; acknowledged++ {
		if _, err := conn.Create("/"+strconv.Itoa(acknowledged), make([]byte, 500<<10), 0, zk.WorldACL(zk.PermAll)); err != nil {
			break
		}
	}
	if acknowledged == 0 || acknowledged == 100 {
		t.Fatalf("%d writes were acknowledged, want some and then a trap", acknowledged)
	}
	if rest, _ := io.ReadAll(s.log); s.command.Wait() == nil || !strings.Contains(string(rest), "32 MiB of memory") {
		t.Errorf("it ended with %v, after %q", s.command.ProcessState, rest)
	}
	if found, _, err := startServe(t, dir).connect(t).Exists("/" + strconv.Itoa(acknowledged-1)); !found {
		t.Errorf("the last acknowledged write is gone: %v", err)
	}
}

func TestMemoryTouchesNoFile(t *testing.T) {
	module, dir := wasmtest.Path(t), t.TempDir()
	t.Setenv("XDG_CACHE_HOME", dir)
	t.Setenv("HOME", dir)
	for _, flags := range [][]string{{"--memory"}, {"--memory", "--engine=wasm", "--wasm-module", module}} {
		_, err := startServe(t, dir, flags...).connect(t).Create("/a", nil, 0, zk.WorldACL(zk.PermAll))
		must(t, err)
		if files, err := os.ReadDir(dir); err != nil || len(files) > 0 {
			t.Errorf("%v left %v: %v", flags, files, err)
		}
	}
}

func TestMemoryKeepsFewOldFiles(t *testing.T) {
	options := server.Options{Settings: core.DefaultSettings(), Logger: slog.New(slog.DiscardHandler)}
	release, err := (&engineFlags{engine: "native", memory: true}).apply(&options)
	must(t, err)
	defer release()
	running, err := server.Start(options)
	must(t, err)
	defer running.Close()
	conn, _, err := zk.Connect([]string{running.Addr()}, time.Minute, zk.WithLogger(slog.NewLogLogger(slog.DiscardHandler, 0)))
	must(t, err)
	for range 200 {
		_, err := conn.Set("/", make([]byte, 1000<<10), -1)
		must(t, err)
	}
	conn.Close()
	must(t, running.Close())
	var kept int64
	must(t, afero.Walk(options.Fs, "/", func(_ string, info fs.FileInfo, err error) error {
		kept += info.Size()
		return err
	}))
	if kept > 100<<20 {
		t.Errorf("%d MiB are kept, of 195 written", kept>>20)
	}
}

func TestEngineFlagsAreChecked(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", dir)
	must(t, os.WriteFile(filepath.Join(dir, "text"), []byte("not a module"), 0o600))
	for want, flags := range map[string][]string{
		"make it native or wasm":         {"--engine=jvm"},
		"add --engine=wasm":              {"--wasm-module=x"},
		"remove one of the two":          {"--memory", "--data-dir=x"},
		"put it beside this program":     {"--engine=wasm"},
		`"text": cannot compile the mod`: {"--engine=wasm", "--wasm-module=text"},
	} {
		wantRefusal(t, paddock(t, dir, append([]string{"serve", "--listen=127.0.0.1:0"}, flags...)...), want)
	}
}
