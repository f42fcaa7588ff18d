package admin

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/replication"
	"github.com/paddock-zk/paddock/core/snapshot"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/fsbackend/mem"
	"github.com/paddock-zk/paddock/hosts/server"
)

func children(t *testing.T, conn *zk.Conn) string {
	names, _, err := conn.Children("/")
	must(t, err)
	return fmt.Sprint(slices.Sorted(slices.Values(names)))
}

func TestSnapshotThenRestore(t *testing.T) {
	onEachEngine(t, func(t *testing.T, options server.Options) {
		options.Settings.DataLogDir = "/logs"
		f := start(t, options)
		old := f.connect()
		oldSession := old.SessionID()
		create(t, old, "/kept")
		backup := f.want(200, "/kept", "/commands/snapshot", nil, login)
		create(t, old, "/undone")

		flipped := slices.Clone(backup)
		flipped[len(flipped)/2] ^= 1
		for _, bad := range [][]byte{{}, []byte("text"), backup[:len(backup)/2], flipped, append(slices.Clone(backup), 0)} {
			f.want(400, "nothing was changed", "/commands/restore", bad, login)
		}
		if got := children(t, old); got != "[kept undone zookeeper]" {
			t.Fatal(got)
		}

		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		_, _ = packer.Write(backup)
		must(t, packer.Close())
		answer := decode(t, f.want(200, `"last_zxid" : 2,`, "/commands/restore", packed.Bytes(), login))
		if _, err := options.Fs.Stat(answer["old_files"].([]any)[1].(string) + "/log.1"); err != nil {
			t.Error(err)
		}
		eventually(t, "the client that saw /undone got a new session", func() bool {
			return old.State() == zk.StateHasSession && old.SessionID() != oldSession
		})
		create(t, old, "/later")

		options.Fs = options.Fs.(*mem.Fs).CrashLosingAll()
		if got := children(t, start(t, options).connect()); got != "[kept later zookeeper]" {
			t.Error(got)
		}
	})
}

func TestRestoreWhileClientsWrite(t *testing.T) {
	options := serverOptions()
	options.Settings.SnapCount = 10
	f := start(t, options)
	backup := f.want(200, "", "/commands/snapshot", nil, login)
	var writers sync.WaitGroup
	for range 4 {
		conn := f.connect()
		create(t, conn, fmt.Sprint("/", conn.SessionID()))
		writers.Go(func() {
			for err := error(nil); err == nil; {
				_, err = conn.Create(fmt.Sprint("/", conn.SessionID(), "/n"), nil, zk.FlagSequence, open)
			}
		})
	}
	f.want(200, "", "/commands/restore", backup, login)
	writers.Wait()
	if got := children(t, f.connect()); got != "[zookeeper]" {
		t.Error(got)
	}
}

// A cuttingFs keeps what a power cut would leave before each rename, and can fail one.
type cuttingFs struct {
	*mem.Fs
	armed  bool
	failAt int
	cuts   []*mem.Fs
}

func (c *cuttingFs) Rename(from, to string) error {
	if c.armed {
		c.cuts = append(c.cuts, c.Clone().CrashLosingAll(), c.Clone().Crash(uint64(len(c.cuts))), c.Clone().Kill())
		c.failAt--
		if c.failAt == 0 {
			return errors.New("injected")
		}
	}
	return c.Fs.Rename(from, to)
}

func TestInterruptedRestoreLeavesOneWholeTree(t *testing.T) {
	source := start(t, serverOptions())
	create(t, source.connect(), "/new")
	backup := source.want(200, "", "/commands/snapshot", nil, login)
	trees := map[string]int{}
	for failAt, failed := 1, true; failed; failAt++ {
		options, disk := serverOptions(), &cuttingFs{Fs: mem.New(), failAt: failAt}
		options.Fs = disk
		f := start(t, options)
		create(t, f.connect(), "/old")
		uploaded, _, err := snapshot.Read(bytes.NewReader(backup), snapshot.Plain)
		must(t, err)
		failed = f.server.Reopen(func(dir store.Dir) error {
			disk.armed = true
			defer func() { disk.armed = false }()
			return dir.Repair(store.Resumption{State: uploaded, Zxid: 1 << 40, Format: f.web.options.Format})
		}) != nil
		trees[children(t, f.connect())]++
		for _, cut := range append(disk.cuts, disk.CrashLosingAll()) {
			trees[treeOn(t, cut)]++
		}
	}
	if len(trees) != 2 || trees["[new zookeeper]"] == 0 || trees["[old zookeeper]"] == 0 {
		t.Error(trees)
	}
}

func treeOn(t *testing.T, disk afero.Fs) string {
	var db *replication.Database
	restore := func(engine *replication.Engine) (_ replication.Replicator, err error) {
		db, err = engine.Restore(nil)
		return nil, err
	}
	_, err := core.Open(core.Options{Settings: serverOptions().Settings, Fs: disk, OpenReplicator: restore})
	must(t, err)
	var names []string
	for name := range db.State.Tree.Root().Children() {
		names = append(names, string(name))
	}
	return fmt.Sprint(slices.Sorted(slices.Values(names)))
}

func TestGuardedCommandsNeedEveryPermissionOnTheRoot(t *testing.T) {
	onEachEngine(t, func(t *testing.T, options server.Options) {
		options.Settings.SuperDigest = ""
		f := start(t, options, func(o *Options) { o.TransferInterval, o.AllowRestore = time.Hour, false })
		f.want(403, "", "/commands/snapshot", nil, login) // the open root of a new tree is not enough
		_, err := f.connect().SetACL("/", slices.Concat(
			zk.DigestACL(zk.PermAll&^zk.PermRead, "root", "hunter2"), zk.DigestACL(zk.PermAll&^zk.PermDelete, "other", "pw"), zk.WorldACL(zk.PermRead),
		), -1)
		must(t, err)
		for header, status := range map[string]int{"": 401, "Basic cm9vdA==": 401, "digest": 401, "x509": 401, "ip": 403, "digest root:wrong": 403, "digest other:pw": 403} {
			f.want(status, "", "/commands/snapshot", nil, "Authorization: "+header)
			f.want(status, "", "/commands/restore", []byte("x"), "Authorization: "+header)
		}
		f.want(200, `"error" : null`, "/commands/snapshot?streaming=false", nil, login)
		f.want(429, "admin.rateLimiterIntervalInMS", "/commands/snapshot", nil, login)
		f.want(503, "admin.restore.enabled", "/commands/restore", []byte("x"), login)
	})
}
