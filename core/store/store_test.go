package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/adler32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/snapshot"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/fsbackend/fault"
	"github.com/paddock-zk/paddock/fsbackend/mem"
)

func TestABatchTakesOneWriteAndOneSync(t *testing.T) {
	f := newFixture(t)
	var injector fault.Injector
	options := f.options()
	options.Dir.Fs = injector.Wrap(f.dir.Fs)
	s := f.open(options)
	f.commit(s, createOf("/a"))

	var calls []fault.Kind
	injector.SetHook(func(call fault.Call) error { calls = append(calls, call.Kind); return nil })
	f.commit(s, slices.Repeat([]txn.Change{setOf("/a", nil)}, 3)...)
	if !slices.Equal(calls, []fault.Kind{fault.Write, fault.SyncFile}) {
		t.Errorf("got %v", calls)
	}
	var marks []bool
	_, err := f.dir.Restore(f.list(), RestoreOptions{Listener: func(t *txn.Txn, _ []byte) { marks = append(marks, t.StartsBatch) }})
	f.must(err)
	if !slices.Equal(marks, []bool{true, true, false, false}) {
		t.Errorf("the listener heard of the marks %v", marks)
	}
}

func TestSnapshotsComeAtRandomPastHalfOfEachLimit(t *testing.T) {
	for name, limit := range map[string]func(*Options){
		"snapCount":         func(o *Options) { o.SnapCount = 20 },
		"snapSizeLimitInKb": func(o *Options) { o.SnapBytes = 20 * 10_080 },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			options := f.options()
			limit(&options)
			s := f.open(options)
			for range 200 {
				f.commit(s, setOf("/", make([]byte, 10_000)))
				f.runBackgroundJobs(s)
			}
			files, distances := f.list(), map[int64]bool{}
			for i, file := range files.Snapshots[1:] {
				distance := file.Zxid - files.Snapshots[i].Zxid
				distances[distance] = true
				if distance < 10 || distance > 21 || files.Logs[i].Zxid != files.Snapshots[i].Zxid+1 {
					t.Fatalf("snapshots %s, logs %s", zxidsOf(files.Snapshots), zxidsOf(files.Logs))
				}
			}
			if len(distances) < 3 {
				t.Errorf("snapshots %s", zxidsOf(files.Snapshots))
			}
			f.expectRestored()
		})
	}
}

func TestRestartsDoNotPutOffSnapshots(t *testing.T) {
	f := newFixture(t)
	options := f.options()
	options.SnapCount = 10
	for range 11 {
		s := f.open(options)
		f.commit(s, setOf("/", nil))
		f.runBackgroundJobs(s)
		f.must(s.Close())
	}
	if len(f.list().Snapshots) < 2 {
		t.Error("no snapshot was taken")
	}
}

func TestLogSizeLimitRollsWithoutASnapshot(t *testing.T) {
	f := newFixture(t)
	options := f.options()
	options.LogBytes = 2500
	s := f.open(options)
	for range 7 {
		f.commit(s, setOf("/", make([]byte, 1000)))
	}
	if logs := zxidsOf(f.list().Logs); logs != "[1 4 7]" || s.HasBackgroundJob() {
		t.Errorf("logs %s, background job %t", logs, s.HasBackgroundJob())
	}
}

func TestSnapshotIsExactWhileWritesGoOn(t *testing.T) {
	for _, compression := range []snapshot.Compression{snapshot.Plain, snapshot.Gzip, snapshot.Snappy} {
		f := newFixture(t)
		options := f.options()
		options.Format.Compression = compression
		s := f.open(options)
		for i := range 8 {
			f.commit(s, createOf(fmt.Sprint("/", i)), setOf(fmt.Sprint("/", i), make([]byte, snapshotStepBytes/2)))
		}
		zxid, digest, steps := f.state.LastZxid, f.state.Tree.Digest(), 0
		for s.BeginSnapshot(); s.HasBackgroundJob(); steps++ {
			if len(f.list().Snapshots) > 1 {
				t.Fatal("an unfinished snapshot has a snapshot's name")
			}
			f.commit(s, setOf(fmt.Sprint("/", 7-steps), nil), createOf(fmt.Sprint("/new", steps)))
			s.BeginSnapshot()
			f.runBackgroundJob(s)
		}
		file := f.expectRestored().Snapshot
		loaded, _, err := f.dir.ReadSnapshot(file)
		f.must(err)
		if filepath.Base(file.Path) != SnapshotName(zxid, compression) || loaded.Tree.Digest() != digest || steps < 3 {
			t.Errorf("%s, written in %d steps, is not the tree at zxid %#x", file.Path, steps, zxid)
		}
		if skipped := strings.Count(f.logged.String(), "skipping a snapshot"); skipped != steps {
			t.Errorf("%d of %d skipped snapshots were logged", skipped, steps)
		}
	}
}

