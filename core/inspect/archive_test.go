package inspect_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/inspect"
	"github.com/paddock-zk/paddock/core/state"
	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/fsbackend/mem"
)

const folder = "/zk/version-2/"

var archives = []string{"standalone", "gzip", "snappy", "ensemble", "fuzzy", "fuzzy-acl"}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// unpack returns one of ZooKeeper's directories at /zk, durable, and without the files named.
func unpack(t testing.TB, name string, without ...string) *mem.Fs {
	t.Helper()
	packed, err := os.ReadFile("../../conformance/testdata/" + name + ".tar.gz")
	must(t, err)
	unzipped, err := gzip.NewReader(bytes.NewReader(packed))
	must(t, err)
	fs, entries := mem.New(), tar.NewReader(unzipped)
	for entry, err := entries.Next(); err != io.EOF; entry, err = entries.Next() {
		must(t, err)
		if entry.Typeflag == tar.TypeReg {
			must(t, afero.WriteReader(fs, filepath.Join("/zk", entry.Name), entries))
		}
	}
	for _, name := range without {
		must(t, fs.Remove(folder+name))
	}
	must(t, afero.Walk(fs, "/", func(path string, _ os.FileInfo, _ error) error {
		file, err := fs.Open(path)
		must(t, err)
		defer file.Close()
		return file.Sync()
	}))
	return fs
}

func edit(t testing.TB, fs afero.Fs, name string, change func([]byte) []byte) {
	t.Helper()
	contents, err := afero.ReadFile(fs, folder+name)
	must(t, err)
	file, err := fs.Create(folder + name)
	must(t, err)
	defer file.Close()
	_, err = file.Write(change(contents))
	must(t, err)
	must(t, file.Sync())
}

func flip(offset int) func([]byte) []byte {
	return func(b []byte) []byte { b[offset] ^= 0x10; return b }
}

func open(t testing.TB, fs afero.Fs) *inspect.View { return openAt(t, fs, "/zk") }

func openAt(t testing.TB, fs afero.Fs, dataDir string) *inspect.View {
	t.Helper()
	view, err := inspect.Open(store.NewDir(fs, dataDir, ""), inspect.Options{})
	must(t, err)
	t.Cleanup(view.Close)
	return view
}

func stateAt(t testing.TB, view *inspect.View, m inspect.Moment) *state.State {
	t.Helper()
	s, err := view.StateAt(m)
	must(t, err)
	return s
}

func verify(t testing.TB, view *inspect.View) *inspect.Report {
	t.Helper()
	report, err := view.Verify()
	must(t, err)
	return report
}

// history returns the entries as JSON gives them back, since they do not outlast their visit.
func history(t testing.TB, view *inspect.View, filter inspect.Filter) (entries []inspect.Entry, gaps []inspect.Gap) {
	t.Helper()
	must(t, view.History(filter, func(e *inspect.Entry) error {
		text, err := json.Marshal(e)
		must(t, err)
		entries = append(entries, inspect.Entry{})
		return json.Unmarshal(text, &entries[len(entries)-1])
	}, func(gap inspect.Gap) { gaps = append(gaps, gap) }))
	return entries, gaps
}

func expectSame(t testing.TB, want, got *state.State) {
	t.Helper()
	for d := range inspect.Diff(want.Tree, got.Tree, "/") {
		t.Fatalf("at zxid %#x, %s is %s %v", want.LastZxid, d.Path, d.Change, d.Fields)
	}
	if !maps.Equal(want.Sessions, got.Sessions) {
		t.Fatalf("at zxid %#x the sessions are %v, want %v", want.LastZxid, got.Sessions, want.Sessions)
	}
}
