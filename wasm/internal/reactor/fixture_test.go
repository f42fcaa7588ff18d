package reactor

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/fsbackend/fault"
	"github.com/paddock-zk/paddock/fsbackend/mem"
	"github.com/paddock-zk/paddock/wasm/abi"
)

var (
	manual = []any{abi.NewFixture, `{"manualClock": true}`}
	start  = []any{abi.Start, entropy}
	settle = []any{abi.Settle}
	report = []any{abi.Report, int32(0)}
)

func newFixture(options string) []any { return []any{abi.NewFixture, options} }

func receive(request wire.Request) []any {
	return []any{abi.Receive, int32(1), wire.AppendBuffer(nil, request.Append(wire.AppendRequestHeader(nil, 1, request.Op)))}
}

func setData(path, data string) []any {
	return receive(wire.Request{Op: wire.OpSetData, Path: []byte(path), Data: []byte(data), Version: wire.AnyVersion})
}

func status(outputs map[abi.Kind][][]byte) (failure string, waitMs int64) {
	d := wire.NewDecoder(outputs[abi.Status][0])
	d.Int32()
	return d.Text(), d.Int64()
}

func TestMisuseOfAFixtureIsRefused(t *testing.T) {
	for want, commands := range map[string]abi.Batch{
		"send NewFixture first":         batch(start),
		"send Close first":              batch(open, manual),
		"a fixture takes no command 1:": batch(manual, open),
		"takes no command 71":           batch(manual, manual),
		`unknown field "manualClok"`:    batch(newFixture(`{"manualClok": true}`)),
		`unknown field "tick"`:          batch(newFixture(`{"settings": {"tick": 1}}`)),
		"dataLogDir cannot be among":    batch(newFixture(`{"settings": {"DATADIR": "/x"}}`)),
		"clientPort cannot be among":    batch(newFixture(`{"address": "127.0.0.1:1", "settings": {"clientPort": 2}}`)),
		"the address must be like":      batch(newFixture(`{"address": "localhost"}`)),
		"dataDir is empty or missing":   batch(newFixture(`{"dataLogDir": "/x"}`)),
		"only in memory":                batch(newFixture(`{"dataDir": "/x", "seedDataDirs": ["/y"]}`)),
		`"/y" has no version-2 folder`:  batch(newFixture(`{"seedDataDirs": ["/y"]}`)),
		`export its files: read "/x"`:   batch(newFixture(`{"dataDir": "/x"}`), []any{abi.ExportFiles}),
		"option manualClock":            batch(newFixture(`{}`), start, []any{abi.Advance, int64(1)}),
		"check the unit":                batch(manual, start, []any{abi.Advance, int64(1) << 62}),
		"is a path":                     batch(manual, []any{abi.SeedFile, "..", ""}),
		"before the first Start":        batch(manual, start, []any{abi.SeedNode, "/a", ""}),
		`cannot seed "a"`:               batch(manual, []any{abi.SeedNode, "a", ""}, start),
		"never had the session 0x7":     batch(manual, start, []any{abi.Stall, int32(1), int64(7)}),
		"malformed":                     batch(manual, start, []any{abi.DropConnections, int32(-1)}),
		"the server is stopped":         batch(manual, start, []any{abi.Stop}, report),
		"before Close or Settle":        batch(open, connect, greet, begin, settle),
	} {
		if refusals := play(commands)[abi.Refusal]; len(refusals) != 1 || !strings.Contains(string(refusals[0]), want) {
			t.Errorf("got refusals %q, want one with %q", refusals, want)
		}
	}
}

func TestSettleRunsTheLanes(t *testing.T) {
	if sends := play(batch(open, connect, greet, settle, []any{abi.Drain}))[abi.Send]; len(sends) != 1 {
		t.Errorf("got %q, want the answer to the handshake", sends)
	}
}

