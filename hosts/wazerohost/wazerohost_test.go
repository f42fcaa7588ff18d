package wazerohost_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/google/go-cmp/cmp"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/fsbackend/disk"
	"github.com/paddock-zk/paddock/fsbackend/fault"
	"github.com/paddock-zk/paddock/fsbackend/mem"
	"github.com/paddock-zk/paddock/hosts/server"
	"github.com/paddock-zk/paddock/hosts/wazerohost"
	"github.com/paddock-zk/paddock/hosts/wazerohost/wasmtest"
)

func native(files afero.Fs, dataDir string) server.Options {
	settings := core.DefaultSettings()
	settings.DataDir, settings.PreAllocKB = dataDir, 1024
	return server.Options{Settings: settings, Fs: files}
}

func wasm(t *testing.T, files afero.Fs, dataDir string) server.Options {
	options := native(files, dataDir)
	options.OpenEngine = wasmtest.Module(t).OpenEngine
	return options
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got error %v, want one with %q", err, want)
	}
}

func start(t *testing.T, options server.Options) (*server.Server, *zk.Conn) {
	t.Helper()
	running, err := server.Start(options)
	must(t, err)
	t.Cleanup(func() { running.Close() })
	return running, connect(t, running)
}

func connect(t *testing.T, running *server.Server) *zk.Conn {
	t.Helper()
	silent := slog.NewLogLogger(slog.DiscardHandler, slog.LevelInfo)
	client, _, err := zk.Connect([]string{running.Addr()}, time.Minute, zk.WithLogger(silent))
	must(t, err)
	t.Cleanup(func() { go client.Close() }) // it waits a second for a server that has gone
	return client
}

func create(client *zk.Conn, path string, data []byte) error {
	_, err := client.Create(path, data, 0, zk.WorldACL(zk.PermAll))
	return err
}

func wantNodes(t *testing.T, options server.Options, paths []string, data []byte) {
	t.Helper()
	_, client := start(t, options)
	for _, path := range paths {
		if got, _, err := client.Get(path); err != nil || !bytes.Equal(got, data) {
			t.Fatalf("%s: %d bytes, %v; want the %d that were acknowledged", path, len(got), err, len(data))
		}
	}
}

func TestServesOnAnyFilesystem(t *testing.T) {
	for name, place := range map[string]struct {
		files           afero.Fs
		dataDir, logDir string
	}{
		"disk":                {disk.New(), t.TempDir(), ""},
		"disk, logs apart":    {disk.New(), t.TempDir(), t.TempDir()},
		"mem, logs apart":     {mem.New(), "/data", "/datalog"},
		"mem, logs inside":    {mem.New(), "/data", "/data/logs"},
		"mem, at the root":    {mem.New(), "/", ""},
		"not UTF-8":           {mem.New(), "/caf\xe9", ""},
		"relative, no extras": {afero.NewBasePathFs(afero.NewOsFs(), t.TempDir()), "a/b", ""},
		"MemMapFs":            {afero.NewMemMapFs(), "data", "logs"},
	} {
		t.Run(name, func(t *testing.T) {
			options := wasm(t, place.files, place.dataDir)
			options.Settings.DataLogDir, options.Settings.SnapCount, options.Settings.PurgeAfterSnapshot = place.logDir, 8, true
			running, client := start(t, options)
			var paths []string
			for i := range 40 {
				paths = append(paths, fmt.Sprint("/n", i))
				must(t, create(client, paths[i], []byte("v")))
			}
			must(t, running.Close())
			t.Run("wasm", func(t *testing.T) { wantNodes(t, options, paths, []byte("v")) })
			options.OpenEngine = nil
			t.Run("native", func(t *testing.T) { wantNodes(t, options, paths, []byte("v")) })
		})
	}
}