func TestSnapshotSyncsEachStepOnlyWhileRequestsWaitForTheDisk(t *testing.T) {
	for _, test := range []struct{ forceSync, closing, want bool }{{true, false, true}, {false, false, false}, {true, true, false}} {
		f := newFixture(t)
		var injector fault.Injector
		options := f.options()
		options.Dir.Fs, options.ForceSync = injector.Wrap(f.dir.Fs), test.forceSync
		s := f.open(options)
		for i := range 8 {
			f.commit(s, createOf(fmt.Sprint("/", i)), setOf(fmt.Sprint("/", i), make([]byte, snapshotStepBytes/2)))
		}
		if test.closing {
			s.BeginClose()
		}
		synced, eachSynced := false, true
		injector.SetHook(func(call fault.Call) error {
			synced = call.Kind != fault.Write && (synced || call.Kind == fault.SyncFile)
			return nil
		})
		for s.BeginSnapshot(); s.HasBackgroundJob(); eachSynced = eachSynced && synced {
			f.runBackgroundJob(s)
		}
		if eachSynced != test.want {
			t.Errorf("%+v: each step was synced: %t", test, eachSynced)
		}
	}
}

func TestSnapshotStandsAsideOnlyForTheLogThatFollowsIt(t *testing.T) {
	f := newFixture(t)
	options := f.options()
	options.SnapCount = 1 // each batch ends a log
	s := f.open(options)
	var hadJob []bool
	for range 4 {
		s.Append(f.next(setOf("/", nil)).Append(nil))
		batch := s.NextBatch()
		hadJob = append(hadJob, s.HasBackgroundJob())
		f.must(s.WriteBatch(batch))
		s.FinishBatch(batch)
	}
	if !slices.Equal(hadJob, []bool{false, false, true, true}) {
		t.Errorf("while each batch was written, there was a background job: %v", hadJob)
	}
}

func TestOnlyAPlainSnapshotThatIsCutShortIsUnfinished(t *testing.T) {
	for _, compression := range []snapshot.Compression{snapshot.Plain, snapshot.Gzip, snapshot.Snappy} {
		f := newFixture(t)
		f.must(f.dir.WriteSnapshot(f.state, snapshot.Format{Compression: compression}))
		whole := f.dir.IsUnfinished(f.list().Snapshots[0])
		f.edit(f.list().Snapshots[0].Path, func(b []byte) []byte { return b[:len(b)-1] })
		if cut := f.dir.IsUnfinished(f.list().Snapshots[0]); whole || cut != (compression == snapshot.Plain) {
			t.Errorf("%q: unfinished when whole: %t; when cut: %t", compression, whole, cut)
		}
	}
}

// writeGenerations leaves snapshots at 0, 2, 4, 6, 8 and 10, each with a log after it.
func (f *fixture) writeGenerations() {
	for i := range 5 {
		f.write(createOf(fmt.Sprint("/", i)), setOf("/zookeeper", nil))
		f.snapshot()
		f.roll()
	}
	f.write(createOf("/last"))
}

func TestPurge(t *testing.T) {
	for damaged, want := range []string{
		"[6 8 10] [5 7 9 11]",
		"[4 6 8 10] [3 5 7 9 11]",
		"[2 4 6 8 10] [1 3 5 7 9 11]",
		"[0 2 4 6 8 10] [1 3 5 7 9 11]",
		6: "[0 2 4 6 8 10] [1 3 5 7 9 11]",
	} {
		if want == "" {
			continue
		}
		f := newFixture(t)
		f.writeGenerations()
		for _, file := range f.list().Snapshots[6-damaged:] {
			f.edit(file.Path, func(b []byte) []byte { b[100]++; return b })
		}
		_, err := f.dir.purge(3, LogHold{}, nil)
		if got := zxidsOf(f.list().Snapshots) + " " + zxidsOf(f.list().Logs); got != want || (err != nil) != (damaged == 6) {
			t.Errorf("with %d damaged: left %s (%v), want %s", damaged, got, err, want)
		}
		f.expectRestored()
	}
}

func TestPurgeCountsNoDamagedSnapshot(t *testing.T) {
	for damaged := range 1 << 6 {
		f := newFixture(t)
		f.writeGenerations()
		var good []File
		for i, file := range f.list().Snapshots {
			if damaged>>i&1 == 0 {
				good = append(good, file)
			} else {
				f.edit(file.Path, func(b []byte) []byte { return b[:len(b)/2] })
			}
		}
		_, _ = f.dir.purge(3, LogHold{}, nil)
		left := f.list().Snapshots
		for i, file := range good {
			if want := i >= len(good)-3; slices.Contains(left, file) != want {
				t.Errorf("with the damage %06b, %s are left of the good %s", damaged, zxidsOf(left), zxidsOf(good))
			}
		}
		f.expectRestored()
	}
}

