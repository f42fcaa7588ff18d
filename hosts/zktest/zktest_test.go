package zktest_test

import (
	"fmt"
	"io/fs"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/wire"
	paddock "github.com/paddock-zk/paddock/hosts/server"
	"github.com/paddock-zk/paddock/hosts/zktest"
)

func BenchmarkStart(b *testing.B) {
	for b.Loop() {
		server, err := zktest.New()
		must(b, err)
		b.StopTimer()
		server.Close()
		b.StartTimer()
	}
}

func TestServersShareNothing(t *testing.T) {
	t.Parallel()
	for i := range 16 {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			server := zktest.Start(t)
			for n := range 5 {
				open(t, server.Addr()).expect(wire.OK, create(fmt.Sprint("/", n), wire.ModePersistent))
				server.Restart()
			}
		})
	}
}

func TestTheTestsEndClosesTheServer(t *testing.T) {
	t.Parallel()
	var c *rawClient
	t.Run("inner", func(inner *testing.T) { c = open(t, zktest.Start(inner).Addr()) })
	c.expectClose()
}

func TestSessionAndPortOutlastTheServer(t *testing.T) {
	t.Parallel()
	for _, end := range []func(*zktest.Server){(*zktest.Server).Stop, (*zktest.Server).Crash} {
		server := zktest.Start(t)
		c := open(t, server.Addr())
		c.expect(wire.OK, create("/mine", wire.ModeEphemeral))

		end(server)
		end(server)
		c.expectClose()
		dial(t, server.Addr()).expectClose()
		if thief, err := net.Listen("tcp", server.Addr()); err == nil {
			thief.Close()
			t.Fatal("the port was free")
		}

		server.Restart()
		dial(t, server.Addr()).greet(c.session).awaitSession().expect(wire.OK, get("/mine"))
	}
}

func TestCrashLosesWhatWasNotSynced(t *testing.T) {
	t.Parallel()
	server := zktest.Start(t, zktest.WithSettings(func(s *core.Settings) { s.ForceSync = false }))
	open(t, server.Addr()).expect(wire.OK, create("/unsynced", wire.ModePersistent))
	server.Crash()
	server.Restart()
	open(t, server.Addr()).expect(wire.NoNode, get("/unsynced"))
}

func TestExpireSession(t *testing.T) {
	t.Parallel()
	server := zktest.Start(t)
	a, b := open(t, server.Addr()), open(t, server.Addr())
	a.expect(wire.OK, create("/mine", wire.ModeEphemeral))
	if !server.ExpireSession(a.id()) || server.ExpireSession(a.id()) {
		t.Error("want true for an open session, and then false")
	}
	b.expect(wire.NoNode, get("/mine"))
	a.expectClose()
}

func TestAdvanceExpiresOnlyWhoIsCutOff(t *testing.T) {
	t.Parallel()
	server := zktest.Start(t, zktest.WithManualClock())
	stalled, dropped, live := open(t, server.Addr()), open(t, server.Addr()), open(t, server.Addr())
	live.expect(wire.OK, create("/box", wire.ModeContainer))
	stalled.expect(wire.OK, create("/box/stalled", wire.ModeEphemeral))
	dropped.expect(wire.OK, create("/dropped", wire.ModeEphemeral))
	server.Advance(time.Hour)

	server.Stall(stalled.id())
	server.DropConnections(dropped.id())
	server.Advance(10 * time.Second)
	live.expect(wire.OK, get("/box/stalled"))
	live.expect(wire.OK, get("/dropped"))
	server.Advance(200 * time.Millisecond)
	live.expect(wire.NoNode, get("/box"))
	live.expect(wire.NoNode, get("/dropped"))
}

func TestAdvanceDrivesTimesAndTTLs(t *testing.T) {
	t.Parallel()
	server := zktest.Start(t, zktest.WithManualClock())
	c, start := open(t, server.Addr()), server.Now()
	server.Advance(90 * time.Minute)
	for i := range 100 {
		c.expect(wire.OK, create(fmt.Sprint("/lease", i), wire.ModeTTL))
	}
	server.Advance(time.Second)
	reply := c.expect(wire.OK, get("/lease0"))
	reply.Buffer()
	if got, want := reply.Stat().Ctime, start.Add(90*time.Minute).UnixMilli(); got != want {
		t.Errorf("ctime is %d, want %d", got, want)
	}
	server.Advance(100 * time.Millisecond)
	c.expect(wire.NoNode, get("/lease99"))
}

// recorder is a test that notes its failures.
type recorder struct {
	testing.TB
	failures string
}

func (r *recorder) Error(args ...any) { r.failures += fmt.Sprintln(args...) }

func TestMisuseFailsTheTest(t *testing.T) {
	t.Parallel()
	r := &recorder{TB: t}
	zktest.Start(r, zktest.WithManualClock()).Advance(-time.Second)
	server := zktest.Start(r)
	server.Advance(time.Second)
	server.Stall(0)()
	server.DropConnections(7)
	<-server.LoseNextReply("lock")
	server.Close()
	server.Restart()
	for _, want := range []string{"turn the clock back", "WithManualClock", "never had the session 0x0", "never had the session 0x7", "starts with a slash", "Restart after Close"} {
		if !strings.Contains(r.failures, want) {
			t.Errorf("%q is not among the failures:\n%s", want, r.failures)
		}
	}
}

func TestBadSeedsAreRefused(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"", "relative", "/a/", "/a//b", "/a/../b", "/a\n/b"} {
		_, err := zktest.New(zktest.WithTree(map[string]string{path: ""}))
		if want := fmt.Sprintf("cannot seed %q: a path starts with a slash", path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	for want, option := range map[string]zktest.Option{
		"jute.maxbuffer":   zktest.WithTree(map[string]string{"/big": strings.Repeat("x", 1<<20)}),
		"has no version-2": zktest.WithDataDir(t.TempDir()),
		"tickTime":         zktest.WithSettings(func(s *core.Settings) { s.TickMs = -1 }),
	} {
		if _, err := zktest.New(option); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestSeedDirectoryIsCopied(t *testing.T) {
	t.Parallel()
	root, settings := t.TempDir(), core.DefaultSettings()
	settings.DataDir, settings.DataLogDir, settings.PreAllocKB = root+"/data", root+"/logs", 16
	original, err := paddock.Start(paddock.Options{Settings: settings})
	must(t, err)
	writer := open(t, original.Addr())
	writer.expect(wire.OK, create("/old", wire.ModePersistent), create("/changed", wire.ModePersistent))
	writer.Close()
	must(t, original.Close())
	before := readFiles(t, root)

	tree := map[string]string{"/changed": "1", "/old/deep/new": "2", "/": "3"}
	server := zktest.Start(t, zktest.WithTree(tree), zktest.WithDataDir(settings.DataDir), zktest.WithDataDir(settings.DataLogDir))
	server.DropConnections(writer.id()) // a stored session is a known one
	server.Crash()
	server.Restart()
	c := dial(t, server.Addr()).greet(writer.session).awaitSession()
	for path, want := range tree {
		if got := c.expect(wire.OK, get(path)).Text(); got != want {
			t.Errorf("%s holds %q, want %q", path, got, want)
		}
	}
	server.Close()
	if diff := cmp.Diff(before, readFiles(t, root)); diff != "" {
		t.Errorf("the seed changed:\n%s", diff)
	}
}

func readFiles(t *testing.T, root string) map[string][]byte {
	files, dir := map[string][]byte{}, os.DirFS(root)
	must(t, fs.WalkDir(dir, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path], err = fs.ReadFile(dir, path)
		}
		return err
	}))
	return files
}
