package store

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/tree"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/txnlog"
	"github.com/paddock-zk/paddock/core/wire"
)

var undecodable = txn.Change{Type: wire.OpError, Err: wire.MarshallingError}

func TestLogThatOpensWithARepeatedZxid(t *testing.T) {
	f := newFixture(t)
	f.write(createOf("/a"))
	f.snapshot()
	f.write(createOf("/b"))
	f.roll()
	f.append(&txn.Txn{Header: txn.Header{Zxid: f.state.LastZxid, Type: wire.OpError}, Changes: []txn.Change{undecodable}})
	f.expectRestored()
}

func TestCloseSessionLargerThanZooKeeperReads(t *testing.T) {
	f := newFixture(t)
	closing := &txn.Txn{Header: txn.Header{Session: 1, Type: wire.OpCloseSession}}
	for i := range 250 {
		create := createOf(fmt.Sprintf("/%010000d", i))
		create.Ephemeral, closing.Ephemerals = true, append(closing.Ephemerals, create.Path)
		f.write(create)
	}
	closing.Zxid = f.state.LastZxid + 1
	f.apply(closing)
	f.append(closing)
	f.expectRestored()
}

func TestSecondHistoryIsRefused(t *testing.T) {
	f := newFixture(t)
	f.write(createOf("/a"), createOf("/b"), createOf("/c"))
	f.roll()
	f.state.LastZxid = 2
	f.write(createOf("/d"))
	f.expectRefused("a second, different history from zxid 0x3")
}

func TestHoleInTheLastBatch(t *testing.T) {
	big := setOf("/", bytes.Repeat([]byte{'x'}, 2000))
	for _, laterBatch := range []bool{false, true} {
		f := newFixture(t)
		s := f.open(f.options())
		f.commit(s, createOf("/a"))
		acknowledged := f.expectRestored().State
		f.commit(s, big, big, big)
		if laterBatch {
			f.commit(s, big)
		}
		f.edit(f.logPath(1), func(b []byte) []byte { clear(b[512:1024]); return b })
		f.state = acknowledged
		if laterBatch {
			f.expectRefused("after zxid 0x1, up to 0x5")
		} else if f.expectRestored().Tail.TornEnd == 0 {
			t.Error("the rest of the batch was not set aside")
		}
	}
}

// ZooKeeper leaves a torn write where it is, and uses its zxid again in the next log.
func TestOldTornTailOfZooKeepers(t *testing.T) {
	f := newFixture(t)
	f.write(createOf("/a"))
	f.append(&txn.Txn{Header: txn.Header{Zxid: 2, Type: wire.OpCreate}, Changes: []txn.Change{createOf("/torn")}})
	f.edit(f.logPath(1), func(b []byte) []byte { return b[:len(b)-9] })
	f.roll()
	f.write(createOf("/b"))
	f.expectRestored()
}

// A start removes an empty log, so what it served on that log's word the next start would refuse.
func TestEmptyLogExcusesNoDamageBeforeIt(t *testing.T) {
	for _, torn := range []bool{false, true} {
		f := newFixture(t)
		f.write(createOf("/a"))
		f.append(&txn.Txn{Header: txn.Header{Zxid: 2, Type: wire.OpCreate}, Changes: []txn.Change{createOf("/second")}})
		f.must(afero.WriteFile(f.dir.Fs, f.logPath(2), nil, fileMode))
		if !torn {
			f.edit(f.logPath(1), func(b []byte) []byte { return bytes.Replace(b, []byte("second"), []byte("secomd"), 1) })
			f.expectRefused("a bad checksum")
			continue
		}
		f.edit(f.logPath(1), func(b []byte) []byte { return b[:len(b)-9] })
		f.must(f.open(f.options()).Close())
		f.expectRestored()
	}
}

func TestSnapshotsNameShowsWhereAnEpochCannotEnd(t *testing.T) {
	f := newFixture(t)
	f.write(createOf("/a"))
	f.roll()
	f.write(txn.Change{Type: wire.OpCreateSession}) // which no digest covers
	f.snapshot()
	f.roll()
	f.newEpoch()
	f.write(createOf("/b"))
	f.edit(f.list().Snapshots[1].Path, func(b []byte) []byte { return b[:50] })
	f.expectRestored()
	f.must(f.dir.Fs.Remove(f.logPath(2)))
	f.expectRefused("history jumps from zxid 0x1")
}

// quirks each end on a transaction whose digest ZooKeeper may get wrong.
var quirks = map[string][]txn.Change{
	"the root, then its child": {setOf("/", nil), createOf("/top")},
	"a child, then the root":   {createOf("/top"), setOf("/", nil)},
	"after an exception":       {undecodable, setOf("/p", nil)},
}

func (f *fixture) writeQuirk(changes []txn.Change) {
	f.write(createOf("/p"), changes[0])
	f.offBy = 12345
	f.write(changes[1], createOf("/p/pending"))
}

func TestQuirkExcusesOnlyItsOwnRun(t *testing.T) {
	for name, changes := range quirks {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.writeQuirk(changes)
			if notes := f.expectRestored().Notes; len(notes) != 1 {
				t.Errorf("notes: %q", notes)
			}
			f.snapshot()
			f.write(createOf("/p/still-pending"))
			f.expectRestored()

			f.offBy = 0
			f.write(slices.Repeat([]txn.Change{setOf("/p", nil)}, maxPendingTxns)...)
			f.offBy = 1
			f.write(createOf("/altered"))
			f.expectRefused("differs from the digest")
		})
	}
}