func TestConcurrentWritesSurviveAPowerCut(t *testing.T) {
	files := mem.New()
	options := wasm(t, files, "/data")
	options.Settings.SnapCount = 50
	running, _ := start(t, options)
	var writers sync.WaitGroup
	paths := make([]string, 800)
	for writer := range 8 {
		client := connect(t, running)
		writers.Go(func() {
			for i := writer; i < len(paths); i += 8 {
				paths[i] = fmt.Sprint("/n", i)
				if err := create(client, paths[i], []byte("v")); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	wantNodes(t, native(files.CrashLosingAll(), "/data"), paths, []byte("v"))
}

func TestTrapStopsServingAndLosesNothing(t *testing.T) {
	files, data := mem.New(), bytes.Repeat([]byte("x"), 200<<10)
	options := native(files, "/data")
	options.OpenEngine = wasmtest.Compile(t, wazerohost.Options{MemoryLimitMiB: wazerohost.MinMemoryMiB}).OpenEngine
	running, client := start(t, options)
	var acknowledged []string
	for path := "/n"; create(client, path, data) == nil; path = fmt.Sprint("/n", len(acknowledged)) {
		acknowledged = append(acknowledged, path)
		if len(acknowledged)*len(data) > wazerohost.MinMemoryMiB<<20 {
			t.Fatal("the engine holds more than its limit")
		}
	}
	<-running.Done()
	err := running.Close()
	wantError(t, err, "more than its 32 MiB of memory")
	if !errors.Is(err, wazerohost.ErrTrapped) || len(acknowledged) == 0 {
		t.Fatalf("got %v after %d writes, want a trap after some", err, len(acknowledged))
	}
	wantNodes(t, native(files.Clone().CrashLosingAll(), "/data"), acknowledged, data)
	wantNodes(t, wasm(t, files, "/data"), acknowledged, data) // so the lock is free
}

func TestGarbageDoesNotCountAgainstTheLimit(t *testing.T) {
	options := native(mem.New(), "/data")
	options.OpenEngine = wasmtest.Compile(t, wazerohost.Options{MemoryLimitMiB: 96}).OpenEngine
	options.Settings.CommitLogCount = 10
	_, client := start(t, options)
	data := make([]byte, 512<<10)
	for i := range 96 { // half of the limit
		must(t, create(client, fmt.Sprint("/live", i), data))
	}
	for range 100 {
		must(t, create(client, "/n", data))
		must(t, client.Delete("/n", -1))
	}
}

func TestClientsThatDoNotReadCannotTrapTheEngine(t *testing.T) {
	options := native(mem.New(), "/data")
	options.OpenEngine = wasmtest.Compile(t, wazerohost.Options{MemoryLimitMiB: 64}).OpenEngine
	running, client := start(t, options)
	must(t, create(client, "/large", make([]byte, 500_000)))
	read := wire.Request{Op: wire.OpGetData, Path: []byte("/large")}
	flood := wire.AppendBuffer(nil, (&wire.ConnectRequest{TimeoutMs: 60_000}).Append(nil))
	flood = append(flood, bytes.Repeat(wire.AppendBuffer(nil, read.Append(wire.AppendRequestHeader(nil, 1, read.Op))), 1<<20)...)
	var senders sync.WaitGroup
	for range 9 {
		socket, err := net.Dial("tcp", running.Addr())
		must(t, err)
		defer socket.Close()
		must(t, socket.SetDeadline(time.Now().Add(time.Second)))
		senders.Go(func() { _, _ = socket.Write(flood) }) // until the server stops reading
	}
	senders.Wait()
	must(t, create(client, "/small", nil))
}

func TestFullDiskIsNamed(t *testing.T) {
	var faults fault.Injector
	running, client := start(t, wasm(t, faults.Wrap(mem.New()), "/data"))
	must(t, create(client, "/kept", nil))
	faults.FailFrom(0, fault.ErrNoSpace, fault.SyncFile)
	if create(client, "/lost", nil) == nil {
		t.Fatal("a write was acknowledged though its sync failed")
	}
	if err := running.Close(); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("got %v, want ENOSPC", err)
	}
}

func TestDiskIsReservedAndSyncedAsByTheNativeEngine(t *testing.T) {
	trace := func(options server.Options) (calls []string) {
		var faults fault.Injector
		faults.SetHook(func(call fault.Call) error {
			if slices.Contains([]fault.Kind{fault.Preallocate, fault.Truncate, fault.SyncFile, fault.SyncDir, fault.Rename}, call.Kind) {
				calls = append(calls, fmt.Sprint(call.Kind, " ", filepath.Base(call.Path)))
			}
			return nil
		})
		options.Fs, options.Settings.DataDir = faults.Wrap(disk.New()), filepath.Join(t.TempDir(), "..", "data")
		running, client := start(t, options)
		must(t, create(client, "/n", nil))
		must(t, running.Close())
		must(t, os.RemoveAll(options.Settings.DataDir))
		return calls
	}
	want, got := trace(native(nil, "")), trace(wasm(t, nil, ""))
	if diff := cmp.Diff(want, got); diff != "" || !strings.Contains(fmt.Sprint(got), "preallocate") {
		t.Errorf("calls (-native +wasm):\n%s\nin %q", diff, got)
	}
}

func TestFilesHaveTheNativeModes(t *testing.T) {
	modes := func(options server.Options) map[string]fs.FileMode {
		running, client := start(t, options)
		must(t, create(client, "/n", nil))
		must(t, running.Close())
		found := map[string]fs.FileMode{}
		must(t, afero.Walk(options.Fs, "/data", func(path string, info fs.FileInfo, err error) error {
			found[path] = info.Mode()
			return err
		}))
		return found
	}
	if diff := cmp.Diff(modes(native(mem.New(), "/data")), modes(wasm(t, mem.New(), "/data"))); diff != "" {
		t.Errorf("modes (-native +wasm):\n%s", diff)
	}
}

func TestDirectoryIsLocked(t *testing.T) {
	dir := t.TempDir()
	first, _ := start(t, wasm(t, nil, dir))
	_, err := server.Start(native(nil, dir))
	wantError(t, err, "in use by another Paddock")
	must(t, first.Close())
	start(t, native(nil, dir))
	_, err = server.Start(wasm(t, nil, dir))
	wantError(t, err, "in use by another Paddock")
}

func TestRefusedStartSaysWhyAndUnlocks(t *testing.T) {
	dir := t.TempDir()
	options := wasm(t, nil, filepath.Join(dir, "absent"))
	options.Settings.CreateDirs = false
	_, err := server.Start(options)
	wantError(t, err, "datadir.autocreate")
	_, err = server.Start(wasm(t, nil, ""))
	wantError(t, err, "dataDir is not set")

	damaged := filepath.Join(dir, "version-2", "paddock.state")
	must(t, os.Mkdir(filepath.Dir(damaged), 0o750))
	must(t, os.WriteFile(damaged, []byte("?"), 0o600))
	_, err = server.Start(wasm(t, nil, dir))
	wantError(t, err, filepath.ToSlash(damaged))
	must(t, os.Remove(damaged))
	start(t, wasm(t, nil, dir))
}

func TestControlsAndLogCross(t *testing.T) {
	var log bytes.Buffer
	options := wasm(t, mem.New(), "/data")
	options.Logger = slog.New(slog.NewJSONHandler(&log, nil))
	running, client := start(t, options)
	_, err := client.Create("/lock", nil, zk.FlagEphemeral, zk.WorldACL(zk.PermAll))
	must(t, err)
	id := client.SessionID()
	if sessions := running.Report(monitor.Sessions).Sessions; len(sessions) != 1 || sessions[0].ID != id {
		t.Fatalf("got sessions %v, want only %d", sessions, id)
	}
	if running.ExpireSession(id+1) || !running.ExpireSession(id) {
		t.Fatal("ExpireSession must find the open session, and no other")
	}
	running.AwaitCommits()
	if count := running.Report(0).EphemeralCount; count != 0 {
		t.Errorf("%d ephemerals outlived their session", count)
	}
	must(t, running.Close())
	if want := fmt.Sprintf(`"msg":"expiring a session","session":"%#x","timeoutMs":60000}`, id); !strings.Contains(log.String(), want) {
		t.Errorf("the log lacks %s:\n%s", want, &log)
	}
}

func TestWrongModuleIsRefused(t *testing.T) {
	const empty = "\x00asm\x01\x00\x00\x00"
	// One function, exported as paddock_abi_version, that returns 42.
	const newer = empty + "\x01\x05\x01\x60\x00\x01\x7f" + "\x03\x02\x01\x00" +
		"\x07\x17\x01\x13paddock_abi_version\x00\x00" + "\x0a\x06\x01\x04\x00\x41\x2a\x0b"

	_, err := wazerohost.Compile([]byte("#!/bin/sh"), wazerohost.Options{})
	wantError(t, err, "cannot compile the module")
	_, err = wazerohost.Compile([]byte(empty), wazerohost.Options{})
	wantError(t, err, "not Paddock's")
	_, err = wazerohost.Compile([]byte(newer), wazerohost.Options{MemoryLimitMiB: 5000})
	wantError(t, err, "make it from 32 to 4096")

	module, err := wazerohost.Compile([]byte(newer), wazerohost.Options{})
	must(t, err)
	defer module.Close()
	options := native(mem.New(), "/data")
	options.OpenEngine = module.OpenEngine
	_, err = server.Start(options)
	wantError(t, err, "the module speaks ABI version 42, and this host speaks version 1")
}

func TestInitializeFileAllowsOneEmptyStart(t *testing.T) {
	dir := t.TempDir()
	options, initialize := wasm(t, nil, dir), filepath.Join(dir, "initialize")
	options.Settings.CreateDatabase = false
	_, err := server.Start(options)
	wantError(t, err, "db.autocreate")
	must(t, os.WriteFile(initialize, nil, 0o600))
	start(t, options)
	if _, err := os.Stat(initialize); err == nil {
		t.Error("the file is still there")
	}
}
