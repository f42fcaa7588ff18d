package inspect_test

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/inspect"
	"github.com/paddock-zk/paddock/core/snapshot"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/fsbackend/fault"
	"github.com/paddock-zk/paddock/fsbackend/mem"
)

const year2026 = 1_767_225_600_000

func resumption(view *inspect.View, s *state.State) (store.Resumption, error) {
	zxid, err := view.ResumeZxid(year2026)
	return store.Resumption{State: s, Zxid: zxid, Format: snapshot.Format{WithDigest: true}}, err
}

// planRepair does what the command does, up to the first write.
func planRepair(t *testing.T, fs afero.Fs) (apply func(store.Dir) error) {
	dir := store.NewDir(fs, "/zk", "")
	files, err := dir.List()
	must(t, err)
	if rewind, found := dir.UnfinishedRepair(files); found {
		return func(d store.Dir) error { return d.FinishRepair(rewind.Resumed) }
	}
	view := open(t, fs)
	if _, err := view.StateAt(inspect.Moment{}); err == nil {
		return func(store.Dir) error { return nil }
	}
	salvage, err := view.Salvage(false)
	must(t, err)
	r, err := resumption(view, salvage.State)
	must(t, err)
	return func(d store.Dir) error { return d.Repair(r) }
}

// contents returns the logs and snapshots below /zk whose folder's name has that prefix.
func contents(t *testing.T, fs afero.Fs, prefix string) map[string]string {
	files := map[string]string{}
	for _, pattern := range []string{folder + "*", folder + "*/*"} {
		paths, err := afero.Glob(fs, pattern)
		must(t, err)
		for _, path := range paths {
			name := filepath.Base(path)
			if strings.HasPrefix(filepath.Base(filepath.Dir(path)), prefix) && (strings.HasPrefix(name, "log.") || strings.HasPrefix(name, "snapshot.")) {
				b, err := afero.ReadFile(fs, path)
				must(t, err)
				files[name] = string(b)
			}
		}
	}
	return files
}

func TestRandomDamageIsRepairedToATreeThatExisted(t *testing.T) {
	t.Parallel()
	refused := 0
	for seed := range uint64(60) {
		random, archive := rand.New(rand.NewPCG(seed, 0)), archives[seed%uint64(len(archives))]
		sound := unpack(t, archive)
		fs, names := sound.Clone(), slices.Sorted(maps.Keys(contents(t, sound, "version-2")))
		for _, i := range random.Perm(len(names))[:1+random.IntN(4)] {
			if random.IntN(2) == 0 {
				must(t, fs.Remove(folder+names[i]))
				continue
			}
			edit(t, fs, names[i], func(b []byte) []byte { return flip(random.IntN(len(bytes.TrimRight(b, "\x00"))))(b) })
		}
		view := open(t, fs)
		report := verify(t, view)
		if report.Verdict != inspect.Refused {
			continue
		}
		refused++
		salvage, err := view.Salvage(false)
		must(t, err)
		kept, want := salvage.Keeps.Zxid, state.New()
		if kept > 0 {
			want = stateAt(t, open(t, sound), inspect.AtZxid(kept))
		}
		if readable, _ := history(t, view, inspect.Filter{From: inspect.AtZxid(kept + 1)}); len(readable) != salvage.Loses.Transactions {
			t.Errorf("seed %d: %d transactions are lost, and the plan has %+v", seed, len(readable), salvage.Loses)
		}
		originals := contents(t, fs, "version-2")
		must(t, planRepair(t, fs)(store.NewDir(fs, "/zk", "")))
		expectRepaired(t, fs, want, originals)
	}
	if refused < 20 {
		t.Errorf("only %d directories needed a repair", refused)
	}
}

func expectRepaired(t *testing.T, fs afero.Fs, want *state.State, originals map[string]string) {
	t.Helper()
	view := open(t, fs)
	expectSame(t, want, stateAt(t, view, inspect.Moment{}))
	if report := verify(t, view); report.Verdict != inspect.Sound || txn.Epoch(report.Start.Zxid) < 10 || len(contents(t, fs, "version-2")) != 1 {
		t.Fatalf("after the repair: %+v", report)
	}
	if !maps.Equal(originals, contents(t, fs, "paddock.originals.")) {
		t.Fatal("the originals were not kept as they were")
	}
}

