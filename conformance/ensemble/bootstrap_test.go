package ensemble

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/direct"
	"github.com/paddock-zk/paddock/core/snapshot"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/txnlog"
	"github.com/paddock-zk/paddock/core/wire"
)

// serveStandalone has a standalone server make nodes in the machine's directory.
func (m *machine) serveStandalone(paths ...string) {
	w := m.w
	host, err := direct.Open(m.disk.fs, w.settings, [32]byte{byte(w.random.Uint32()), byte(m.id)}, nil)
	w.must(err)
	c, err := host.Join(client.NewSession())
	w.must(err)
	for _, path := range paths {
		_, err := c.Do(create(path))
		w.must(err)
	}
	w.must(host.Engine.Close(host.Now))
}

func zxidsOf(epoch, count int64) (zxids []int64) {
	for i := range count {
		zxids = append(zxids, epoch<<32+i+1)
	}
	return zxids
}

func pathAt(zxid int64) string { return fmt.Sprintf("/z%x", zxid) }

// writeAsZooKeeper adds a log that creates a node at each zxid.
func (m *machine) writeAsZooKeeper(zxids []int64, currentEpoch, acceptedEpoch int64) {
	w, dir := m.w, m.dir()
	m.zooKeepersEpoch = currentEpoch
	w.must(dir.Fs.MkdirAll(dir.SnapshotDir, 0o755))
	w.must(dir.Fs.MkdirAll(dir.LogDir, 0o755))
	w.must(dir.WriteSnapshot(state.New(), snapshot.Format{}))
	var records []byte
	for _, zxid := range zxids {
		change := txn.Change{Type: wire.OpCreate, Path: []byte(pathAt(zxid)), ACL: openACL(), Version: txn.NextCversion}
		t := txn.Txn{Header: txn.Header{Session: 1, Zxid: zxid, Type: wire.OpCreate}, Changes: []txn.Change{change}}
		records = txnlog.AppendRecord(records, t.Append(nil), false)
	}
	file, err := dir.Fs.Create(filepath.Join(dir.LogDir, store.LogName(zxids[0])))
	w.must(err)
	log, err := txnlog.NewWriter(file, 0)
	w.must(err)
	w.must(log.Append(records))
	w.must(log.Close())
	w.must(dir.WriteSmallFile("currentEpoch", fmt.Append(nil, currentEpoch), false))
	w.must(dir.WriteSmallFile("acceptedEpoch", fmt.Append(nil, acceptedEpoch), false))
	for _, folder := range []string{dir.LogDir, filepath.Dir(dir.LogDir), filepath.Dir(dir.SnapshotDir), "/"} {
		w.must(store.Dir{Fs: dir.Fs, SnapshotDir: folder}.Sync())
	}
}

func openACL() []byte {
	list := wire.AppendInt32(wire.AppendInt32(nil, 1), int32(wire.PermAll))
	return wire.AppendBuffer(wire.AppendBuffer(list, []byte("world")), []byte("anyone"))
}

// inheritFromZooKeeper leaves the voters as an ensemble that stopped in its second epoch would.
func (w *world) inheritFromZooKeeper() {
	first, committed := zxidsOf(1, 5), w.upTo(6)
	for _, zxid := range slices.Concat(first, zxidsOf(2, committed)) {
		w.history.inherited = append(w.history.inherited, pathAt(zxid))
	}
	voters := filter(w.machines, func(m *machine) bool { return w.membership.Votes(m.id) })
	for i, m := range shuffled(w, voters) {
		switch {
		case i < w.membership.Quorum(): // has all that is committed, and maybe more
			m.writeAsZooKeeper(slices.Concat(first, zxidsOf(2, committed+w.upTo(3))), 2, 2+w.upTo(1))
		case w.oneIn(2):
			m.writeAsZooKeeper(slices.Concat(first, zxidsOf(2, w.upTo(committed))), 2, 2)
		default: // never joined the second epoch, and may have what that dropped
			m.writeAsZooKeeper(zxidsOf(1, 3+w.upTo(5)), 1, 1+w.upTo(1))
		}
	}
}

func TestBackToZooKeeperAndForthAgain(t *testing.T) {
	runStory(t, 6, func(w *world) {
		w.startEnsemble(3)
		path := w.leader().fill(3)
		w.await("the members to reach one zxid", w.sameZxid)
		for _, m := range w.machines {
			m.halt()
		}
		const epoch = 100
		for _, m := range shuffled(w, w.machines)[:pick(w, 2, 3)] { // one may have been down all the while
			m.writeAsZooKeeper(zxidsOf(epoch, 2), epoch, epoch)
		}
		for _, m := range shuffled(w, w.machines) {
			m.start()
			w.sleep(w.upTo(second))
		}
		w.expectEverywhere(path, pathAt(epoch<<32+2))
	})
}

func TestMemberServedStandaloneBeginsTheEnsembleAgain(t *testing.T) {
	runStory(t, 6, func(w *world) {
		w.startEnsemble(3)
		survivor := pick(w, w.machines...)
		path := survivor.fill(3)
		for _, m := range w.machines {
			m.halt()
		}
		survivor.serveStandalone("/alone")
		for _, m := range w.others(survivor) {
			m.wipe()
		}
		w.rules = raftRules{}
		w.startAll()
		w.expectEverywhere(path, "/alone")
	})
}
