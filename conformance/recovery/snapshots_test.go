package recovery

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/snapshot"
	"github.com/paddock-zk/paddock/core/store"
)

var snapshotFormat = snapshot.Format{WithDigest: true, WithZxid: true}

func (d directory) withDamaged(t *testing.T, snapshots ...store.File) directory {
	t.Helper()
	for _, file := range snapshots {
		d = d.flipped(t, file.Path, int(file.Size/2))
	}
	return d
}

func TestDamagedSnapshotFallsBackOnlyIfTheLogsReach(t *testing.T) {
	forAllDirectories(t, func(t *testing.T, d directory) {
		snapshot, logs := d.newestSnapshot(t), d.list(t).Logs
		cut := d.clone()
		cut.write(t, snapshot.Path, d.read(t, snapshot.Path)[:snapshot.Size/2])
		for _, damaged := range []directory{d.withDamaged(t, snapshot), cut} {
			damaged.expectWholeTree(t, "unusable snapshot", snapshot.Path)
			damaged.without(t, logs[:len(logs)-1]...).expectRefusal(t, snapshot.Path)
			damaged.without(t, logs[len(logs)-2:]...).expectRefusal(t, snapshot.Path, hex(snapshot.Zxid))
		}
	})
}

func TestNoGoodSnapshotIsRefusedUnlessTheLogsAreWhole(t *testing.T) {
	forAllDirectories(t, func(t *testing.T, d directory) {
		files := d.list(t)
		d.without(t, files.Snapshots...).expectRefusal(t, "no snapshot")
		damaged := d.withDamaged(t, files.Snapshots...)
		if files.Logs[0].Zxid == 1 {
			damaged.expectWholeTree(t, "unusable snapshot")
		}
		damaged.without(t, files.Logs[0]).expectRefusal(t, last(files.Snapshots).Path)
	})
}

func TestDamageInUnneededFilesIsNoObstacle(t *testing.T) {
	forAllDirectories(t, func(t *testing.T, d directory) {
		files := d.list(t)
		needed := files.LogsFrom(d.newestSnapshot(t).Zxid + 1)
		for _, file := range slices.Concat(files.Snapshots[:len(files.Snapshots)-1], files.Logs[:len(files.Logs)-len(needed)]) {
			d.write(t, file.Path, bytes.Repeat([]byte("ruined"), 100))
		}
		d.expectWholeTree(t)
	})
}

func TestDamageThatTheSnapshotCoversIsNoObstacle(t *testing.T) {
	t.Parallel()
	test := func(t *testing.T, d directory) {
		// As if the server had stopped just after a snapshot.
		restored, err := d.dir().Restore(d.list(t), store.RestoreOptions{})
		must(t, err)
		uncovered := d.clone()
		must(t, d.dir().WriteSnapshot(restored.State, snapshotFormat))

		log := d.newestLog(t)
		records := d.records(t, log)
		for _, offset := range []int{0, 7} {
			d.flipped(t, log.Path, offset).expectWholeTree(t, log.Path)
		}
		for _, r := range []record{records[0], records[len(records)/2], last(records)} {
			for _, field := range []int{6, lengthOffset, payloadOffset - 1, zxidOffset + 7, typeOffset, len(r.bytes) - 1} {
				d.flipped(t, log.Path, r.offset+field).expectWholeTree(t, log.Path)
			}
		}

		// The same damage is no longer harmless if it may hide one record more.
		final, before := last(records), records[len(records)-2]
		restored, err = uncovered.dir().RestoreAt(uncovered.list(t), before.zxid(), store.RestoreOptions{})
		must(t, err)
		must(t, uncovered.dir().WriteSnapshot(restored.State, snapshotFormat))
		uncovered = uncovered.flipped(t, log.Path, final.offset+typeOffset)
		uncovered.expectRefusal(t, log.Path, atOffset(final.offset))
		uncovered.flipped(t, log.Path, before.offset+typeOffset).expectRefusal(t, log.Path, atOffset(before.offset))
	}
	t.Run("Paddock", func(t *testing.T) { test(t, paddockDirectory(t, "", "")) })
	t.Run("ZooKeeper", func(t *testing.T) { test(t, zooKeeperDirectory(t, "ensemble")) })
}

func TestPurgeKeepsWhatRestoreNeeds(t *testing.T) {
	t.Parallel()
	test := func(t *testing.T, d directory) {
		d.settings.PurgeIntervalHours, d.settings.SnapCount = 1, math.MaxInt32
		snapshots := d.list(t).Snapshots
		for damaged := range snapshots {
			purged := d.withDamaged(t, snapshots[len(snapshots)-damaged:]...).clone()
			host := purged.open(t)
			host.Engine.Tick(host.Now)
			// The server may die after any step of its first snapshot and purge.
			for host.Engine.Step(core.Background, host.Now) {
				purged.expectWholeTree(t)
			}
			if damaged == 0 && purged.list(t).Logs[0].Zxid == 1 {
				t.Error("nothing was purged")
			}
		}
	}
	forPaddocksDirectories(t, test)
	t.Run("ZooKeeper", func(t *testing.T) { test(t, zooKeeperDirectory(t, "standalone")) })
}