func TestQuirkHidesNoLogMissingBeforeAnEpoch(t *testing.T) {
	for name, changes := range quirks {
		for _, opening := range []txn.Change{createOf("/p/é"), setOf("/", nil), createOf("/other")} {
			t.Run(name, func(t *testing.T) {
				f := newFixture(t)
				f.writeQuirk(changes)
				f.roll()
				missing := f.logPath(f.state.LastZxid + 1)
				f.write(createOf("/p/lost"))
				f.roll()
				f.newEpoch()
				f.offBy = 0
				f.write(opening)
				f.expectRestored()
				f.must(f.dir.Fs.Remove(missing))
				f.expectRefused("restore the missing log, which goes on after zxid 0x4")
			})
		}
	}
}

func TestPaddocksDigestsHaveNoExcuse(t *testing.T) {
	f := newFixture(t)
	s := f.open(f.options())
	f.commit(s, setOf("/", nil))
	f.offBy = 1
	f.commit(s, createOf("/top"))
	f.expectRefused("differs from the digest stored for zxid 0x2")
}

func TestDigestsInOtherCharsetsAreStillChecked(t *testing.T) {
	for _, encode := range [][]string{{"é", "?", "日", "?"}, {"é", "\xe9", "日", "?"}} {
		f := newFixture(t)
		write := func(change txn.Change) {
			next := f.next(change)
			next.Digest = f.offBy + f.state.Tree.DigestIf(f.state.Tree.Root().Subtree(), func(path []byte, owner tree.Owner) ([]byte, tree.Owner) {
				for pair := range slices.Chunk(encode, 2) {
					path = bytes.ReplaceAll(path, []byte(pair[0]), []byte(pair[1]))
				}
				return path, owner
			})
			f.append(next)
		}
		for _, change := range []txn.Change{
			createOf("/é"), createOf("/é/日"), createOf("/a"), setOf("/é", []byte("x")), {Type: wire.OpDelete, Path: []byte("/é/日")},
		} {
			write(change)
			f.expectRestored()
		}
		f.offBy = 1
		write(setOf("/é", nil))
		f.expectRefused("differs from the digest stored for zxid 0x6")
	}
}

func TestSnapshotOfAnotherHistoryIsRefused(t *testing.T) {
	f, other := newFixture(t), newFixture(t)
	f.write(createOf("/a"), createOf("/a/b"), setOf("/a", nil))
	other.write(createOf("/a"), createOf("/a/c"))
	f.must(f.dir.WriteSnapshot(other.state, fullFormat))
	f.expectRefused("differs from the digest stored for zxid 0x3")
}

// FuzzRestore gives restore any bytes for a snapshot and two logs. With mend set it
// corrects the checksums of the first log's records, so that any transaction gets applied.
func FuzzRestore(fuzz *testing.F) {
	seed := newFixture(fuzz)
	seed.write(createOf("/a"), createOf("/zookeeper/quota/a"), createOf("/zookeeper/quota/a/zookeeper_limits"))
	seed.snapshot()
	ephemeral := createOf("/a/é")
	ephemeral.Ephemeral = true
	seed.write(txn.Change{Type: wire.OpCreateSession}, createOf("/zookeeper/quota/a/zookeeper_stats"), ephemeral, undecodable)
	seed.roll()
	seed.newEpoch()
	seed.write(setOf("/", nil), txn.Change{Type: wire.OpDelete, Path: ephemeral.Path})
	files := seed.list()
	paths := []string{files.Snapshots[1].Path, files.Logs[0].Path, files.Logs[1].Path}
	var contents [3][]byte
	for i, path := range paths {
		contents[i], _ = afero.ReadFile(seed.dir.Fs, path)
	}
	fuzz.Add(contents[0], contents[1], contents[2], false, false)
	fuzz.Add(contents[0], contents[1], contents[2], true, true)

	fuzz.Fuzz(func(t *testing.T, snapshot, first, second []byte, mend, skipDigests bool) {
		f := newFixture(t)
		for i, contents := range [][]byte{snapshot, first, second} {
			f.must(afero.WriteFile(f.dir.Fs, paths[i], contents, fileMode))
		}
		if mend {
			f.mendChecksums(paths[1], first)
		}
		options := f.options()
		options.Restore.SkipDigests = skipDigests
		s, err := Open(options)
		if err != nil {
			if !errors.As(err, new(*DamageError)) {
				t.Fatal(err)
			}
			return
		}
		// What was served once must be served again.
		f.runBackgroundJobs(s)
		f.must(s.Close())
		describe := func(s *Store) string {
			return fmt.Sprint(s.state.LastZxid, s.state.Tree.Len(), s.state.Tree.Digest(), s.state.Sessions)
		}
		if served, again := describe(s), describe(f.open(options)); served != again {
			t.Fatalf("served %s, and then %s", served, again)
		}
	})
}

func (f *fixture) mendChecksums(path string, log []byte) {
	d := wire.NewDecoder(log)
	d.Take(txnlog.HeaderSize)
	var records []byte
	for {
		_, payload, _ := d.Int64(), d.Buffer(), d.Bool()
		if d.Failed() {
			break
		}
		records = txnlog.AppendRecord(records, payload, false)
	}
	file, err := f.dir.Fs.Create(path)
	f.must(err)
	w, err := txnlog.NewWriter(file, 0)
	f.must(errors.Join(err, w.Append(records), w.Close()))
}
