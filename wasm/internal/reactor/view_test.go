package reactor

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-zk/paddock/core/inspector"
	"github.com/paddock-zk/paddock/fsbackend/mem"
	"github.com/paddock-zk/paddock/wasm/abi"
)

func answer[T any](t *testing.T, module direct, command ...any) (value T) {
	t.Helper()
	outputs, _ := module.Call(batch(command))
	for kind, fields := range outputs.Records() {
		if kind == abi.Result && json.Unmarshal(fields.Buffer(), &value) == nil {
			return value
		}
	}
	t.Fatalf("%v gave %q", command, outputs)
	return value
}

// openEnsemble views files that ZooKeeper wrote over four epochs.
func openEnsemble(t *testing.T) (direct, inspector.Overview) {
	file, err := os.Open("../../../conformance/testdata/ensemble.tar.gz")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	module, archive := direct{New(mem.New())}, tar.NewReader(unzipped)
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		if data, _ := io.ReadAll(archive); header.Typeflag == tar.TypeReg {
			_, _ = module.Call(batch([]any{abi.PutFile, "/" + header.Name, data}))
		}
	}
	return module, answer[inspector.Overview](t, module, abi.OpenView, "/version-2")
}

func TestRunsHoldExactlyTheZxidsThatExist(t *testing.T) {
	module, overview := openEnsemble(t)
	want := []int64{0} // the first snapshot
	for _, entry := range answer[inspector.History](t, module, abi.ViewHistory, int64(0), int64(math.MaxInt64), "", int32(9999)).Entries {
		want = append(want, entry.Zxid)
	}
	var got []int64
	for _, run := range overview.Runs {
		for zxid := run.From; zxid <= run.To; zxid++ {
			got = append(got, zxid)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" || len(overview.Runs) != 5 {
		t.Errorf("runs %x: %s", overview.Runs, diff)
	}
}

func TestTreeOpensOnlyWhatIsExpanded(t *testing.T) {
	module, overview := openEnsemble(t)
	paths := answer[inspector.Rows](t, module, abi.ViewTree, overview.Start.Zxid, "", int32(3), "/", "/zookeeper", "/multi/container").Paths
	deep := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return strings.Count(path, "/") == 1 })
	if !slices.IsSorted(paths) || !slices.Equal(deep, []string{"/zookeeper/config", "/zookeeper/quota"}) {
		t.Errorf("got %q", paths)
	}
}

func TestHistoryKeepsTheNewestWithTheirOwnData(t *testing.T) {
	module, overview := openEnsemble(t)
	all := answer[inspector.History](t, module, abi.ViewHistory, int64(0), overview.Start.Zxid, "", int32(9999)).Entries
	last := answer[inspector.History](t, module, abi.ViewHistory, int64(0), overview.Start.Zxid, "", int32(3))
	if diff := cmp.Diff(all[len(all)-3:], last.Entries); diff != "" || last.Earlier != len(all)-3 {
		t.Errorf("%d of %d left out: %s", last.Earlier, len(all), diff)
	}
	for _, entry := range all {
		if entry.Type != "setData" {
			continue
		}
		change := entry.Changes[0]
		node := answer[inspector.Node](t, module, abi.ViewNode, entry.Zxid, change.Path)
		if *change.Version != node.Stat.Version || len(node.Data) > 0 && !strings.HasPrefix(string(node.Data), string(*change.Data)) {
			t.Errorf("zxid %#x set version %d, and the node is %+v", entry.Zxid, *change.Version, node)
		}
	}
}

func TestMisuseOfViewsIsRefused(t *testing.T) {
	for want, commands := range map[string]abi.Batch{
		"send OpenView first": batch([]any{abi.ViewNode, int64(0), "/"}),
		"an engine is open":   batch(open, []any{abi.OpenView, "/data/version-2"}),
		"malformed":           batch([]any{abi.ViewTree, int64(0), "", int32(math.MaxInt32)}),
		"no log or snapshot":  batch([]any{abi.OpenView, "/"}),
	} {
		if refusals := play(commands)[abi.Refusal]; len(refusals) != 1 || !strings.Contains(string(refusals[0]), want) {
			t.Errorf("got refusals %q, want one with %q", refusals, want)
		}
	}
}
