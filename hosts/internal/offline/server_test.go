package offline

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unicode"

	"github.com/go-zookeeper/zk"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/inspect"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/hosts/internal/show"
	"github.com/paddock-zk/paddock/hosts/server"
)

var open = zk.WorldACL(zk.PermAll)

func settingsFor(dataDir string) core.Settings {
	s := core.DefaultSettings()
	s.DataDir, s.PreAllocKB, s.MaxSessionTimeoutMs = dataDir, 16, 600_000
	return s
}

func serve(t *testing.T, options server.Options) *server.Server {
	t.Helper()
	running, err := server.Start(options)
	must(t, err)
	t.Cleanup(func() { _ = running.Close() })
	return running
}

func connect(t *testing.T, running *server.Server) *zk.Conn {
	t.Helper()
	conn, _, err := zk.Connect([]string{running.Addr()}, 10*time.Minute, zk.WithLogger(log.New(io.Discard, "", 0)))
	must(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func create(t *testing.T, conn *zk.Conn, path, data string, flags int32) {
	t.Helper()
	_, err := conn.Create(path, []byte(data), flags, open)
	must(t, err)
}

// shake returns the answer to a handshake. It fails if the server turns the client away.
func shake(t *testing.T, running *server.Server, hello wire.ConnectRequest) wire.ConnectResponse {
	t.Helper()
	socket, err := net.Dial("tcp", running.Addr())
	must(t, err)
	defer socket.Close()
	hello.TimeoutMs, hello.Password = 600_000, append(hello.Password, make([]byte, wire.PasswordSize)...)[:wire.PasswordSize]
	frame, mark := wire.BeginFrame(nil)
	_, err = socket.Write(wire.EndFrame(hello.Append(frame), mark))
	must(t, err)
	answer := make([]byte, 40)
	_, err = io.ReadFull(socket, answer)
	must(t, err)
	d := wire.NewDecoder(answer[4:])
	return d.ConnectResponse()
}

func TestLogSaysWhoDeletedANode(t *testing.T) {
	t.Parallel()
	for _, listed := range []bool{true, false} {
		var now atomic.Int64
		settings := settingsFor(t.TempDir())
		settings.ListClosedEphemerals = listed
		running := serve(t, server.Options{Settings: settings, Clock: func() core.Time { return core.Time{WallMs: now.Load(), ElapsedMs: now.Load()} }})
		alice, bob := connect(t, running), connect(t, running)
		for _, path := range []string{"/plain", "/plain-not", "/multi"} {
			create(t, alice, path, "", 0)
		}
		create(t, alice, "/lock", "", zk.FlagEphemeral)
		_, err := alice.CreateContainer("/box", nil, zk.FlagContainer, open)
		must(t, err)
		create(t, alice, "/box/x", "", 0)
		_, err = alice.Multi(&zk.DeleteRequest{Path: "/multi", Version: -1}, &zk.DeleteRequest{Path: "/absent"})
		if err == nil {
			t.Fatal("the multi should fail")
		}
		_, err = bob.Multi(&zk.DeleteRequest{Path: "/multi", Version: -1}, &zk.DeleteRequest{Path: "/box/x", Version: -1})
		must(t, err)
		must(t, bob.Delete("/plain", -1))
		must(t, bob.Delete("/plain-not", -1))
		owner := show.Session(alice.SessionID())
		running.ExpireSession(alice.SessionID())
		now.Store(61_000)
		running.Tick()
		running.AwaitCommits()

		for path, want := range map[string]string{
			"/plain": "1970-01-01T00:00:00.000Z  " + show.Session(bob.SessionID()) + "  delete /plain",
			"/multi": show.Session(bob.SessionID()) + "  multi: delete /multi",
			"/lock":  owner + "  closeSession: delete /lock",
			"/box":   "1970-01-01T00:01:01.000Z  server  deleteContainer /box",
		} {
			args := []string{"log", settings.DataDir, "--path", path, "--type", "delete", "--exact=" + fmt.Sprint(path == "/box")}
			if got := paddock(t, 0, args...); !strings.HasSuffix(got, want+"\n") || strings.Count(got, "\n") != 1 {
				t.Errorf("listed=%v: %q, want one line with %q", listed, got, want)
			}
		}
	}
}

func TestUsersTextCannotSteerATerminal(t *testing.T) {
	t.Parallel()
	const path, data = "/a\u202eb<&>", "\x1b[2J\n\u009b"
	dir := t.TempDir()
	conn := connect(t, serve(t, server.Options{Settings: settingsFor(dir)}))
	_, err := conn.Create(path, []byte(data), 0, append(zk.DigestACL(zk.PermAll, "eve\x1b]0;\a", "secret"), open...))
	must(t, err)
	text := paddock(t, 0, "dump", dir) + paddock(t, 0, "log", dir) + paddock(t, 0, "du", dir) + paddock(t, exitFound, "diff", dir, "--from", "0")
	if strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) || strings.Count(text, `"/a\u202eb<&>"`) != 4 {
		t.Errorf("%q", text)
	}
	var node inspect.Node
	must(t, json.Unmarshal([]byte(paddock(t, 0, "dump", dir, "--path", path, "--json")), &node))
	if hash := node.ACL[0].ID; node.Path != path || string(node.Data) != data || !strings.HasPrefix(hash, "eve\x1b") || strings.Contains(text, hash[len(hash)-20:]) {
		t.Errorf("%+v", node)
	}
}

func TestClientsAfterARestore(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	source := serve(t, server.Options{Settings: settingsFor(dir)})
	early := shake(t, source, wire.ConnectRequest{})
	conn := connect(t, source)
	create(t, conn, "/lock", "", zk.FlagEphemeral) // zxid 3
	late := shake(t, source, wire.ConnectRequest{})
	resume := func(s wire.ConnectResponse, seen int64) wire.ConnectRequest {
		return wire.ConnectRequest{SessionID: s.SessionID, Password: s.Password, LastZxidSeen: seen}
	}
	for _, endSessions := range []bool{false, true} {
		target := t.TempDir()
		paddock(t, 0, "restore", dir, "--at", "3", "--to", target, "--end-sessions="+fmt.Sprint(endSessions))
		restored := serve(t, server.Options{Settings: settingsFor(target)})
		hasLock, _, err := connect(t, restored).Exists("/lock")
		must(t, err)
		if resumed := shake(t, restored, resume(early, 3)).SessionID == early.SessionID; resumed == endSessions || hasLock == endSessions {
			t.Errorf("--end-sessions=%v: resumed is %v, and the lock is there: %v", endSessions, resumed, hasLock)
		}
		if shake(t, restored, resume(early, 4)).SessionID != 0 || shake(t, restored, resume(early, 3)).SessionID != 0 {
			t.Error("a session that had seen an undone write lives on")
		}
		if shake(t, restored, resume(late, 4)).SessionID != 0 {
			t.Error("a session from after the moment was resumed")
		}
		if shake(t, restored, wire.ConnectRequest{LastZxidSeen: 5<<32 + 1}).SessionID == 0 {
			t.Error("a client from a later epoch got no session")
		}
	}
}

// Each write is a multi that sets /a and /b to one number, so any tree that existed has them equal.
func TestBesideALoadedServer(t *testing.T) {
	t.Parallel()
	settings := settingsFor(t.TempDir())
	settings.DataLogDir, settings.SnapCount, settings.PurgeAfterSnapshot = t.TempDir(), 60, true
	running := serve(t, server.Options{Settings: settings})
	conn := connect(t, running)
	create(t, conn, "/a", "0", 0)
	create(t, conn, "/b", "0", 0)

	var writers sync.WaitGroup
	var written, acknowledged atomic.Int64
	var stop atomic.Bool
	defer func() { stop.Store(true); writers.Wait() }()
	for range 8 {
		writers.Go(func() {
			for !stop.Load() {
				n := written.Add(1)
				data := fmt.Appendf(nil, "%-*d", n%7*3000, n)
				results, err := conn.Multi(&zk.SetDataRequest{Path: "/a", Data: data, Version: -1}, &zk.SetDataRequest{Path: "/b", Data: data, Version: -1})
				if err != nil {
					t.Error(err)
					return
				}
				acknowledged.Store(results[0].Stat.Mzxid)
			}
		})
	}

	values := regexp.MustCompile(`(?m)^/[ab]  (.*)$`)
	for round := 0; (round < 25 || written.Load() < 1500) && !t.Failed(); round++ {
		source := []string{settings.DataDir, "--log-dir", settings.DataLogDir}
		run := func(args ...string) string { return paddock(t, 0, append(args, source...)...) }
		run("verify")
		run("log", "--path", "/a")
		floor, backup := acknowledged.Load(), filepath.Join(t.TempDir(), "backup")
		var result struct{ Keeps inspect.Summary }
		must(t, json.Unmarshal([]byte(run("restore", "--to", backup, "--json")), &result))
		if result.Keeps.Zxid < floor {
			t.Fatalf("the backup ends at zxid %#x, and %#x had been acknowledged", result.Keeps.Zxid, floor)
		}
		for _, dump := range []string{run("dump"), paddock(t, 0, "dump", backup)} {
			if found := values.FindAllStringSubmatch(dump, -1); len(found) != 2 || found[0][1] != found[1][1] {
				t.Fatalf("a tree that never existed:\n%s", dump)
			}
		}
	}
	paddock(t, exitFailed, "repair", settings.DataDir, "--log-dir", settings.DataLogDir, "--apply")
}
