package inspect_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/inspect"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
)

// eachTrueState replays the logs alone, so no fuzzy snapshot has a part in what it shows.
func eachTrueState(t *testing.T, fs afero.Fs, visit func(*state.State)) {
	dir, truth := store.NewDir(fs, "/zk", ""), state.New()
	files, err := dir.List()
	must(t, err)
	files.Snapshots = nil
	_, err = dir.Restore(files, store.RestoreOptions{TrustEmptySnapshot: true, Listener: func(next *txn.Txn, _ []byte) {
		_, _ = truth.Apply(next)
		visit(truth)
	}})
	must(t, err)
}

func expectRefused(t *testing.T, view *inspect.View, m inspect.Moment, reason string) {
	t.Helper()
	var refusal *store.MomentError
	if _, err := view.StateAt(m); !errors.As(err, &refusal) || !strings.Contains(refusal.Reason, reason) {
		t.Fatalf("at %+v: %v, want a refusal with %q", m, err, reason)
	}
}

// dropDigest makes a snapshot like those from before ZooKeeper 3.6.
func dropDigest(b []byte) []byte { return b[:len(b)-33] }

func TestAMomentIsExactOrRefusedJustAsVerifySays(t *testing.T) {
	for _, test := range []struct {
		name, archive       string
		without, undigested []string
		want                []store.Span
	}{
		{"standalone", "standalone", nil, nil, []store.Span{{From: 0, To: 0x227}}},
		{"epochs", "ensemble", nil, nil, []store.Span{{From: 0, To: 0x40000004b}}},
		{"fuzzy", "fuzzy", nil, nil, []store.Span{{From: 0, To: 0x6eb}}},
		{"fuzzy ACLs", "fuzzy-acl", nil, nil, []store.Span{{From: 0, To: 0x617}}},
		{"only a fuzzy snapshot", "fuzzy", []string{"snapshot.0", "snapshot.290", "log.1"}, nil, []store.Span{{From: 0x55c, To: 0x6eb}}},
		{"a missing log", "standalone", []string{"log.6b"}, nil, []store.Span{{From: 0, To: 0x6a}, {From: 0x12f, To: 0x227}}},
		{"no digests", "fuzzy", []string{"snapshot.0"}, []string{"snapshot.290", "snapshot.520"}, []store.Span{{From: 0, To: 0x6eb}}},
		{"no digests, purged", "standalone", []string{"snapshot.0", "snapshot.69", "log.1"}, []string{"snapshot.114", "snapshot.12f", "snapshot.1bf"},
			[]store.Span{{From: 0x130, To: 0x227}}},
		{"one snapshot, no digest", "fuzzy", []string{"snapshot.0", "snapshot.290", "log.1"}, []string{"snapshot.520"}, []store.Span{{From: 0x6eb, To: 0x6eb}}},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			fs := unpack(t, test.archive, test.without...)
			for _, name := range test.undigested {
				edit(t, fs, name, dropDigest)
			}
			view := open(t, fs)
			report := verify(t, view)
			if diff := cmp.Diff(test.want, report.Restorable); diff != "" {
				t.Fatal(diff)
			}
			near := func(zxid, mark int64) bool { return mark-1 <= zxid && zxid <= mark+1 }
			eachTrueState(t, unpack(t, test.archive), func(truth *state.State) {
				zxid := truth.LastZxid
				if zxid%29 != 0 && !slices.ContainsFunc(report.Files, func(f inspect.FileReport) bool { return near(zxid, f.FirstZxid) || near(zxid, f.LastZxid) }) {
					return
				}
				if slices.ContainsFunc(test.want, func(s store.Span) bool { return s.From <= zxid && zxid <= s.To }) {
					expectSame(t, truth, stateAt(t, view, inspect.AtZxid(zxid)))
				} else {
					expectRefused(t, view, inspect.AtZxid(zxid), "")
				}
			})
		})
	}
}