func TestPurgeAtTheStartSparesTheSnapshotThatRestoreUsed(t *testing.T) {
	f := newFixture(t)
	f.writeGenerations()
	// These have good checksums, but a node without a parent.
	for _, file := range f.list().Snapshots[3:] {
		f.edit(file.Path, func(b []byte) []byte {
			b = bytes.Replace(b, []byte("/zookeeper/quota"), []byte("/nonesuch0/quota"), 1)
			sealed := b[:bytes.Index(b, []byte("\x00\x00\x00\x01/\x00\x00\x00\x00"))+5]
			return append(binary.BigEndian.AppendUint64(sealed, uint64(adler32.Checksum(sealed))), "\x00\x00\x00\x01/"...)
		})
		_, err := f.dir.CheckSnapshot(file)
		f.must(err)
	}
	s := f.open(f.options())
	for s.SchedulePurge(); s.HasBackgroundJob(); f.expectRestored() {
		f.runBackgroundJob(s)
	}
	if got, want := zxidsOf(f.list().Snapshots), "[2 4 6 8 10 11]"; got != want {
		t.Errorf("left %s, want %s", got, want)
	}
}

func TestSecondServerIsKeptOut(t *testing.T) {
	f := newFixture(t)
	s := f.open(f.options())
	sharingLogs := f.options()
	sharingLogs.Dir, sharingLogs.CreateDirs = NewDir(f.dir.Fs, "/other", "/data"), true
	for _, options := range []Options{f.options(), sharingLogs} {
		if _, err := Open(options); err == nil || !strings.Contains(err.Error(), "in use by another Paddock") {
			t.Errorf("got %v", err)
		}
	}
	f.must(s.Close())
	f.open(f.options())
}

func TestWrongDirectoriesAreRefused(t *testing.T) {
	f := newFixture(t)
	f.write(createOf("/a"))
	f.must(f.dir.Fs.Mkdir("/logs", dirMode))
	for says, dir := range map[string]Dir{
		"belongs in":         NewDir(f.dir.Fs, "/data", "/logs"),
		"datadir.autocreate": NewDir(mem.New(), "/data", ""),
	} {
		options := f.options()
		options.Dir = dir
		if _, err := Open(options); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}

func TestFolderOfTheFilesIsNoDataDir(t *testing.T) {
	f := newFixture(t)
	f.write(createOf("/a"))
	f.must(f.dir.Fs.Mkdir("/loose", dirMode))
	f.must(afero.WriteFile(f.dir.Fs, "/loose/snapshot.5.gz", nil, fileMode))
	for dir, says := range map[Dir]string{
		NewDir(f.dir.Fs, "/data/version-2", ""):     `name "/data" in its place`,
		NewDir(f.dir.Fs, "/new", "/data/version-2"): "holds log.1",
		NewDir(f.dir.Fs, "/loose", ""):              `move the files into "/loose/version-2"`,
	} {
		if err := dir.Create(true); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
		if _, err := f.dir.Fs.Stat(dir.LogDir); err == nil {
			t.Errorf("the refusal left %s", dir.LogDir)
		}
	}

	f.must(afero.WriteFile(f.dir.Fs, "/data/log.1", nil, fileMode))
	f.must(f.dir.Create(true)) // a directory in use may hold anything else
	f.must(NewDir(f.dir.Fs, "/new", "/loose").Create(true))
}

func TestLinkedLogDirIsTheDataDirFromTheFirstStart(t *testing.T) {
	volume, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(volume, link); err != nil {
		t.Skip("needs symbolic links: ", err)
	}
	for logs, same := range map[string]bool{"new": true, "other": false} {
		dir := NewDir(afero.NewOsFs(), filepath.Join(volume, "new"), filepath.Join(link, logs))
		if (dir.LogDir == dir.SnapshotDir) != same {
			t.Errorf("%s: got %+v", logs, dir)
		}
	}
}

func TestSideFile(t *testing.T) {
	f := newFixture(t)
	options := f.options()
	options.Secret[0] = 7
	s := f.open(options)
	f.commit(s, createOf("/a"))
	f.commit(s, createOf("/b"))
	f.must(s.Close())
	s = f.open(f.options())
	if s.Secret()[0] != 7 {
		t.Error("the secret changed")
	}
	f.must(s.Close())

	whole, err := afero.ReadFile(f.dir.Fs, f.logPath(1))
	f.must(err)
	f.edit(f.logPath(1), func(b []byte) []byte { return b[:len(b)-1] })
	f.expectRefused("damage to records that had been synced")
	f.edit(f.logPath(1), func([]byte) []byte { return whole })

	f.write(createOf("/by-zookeeper"))
	f.expectRestored()

	f.edit(f.dir.StatePath(), func(b []byte) []byte { return bytes.Replace(b, []byte(`"version":1`), []byte(`"version":2`), 1) })
	if _, err := Open(f.options()); err == nil || !strings.Contains(err.Error(), "run the newer Paddock") {
		t.Errorf("got %v", err)
	}
	f.must(f.dir.Fs.Remove(f.dir.StatePath()))
	f.expectRestored()
}