// eachInterruption fails each call of work in turn, and shows check what a restart of the process or of the machine finds.
func eachInterruption(t *testing.T, start *mem.Fs, prepare func(afero.Fs) (work func(afero.Fs) error), check func(fs *mem.Fs, finished bool)) {
	for n, finished := 1, false; !finished; n++ {
		fs, injector := start.Clone(), &fault.Injector{}
		work := prepare(fs)
		injector.FailFrom(n, fault.ErrIO)
		err := work(injector.Wrap(fs))
		finished = injector.Calls() < n
		if finished {
			must(t, err)
		}
		for _, found := range []*mem.Fs{fs.Clone().Kill(), fs.Clone().Crash(uint64(n)), fs.CrashLosingAll()} {
			check(found, err == nil)
		}
	}
}

func TestAnInterruptedRepairCanBeRunAgain(t *testing.T) {
	t.Parallel()
	start := unpack(t, "standalone", "snapshot.0", "snapshot.69", "snapshot.114", "log.1", "log.6b", "log.116")
	entries, _ := history(t, open(t, start), inspect.Filter{From: inspect.AtZxid(0x1d0)})
	want := stateAt(t, open(t, start), inspect.AtZxid(0x1cf))
	edit(t, start, "log.1c1", flip(int(entries[0].Offset)+30))
	originals := contents(t, start, "version-2")

	eachInterruption(t, start, func(fs afero.Fs) func(afero.Fs) error {
		apply := planRepair(t, fs)
		return func(failing afero.Fs) error { return apply(store.NewDir(failing, "/zk", "")) }
	}, func(fs *mem.Fs, finished bool) {
		if served, err := open(t, fs).StateAt(inspect.Moment{}); err == nil {
			expectSame(t, want, served)
		}
		if !finished {
			must(t, planRepair(t, fs)(store.NewDir(fs, "/zk", "")))
		}
		expectRepaired(t, fs, want, originals)
	})
}

func TestAnInterruptedRestoreLeavesAllOrNothing(t *testing.T) {
	t.Parallel()
	start := unpack(t, "snappy")
	want := stateAt(t, open(t, start), inspect.Moment{})
	eachInterruption(t, start, func(fs afero.Fs) func(afero.Fs) error {
		view := open(t, fs)
		r, err := resumption(view, stateAt(t, view, inspect.Moment{}))
		must(t, err)
		return func(failing afero.Fs) error { return view.Dir().Export(r, failing, "/backups/new") }
	}, func(fs *mem.Fs, finished bool) {
		if _, err := fs.Stat("/backups/new/version-2"); err == nil || finished {
			expectSame(t, want, stateAt(t, openAt(t, fs, "/backups/new"), inspect.Moment{}))
		}
	})
}

func TestTheNewEpochIsAboveAllThatClientsMayHaveSeen(t *testing.T) {
	fs := unpack(t, "ensemble")
	expect := func(nowMs, epoch int64) {
		t.Helper()
		if zxid, err := open(t, fs).ResumeZxid(nowMs); err != nil || zxid != epoch<<32 {
			t.Errorf("zxid %#x (%v), want the start of epoch %d", zxid, err, epoch)
		}
	}
	must(t, fs.Remove(folder+"currentEpoch"))
	must(t, fs.Remove(folder+"acceptedEpoch"))
	expect(0, 14) // epoch 4 shows only inside log.300000076
	must(t, afero.WriteFile(fs, folder+"acceptedEpoch", []byte("70\n"), 0o644))
	expect(0, 80)
	expect(year2026+24*3_600_000, 1440)
}

func TestAnInexactSalvageKeepsAFuzzySnapshotWithoutItsLogs(t *testing.T) {
	view := open(t, unpack(t, "fuzzy", "log.1", "log.297", "log.526"))
	exact, err := view.Salvage(false)
	must(t, err)
	inexact, err := view.Salvage(true)
	must(t, err)
	if exact.Keeps.Zxid != 0 || !exact.Exact || inexact.Exact || inexact.Keeps.Zxid != 0x520 || *exact.Further != inexact.Keeps {
		t.Fatalf("exact %+v, inexact %+v", exact, inexact)
	}
}

func TestARestoredSnapshotIsKnownToBeExactWithoutItsDigest(t *testing.T) {
	fs := unpack(t, "snappy")
	view := open(t, fs)
	r, err := resumption(view, stateAt(t, view, inspect.Moment{}))
	must(t, err)
	r.Format.WithDigest = false
	must(t, view.Dir().Export(r, fs, "/new"))
	dir := store.NewDir(fs, "/new", "")
	files, err := dir.List()
	must(t, err)
	if spans, _, err := dir.Spans(files, store.RestoreOptions{}); err != nil || !slices.Equal(spans, []store.Span{{From: r.Zxid, To: r.Zxid}}) {
		t.Fatal(spans, err)
	}
}
