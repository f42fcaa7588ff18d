//go:build compare

package zookeeper

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/direct"
	"github.com/paddock-zk/paddock/conformance/internal/launch"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/conformance/internal/treedump"
	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/snapshot"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/wire"
)

// expectTakeOver requires Paddock to serve an idle ZooKeeper's tree from a copy of its files.
// It also counts the logged digests that differ from the replayed tree's.
func expectTakeOver(t *testing.T, zooKeeper *launch.Server, c *client.Conn) (wrongDigests int, restored *store.Restored) {
	t.Helper()
	want, err := treedump.Walk(c.Do) // which writes nothing, so the log can end on a wrong digest
	must(t, err)
	settings := core.DefaultSettings()
	settings.DataDir, settings.PreAllocKB = copyOf(t, zooKeeper.Config).DataDir, 0
	dir := store.NewDir(afero.NewOsFs(), settings.DataDir, "")
	files, err := dir.List()
	must(t, err)

	restored, err = dir.Restore(files, store.RestoreOptions{})
	must(t, err)
	shadow, _, err := dir.ReadSnapshot(restored.Snapshot)
	must(t, err)
	_, err = dir.Restore(files, store.RestoreOptions{Listener: func(tx *txn.Txn, _ []byte) {
		_, _ = shadow.Apply(tx)
		if tx.HasDigest && tx.Digest != shadow.Tree.Digest() {
			wrongDigests++
		}
	}})
	must(t, err)

	host, err := direct.Open(dir.Fs, settings, [32]byte{}, nil)
	must(t, err)
	conn, err := host.Join(client.NewSession())
	must(t, err)
	got, err := treedump.Walk(conn.Do)
	must(t, err)
	must(t, host.Engine.Close(host.Now))
	expectTree(t, "Paddock", want, got)
	return wrongDigests, restored
}

func set(path string) proto.Request {
	return proto.Request{Op: wire.OpSetData, Path: path, Data: []byte("set"), Version: wire.AnyVersion}
}

func TestZooKeepersWrongDigests(t *testing.T) {
	t.Parallel()
	config := baseConfig()
	config.DataDir = t.TempDir()
	writeFullCounter(t, config.DataDir, "/full")
	zooKeeper := launch.ZooKeeper39(t).Start(t, config)
	c := client.Open(t, zooKeeper.Addr)
	c.Must(t, proto.Create("/p", nil, wire.ModePersistent))

	odd := func(op wire.Op, mode wire.CreateMode) []proto.Request {
		create := proto.Create(fmt.Sprint("/p/", op, mode), nil, mode)
		create.Op = op
		return []proto.Request{create}
	}
	sequential := func(parent string) proto.Request {
		return proto.Create(parent+"/s-", nil, wire.ModePersistentSequential)
	}
	nullID := proto.Create("/p/null", nil, wire.ModePersistent)
	nullID.ACL[0].ID = proto.Null
	aborted := proto.Request{Op: wire.OpMulti, Items: []proto.Request{proto.Create("/full/x/y", nil, wire.ModePersistent), nullID}}
	before := 0
	for _, quirk := range []struct {
		name     string
		requests []proto.Request
		races    bool // it shows only if the requests are pending together
	}{
		{"create with the container flag", odd(wire.OpCreate, wire.ModeContainer), false},
		{"createContainer with no flag", odd(wire.OpCreateContainer, wire.ModePersistent), false},
		{"createContainer with the ephemeral flag", odd(wire.OpCreateContainer, wire.ModeEphemeral), false},
		{"a counter that overflows", []proto.Request{proto.Create("/full/over", nil, wire.ModePersistent)}, false},
		{"the root and its child in a multi", []proto.Request{{Op: wire.OpMulti, Items: []proto.Request{set("/"), sequential("")}}}, false},
		{"the root and its children pipelined", slices.Repeat([]proto.Request{set("/"), sequential(""), set("/p")}, 20), true},
		{"writes behind a multi that throws", slices.Repeat([]proto.Request{aborted, set("/p")}, 20), true},
	} {
		wrong := before
		for try := 0; wrong == before && (try == 0 || quirk.races && try < 50); try++ {
			_, err := c.Do(quirk.requests...)
			must(t, err)
			wrong, _ = expectTakeOver(t, zooKeeper, c)
		}
		t.Logf("%s: %d wrong digests", quirk.name, wrong-before)
		if wrong == before {
			t.Errorf("%s: ZooKeeper logged no wrong digest", quirk.name)
		}
		c.Must(t, set("/p"))
		before, _ = expectTakeOver(t, zooKeeper, c)
		if before != wrong {
			t.Errorf("%s: the digests stay wrong with nothing pending", quirk.name)
		}
	}
}

// writeFullCounter starts a directory with a node that has had as many children as can be counted.
func writeFullCounter(t *testing.T, dataDir, path string) {
	t.Helper()
	s := state.New()
	s.LastZxid = 1
	s.Tree.Create([]byte(path), nil, []byte(acl.Open), 0, 1, tree.Stamp{Zxid: 1})
	s.Tree.Create([]byte(path+"/x"), nil, []byte(acl.Open), 0, math.MaxInt32, tree.Stamp{Zxid: 1})
	must(t, os.Mkdir(filepath.Join(dataDir, store.VersionDir), 0o750))
	must(t, store.NewDir(afero.NewOsFs(), dataDir, "").WriteSnapshot(s, snapshot.Format{WithDigest: true, WithZxid: true}))
}