func TestStatusSaysHowLongToWait(t *testing.T) {
	for want, commands := range map[int64]abi.Batch{
		-1: batch(manual, start),
		0:  batch(manual, start, connect, greet),
		70: batch(newFixture(`{}`), start, []any{abi.Clock, int64(30), int64(30)}, []any{abi.Step}),
	} {
		if _, got := status(play(commands)); got != want {
			t.Errorf("got %d ms, want %d", got, want)
		}
	}
}

func TestAdvanceExpiresOnlyAStalledSession(t *testing.T) {
	advance := []any{abi.Advance, int64(60_000)}
	results := play(batch(manual, start, connect, greet, advance, report, []any{abi.Stall, int32(0)}, advance, report, []any{abi.Now}))[abi.Result]
	if len(results) != 4 || !bytes.Contains(results[0], []byte(`"SessionCount":1,`)) || !bytes.Contains(results[2], []byte(`"SessionCount":0,`)) ||
		!bytes.Equal(results[3], wire.AppendInt64(nil, 120_000)) {
		t.Errorf("got %q", results)
	}
}

func TestALostReplyIsReportedAndItsWriteSurvivesACrash(t *testing.T) {
	outputs := play(batch(manual, []any{abi.SeedNode, "/a/b", ""}, start, []any{abi.LoseNextReply, int32(9), "/a"},
		connect, greet, setData("/a/b", "kept"), settle, []any{abi.Drain}, []any{abi.Crash, int64(0)}, start, []any{abi.ExportFiles}))
	lost := bytes.Join(outputs[abi.LostReply], nil)
	if !bytes.HasPrefix(lost, wire.AppendInt32(nil, 9)) || !bytes.HasSuffix(lost, []byte(`"op":"setData","path":"/a/b","data":"a2VwdA==","version":-1}`)) {
		t.Errorf("lost %q; refusals: %q", lost, outputs[abi.Refusal])
	}
	if !slices.ContainsFunc(outputs[abi.File], func(file []byte) bool { return string(file[4:8]) == "log." && bytes.Contains(file, []byte("kept")) }) {
		t.Errorf("no log has the write: %q", outputs[abi.File])
	}
}

func TestAFixtureStopsWhenItsDiskFails(t *testing.T) {
	var faults fault.Injector
	r := New(faults.Wrap(mem.New()))
	playOn(r, batch(newFixture(`{"dataDir": "/data", "settings": {"preAllocSize": 1}}`), start, connect, greet, settle))
	faults.SetHook(func(fault.Call) error { return errors.New("disk full") })
	outputs := playOn(r, batch(setData("/", "x"), []any{abi.Step}))
	closed := wire.AppendBool(wire.AppendInt32(nil, 1), true)
	if failure, waitMs := status(outputs); !strings.Contains(failure, "disk full") || waitMs != -1 || !bytes.HasPrefix(outputs[abi.Send][0], closed) {
		t.Errorf("got the failure %q, a wait of %d ms and the output %q", failure, waitMs, outputs[abi.Send])
	}
	faults.SetHook(nil)
	outputs = playOn(r, batch(start, report))
	if failure, _ := status(outputs); failure != "" || !bytes.Contains(bytes.Join(outputs[abi.Result], nil), []byte(`"SessionCount":1,`)) {
		t.Errorf("after a restart: %q", outputs)
	}
}

func FuzzFixture(f *testing.F) {
	f.Add([]byte(batch(connect, greet, settle, []any{abi.LoseNextReply, int32(1), "/"}, setData("/", "x"), []any{abi.Step}, []any{abi.Requests})))
	f.Add([]byte(batch(connect, []any{abi.Stall, int32(0)}, greet, []any{abi.Advance, int64(999)}, []any{abi.Stop}, []any{abi.Resume, int32(1)}, start)))
	f.Add([]byte(batch(connect, connect, []any{abi.Disconnect, int32(1)}, []any{abi.Crash, int64(3)}, connect, greet, start, []any{abi.ExportFiles})))
	f.Fuzz(func(t *testing.T, commands []byte) {
		if outputs := play(append(batch(manual, start), commands...)); len(outputs[abi.Status]) != 1 || len(outputs[0]) != 0 {
			t.Errorf("got %q, want whole records and one status", outputs)
		}
	})
}
