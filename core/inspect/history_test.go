package inspect_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/acl"
	"github.com/paddock-zk/paddock/core/inspect"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/core/txn"
	"github.com/paddock-zk/paddock/core/txnlog"
	"github.com/paddock-zk/paddock/core/wire"
)

// rewriteLogs changes transactions, and gives them good checksums.
func rewriteLogs(t *testing.T, fs afero.Fs, change func(*txn.Txn)) {
	files, err := store.NewDir(fs, "/zk", "").List()
	must(t, err)
	for _, log := range files.Logs {
		contents, err := afero.ReadFile(fs, log.Path)
		must(t, err)
		var records []byte
		reader := txnlog.NewReader(bytes.NewReader(contents), log.Size, log.Zxid)
		for record, err := reader.Next(); err == nil; record, err = reader.Next() {
			var decoded txn.Txn
			must(t, decoded.Decode(record.Payload))
			change(&decoded)
			records = txnlog.AppendRecord(records, decoded.Append(nil), false)
		}
		file, err := fs.Create(log.Path)
		must(t, err)
		writer, err := txnlog.NewWriter(file, 0)
		must(t, err)
		must(t, writer.Append(records))
		must(t, writer.Close())
	}
}

func unlist(t *txn.Txn) { t.Unlisted = true }

type deletion struct {
	Zxid int64
	Path string
}

func (d deletion) compare(other deletion) int {
	if d.Zxid != other.Zxid {
		return int(d.Zxid - other.Zxid)
	}
	return strings.Compare(d.Path, other.Path)
}

func TestEveryDeletionIsFound(t *testing.T) {
	for _, archive := range []string{"standalone", "ensemble"} {
		fs := unpack(t, archive)
		var want []deletion
		watched := false
		eachTrueState(t, fs, func(truth *state.State) {
			if !watched {
				watched = true
				truth.Tree.Observe(func(event wire.EventType, path []byte, _ *acl.List) {
					if event == wire.NodeDeleted {
						want = append(want, deletion{truth.LastZxid, string(path)})
					}
				})
			}
		})
		slices.SortFunc(want, deletion.compare)
		closes, _ := history(t, open(t, fs), inspect.Filter{Types: []string{"closeSession"}, Path: "/"})
		lastClose := closes[len(closes)-1].Zxid

		for name, change := range map[string]func(*txn.Txn){
			"listed": func(*txn.Txn) {}, "unlisted": unlist,
			"partly listed": func(t *txn.Txn) { t.Ephemerals = t.Ephemerals[:len(t.Ephemerals)/2] },
		} {
			fs := fs.Clone()
			rewriteLogs(t, fs, change)
			for _, from := range []int64{0, lastClose} {
				var got []deletion
				entries, _ := history(t, open(t, fs), inspect.Filter{Types: []string{"delete"}, From: inspect.AtZxid(from)})
				for _, e := range entries {
					for _, c := range e.Changes {
						got = append(got, deletion{e.Zxid, c.Path})
					}
				}
				slices.SortFunc(got, deletion.compare)
				want := slices.DeleteFunc(slices.Clone(want), func(d deletion) bool { return d.Zxid < from })
				if diff := cmp.Diff(want, got); diff != "" || len(want) == 0 {
					t.Errorf("%s, %s, from %#x, of %d: %s", archive, name, from, len(want), diff)
				}
			}
		}
	}
}

func TestACloseThatCannotBeRebuiltIsShownAsSuch(t *testing.T) {
	fs := unpack(t, "standalone", "log.1", "snapshot.0", "snapshot.69", "snapshot.114", "snapshot.12f", "snapshot.1bf")
	rewriteLogs(t, fs, unlist)
	entries, _ := history(t, open(t, fs), inspect.Filter{Path: "/no/such/node"})
	if len(entries) == 0 || slices.ContainsFunc(entries, func(e inspect.Entry) bool { return !e.Incomplete || e.Type != "closeSession" }) {
		t.Fatalf("%+v", entries)
	}
}

func TestHistoryContinuesPastGaps(t *testing.T) {
	fs := unpack(t, "standalone", "log.116")
	all, _ := history(t, open(t, fs), inspect.Filter{})
	edit(t, fs, "log.1", flip(int(all[4].Offset)+30))
	entries, gaps := history(t, open(t, fs), inspect.Filter{})
	want := []inspect.Gap{
		{After: 4, Before: 6, File: folder + "log.1", Offset: all[4].Offset, Problem: "a bad checksum"},
		{After: 0x115, Before: 0x130, Problem: "no log holds them"},
	}
	if diff := cmp.Diff(want, gaps); diff != "" || len(entries) != len(all)-1 {
		t.Errorf("%d of %d entries; %s", len(entries), len(all), diff)
	}
	if _, gaps := history(t, open(t, fs), inspect.Filter{From: inspect.AtZxid(6), To: inspect.AtZxid(0x115)}); gaps != nil {
		t.Errorf("gaps outside the range: %+v", gaps)
	}
}