// Not parallel, since it sets a variable. Up to Java 17 this property is what LANG=C comes to.
func TestZooKeepersDigestsInASCII(t *testing.T) {
	t.Setenv("_JAVA_OPTIONS", "-Dfile.encoding=ANSI_X3.4-1968")
	program := launch.ZooKeeper39(t)
	zooKeeper := program.Start(t, baseConfig())
	c := client.Open(t, zooKeeper.Addr)
	c.Must(t, proto.Create("/é", nil, wire.ModePersistent))
	c.Must(t, proto.Create("/é/日本", nil, wire.ModeEphemeral))
	c.Must(t, set("/"))
	if wrong, _ := expectTakeOver(t, zooKeeper, c); wrong != 3 {
		t.Errorf("%d digests are not UTF-8's, want 3", wrong)
	}
	zooKeeper.Kill()
	zooKeeper = program.Start(t, zooKeeper.Config)
	expectTakeOver(t, zooKeeper, client.MustConnect(t, zooKeeper.Addr, client.Resume(c.Session)))
}

func TestZooKeepersStartThatDeletesTTLNodes(t *testing.T) {
	t.Parallel()
	program := launch.ZooKeeper39(t)
	zooKeeper := program.Start(t, baseConfig())
	c := client.Open(t, zooKeeper.Addr)
	create := proto.Create("/ttl", nil, wire.ModeTTL)
	create.TTL = 1 << 30
	c.Must(t, create)
	c.Must(t, set("/zookeeper"))
	zooKeeper.Kill()

	zooKeeper = program.Start(t, zooKeeper.Config.With("extendedTypesEnabled=false"))
	c = client.MustConnect(t, zooKeeper.Addr, client.Resume(c.Session))
	c.Expect(t, wire.NoNode, proto.Request{Op: wire.OpExists, Path: "/ttl"})
	_, restored := expectTakeOver(t, zooKeeper, c)
	summary, err := store.Dir{Fs: afero.NewOsFs()}.CheckSnapshot(restored.Snapshot)
	must(t, err)
	if summary.DigestZxid == 0 || summary.Digest == restored.State.Tree.Digest() {
		t.Errorf("the snapshot's digest is not the one from before the deletion: %+v", summary)
	}
	c.Must(t, set("/"))
	expectTakeOver(t, zooKeeper, c)
}

func TestZooKeepersRepeatedZxid(t *testing.T) {
	t.Parallel()
	zooKeeper := launch.ZooKeeper39(t).Start(t, baseConfig())
	c := client.Open(t, zooKeeper.Addr)
	undecodable := proto.Request{Op: wire.OpSetData, Path: "/", Cut: 1}
	written := c.Must(t, set("/"))
	c.Expect(t, wire.MarshallingError, undecodable)
	expectTakeOver(t, zooKeeper, c)
	if next := c.Must(t, set("/")); next.Zxid != written.Zxid+1 {
		t.Errorf("the write after zxid %#x and an undecodable one has %#x", written.Zxid, next.Zxid)
	}
	expectTakeOver(t, zooKeeper, c)

	log, err := os.ReadFile(filepath.Join(zooKeeper.Config.DataDir, store.VersionDir, "log.1"))
	must(t, err)
	headerOf := func(cxid int32) string {
		return string(wire.AppendInt64(wire.AppendInt32(wire.AppendInt64(nil, c.Session.SessionID), cxid), written.Zxid))
	}
	if !strings.Contains(string(log), headerOf(written.Xid)) || !strings.Contains(string(log), headerOf(written.Xid+1)) {
		t.Error("the log does not have that zxid twice")
	}
}

func TestHugeCloseSession(t *testing.T) {
	t.Parallel()
	closeHugeSession := func(server *launch.Server) {
		c := client.Open(t, server.Addr)
		for i := range 250 {
			c.Must(t, proto.Create(fmt.Sprintf("/%010000d", i), nil, wire.ModeEphemeral))
		}
		c.Must(t, proto.Request{Op: wire.OpCloseSession})
	}
	t.Run("Paddock loads ZooKeeper's", func(t *testing.T) {
		t.Parallel()
		zooKeeper := launch.ZooKeeper39(t).Start(t, baseConfig())
		closeHugeSession(zooKeeper)
		if _, restored := expectTakeOver(t, zooKeeper, client.Open(t, zooKeeper.Addr)); restored.ReplayedBytes < 5_000_000 {
			t.Errorf("replayed %d bytes, too few to hold each path twice", restored.ReplayedBytes)
		}
	})
	t.Run("ZooKeeper loads Paddock's", func(t *testing.T) {
		t.Parallel()
		program, paddock := launch.ZooKeeper39(t), faultlessSubject(t).Start(t, baseConfig())
		closeHugeSession(paddock)
		want := dump(t, paddock)
		paddock.Kill()
		zooKeeper := program.Start(t, paddock.Config)
		expectTree(t, program.Name, want, dump(t, zooKeeper))
		expectCleanLoad(t, zooKeeper)
	})
}