func TestRefusalsSayWhy(t *testing.T) {
	purged, epochs := open(t, unpack(t, "gzip")), open(t, unpack(t, "ensemble"))
	expectRefused(t, purged, inspect.AtZxid(0x200), "the oldest snapshot is at zxid 0x27e")
	expectRefused(t, purged, inspect.AtZxid(0x27f), "snapshot.27e.gz may hold parts of later writes")
	expectRefused(t, purged, inspect.AtZxid(0x395), "the logs end at zxid 0x394")
	expectRefused(t, purged, inspect.AtTime(1), "the oldest transaction kept, 0x1e4, is later")
	expectRefused(t, epochs, inspect.AtZxid(0x1ffffffff), "no transaction has that zxid, and the next is 0x200000001")
}

func TestATimeMeansTheLastTransactionByThen(t *testing.T) {
	whole, holed := open(t, unpack(t, "standalone")), open(t, unpack(t, "standalone", "log.116"))
	entries, _ := history(t, whole, inspect.Filter{})
	if zxid := stateAt(t, whole, inspect.AtTime(entries[0].Time-1)).LastZxid; zxid != 0 {
		t.Errorf("before all: zxid %#x", zxid)
	}
	for i := len(entries) - 1; i >= 0; i -= 23 {
		for _, ms := range []int64{entries[i].Time - 1, entries[i].Time} {
			want := int64(0)
			for _, e := range entries {
				if e.Time <= ms {
					want = e.Zxid
				}
			}
			if got := stateAt(t, whole, inspect.AtTime(ms)).LastZxid; got != want {
				t.Errorf("at %d: zxid %#x, want %#x", ms, got, want)
			}
		}
	}
	expectRefused(t, holed, inspect.AtTime(entries[0x120].Time), "the logs have a gap there, after zxid 0x115")
}

func TestAViewIsUnchangedByAppendsAndPurges(t *testing.T) {
	fs := unpack(t, "standalone")
	entries, _ := history(t, open(t, fs), inspect.Filter{From: inspect.AtZxid(0x220)})
	whole, err := afero.ReadFile(fs, folder+"log.1c1")
	must(t, err)
	edit(t, fs, "log.1c1", func(b []byte) []byte { clear(b[entries[0].Offset+20:]); return b })
	view := open(t, fs)

	edit(t, fs, "log.1c1", func([]byte) []byte { return bytes.TrimRight(whole, "\x00") })
	must(t, fs.RemoveAll("/zk/version-2/log.1"))
	must(t, fs.RemoveAll("/zk/version-2/snapshot.0"))
	if report := verify(t, view); report.Verdict != inspect.Sound || !slices.Equal(report.Restorable, []store.Span{{From: 0, To: 0x21f}}) {
		t.Fatalf("%+v", report)
	}
}

// A reader can find zeros where the writer has yet to come, and records further on once it has passed.
func TestOvertakingTheWriterIsNotDamage(t *testing.T) {
	fs := unpack(t, "standalone")
	entries, _ := history(t, open(t, fs), inspect.Filter{From: inspect.AtZxid(0x210)})
	whole, err := afero.ReadFile(fs, folder+"log.1c1")
	must(t, err)
	edit(t, fs, "log.1c1", func(b []byte) []byte { clear(b[entries[0].Offset:entries[3].Offset]); return b })
	if report := verify(t, open(t, fs)); report.Verdict != inspect.Refused {
		t.Fatalf("a hole that stays: %+v", report)
	}
	caughtUp := false
	view, err := inspect.Open(store.NewDir(fs, "/zk", ""), inspect.Options{Progress: func(string, int64, int64) {
		if !caughtUp {
			caughtUp = true
			edit(t, fs, "log.1c1", func([]byte) []byte { return whole })
		}
	}})
	must(t, err)
	defer view.Close()
	if report := verify(t, view); report.Verdict != inspect.Sound || report.Start.Zxid != 0x227 {
		t.Fatalf("a hole that fills: %+v", report)
	}
}

func TestASnapshotThatIsBeingWrittenIsNotDamage(t *testing.T) {
	fs := unpack(t, "standalone")
	edit(t, fs, "snapshot.1bf", func(b []byte) []byte { return b[:4096] })
	view := open(t, fs)
	if report := verify(t, view); report.Verdict != inspect.Flawed {
		t.Fatalf("one that stays short: %+v", report)
	}
	edit(t, fs, "snapshot.1bf", func(b []byte) []byte { return append(b, 0) })
	if report := verify(t, view); report.Verdict != inspect.Sound || report.Files[4].Health != inspect.Growing {
		t.Fatalf("one that grows: %+v", report)
	}
}
