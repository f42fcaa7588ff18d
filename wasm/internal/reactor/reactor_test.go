package reactor

import (
	"bytes"
	"net/netip"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/fsbackend/fault"
	"github.com/paddock-zk/paddock/fsbackend/mem"
	"github.com/paddock-zk/paddock/wasm/abi"
)

var (
	entropy = make([]byte, 32)
	open    = []any{abi.Open, entropy, `{"memory": true, "settings": {"dataDir": "/data", "preAllocSize": 1}}`}
	connect = []any{abi.Connect, int32(1), "127.0.0.1:1"}
	hello   = wire.AppendBuffer(nil, new(wire.ConnectRequest).Append(nil))
	greet   = []any{abi.Receive, int32(1), hello}
	begin   = []any{abi.Begin, int32(core.Commits)}
	run     = []any{abi.Run, int32(core.Commits)}
	finish  = []any{abi.Finish, int32(core.Commits)}
)

func batch(commands ...[]any) (b abi.Batch) {
	for _, command := range commands {
		b.Add(command[0].(abi.Kind), command[1:]...)
	}
	return b
}

// direct is a Transport with no WebAssembly in between.
type direct struct{ *Reactor }

func (d direct) Call(commands abi.Batch) (abi.Batch, error) {
	copy(d.Buffer(len(commands)), commands)
	return d.Reactor.Call()[4:], nil
}

func (direct) Close() error { return nil }

// play returns the fields of each output, by kind.
func play(commands abi.Batch) map[abi.Kind][][]byte { return playOn(New(mem.New()), commands) }

func playOn(r *Reactor, commands abi.Batch) map[abi.Kind][][]byte {
	outputs, _ := direct{r}.Call(commands)
	byKind := map[abi.Kind][][]byte{}
	for kind, fields := range outputs.Records() {
		byKind[kind] = append(byKind[kind], fields.Rest())
	}
	return byKind
}

func TestMisuseIsRefused(t *testing.T) {
	for want, commands := range map[string]abi.Batch{
		"send Open first":        batch(connect),
		"an engine is open":      batch(open, open),
		"send Close first":       batch(open, []any{abi.PutFile, "/x", ""}),
		"no command 99":          batch([]any{abi.Kind(99)}),
		"malformed":              batch(open, []any{abi.Receive, int32(1)}),
		"is malformed":           batch(open)[:9],
		"a command is malformed": batch(open, []any{abi.Begin, int32(2)}),
		"must be address:port":   batch(open, []any{abi.Connect, int32(1), "localhost"}),
		"the entropy is 1 bytes": batch([]any{abi.Open, "x", "{}"}),
		`"skipAcl_"): check the`: batch([]any{abi.Open, entropy, `{"settings": {"skipAcl_": true}}`}),
		"out of order":           batch(open, connect, greet, begin, finish),
		"before Close":           batch(open, connect, greet, begin, run, []any{abi.Close}),
	} {
		outputs := play(commands)
		if refusals := outputs[abi.Refusal]; len(refusals) != 1 || !strings.Contains(string(refusals[0]), want) {
			t.Errorf("got refusals %q, want one with %q", refusals, want)
		}
	}
}

func TestOneCallCarriesAWholeExchange(t *testing.T) {
	drain := []any{abi.Drain}
	if sends := play(batch(open, connect, greet, run, finish, drain))[abi.Send]; len(sends) != 0 {
		t.Errorf("a session was granted with no commit: %q", sends)
	}
	if sends := play(batch(open, connect, greet, begin, run, finish, drain))[abi.Send]; len(sends) != 1 {
		t.Errorf("got %q, want the answer to the handshake", sends)
	}
}

func TestMemoryFilesOutliveACrash(t *testing.T) {
	outputs := play(batch(
		[]any{abi.PutFile, "/data/myid", "7"}, open, connect, greet, begin, run, finish,
		[]any{abi.Crash, int64(0)}, open, []any{abi.Report, int32(0)}, []any{abi.GetFiles, "/data"}))
	if results := outputs[abi.Result]; len(results) != 2 || !bytes.Contains(results[1], []byte(`"SessionCount":1,`)) {
		t.Errorf("got results %q and refusals %q, want a report of the session", results, outputs[abi.Refusal])
	}
	if files := bytes.Join(outputs[abi.File], nil); !bytes.Contains(files, []byte("/data/myid\x00\x00\x00\x017")) || !bytes.Contains(files, []byte("log.1")) {
		t.Errorf("files are missing from %q", files)
	}
}

func TestRequestsQueueDuringASyncAndShareTheNext(t *testing.T) {
	var faults fault.Injector
	settings := core.DefaultSettings()
	settings.DataDir = "/data"
	engine, err := abi.OpenEngine(direct{New(faults.Wrap(mem.New()))}, core.Options{Settings: settings})
	if err != nil {
		t.Fatal(err)
	}
	answered, now := 0, core.Time{}
	join := func(id core.ConnID) {
		engine.Connect(id, netip.MustParseAddrPort("127.0.0.1:1"), now)
		engine.Receive(id, hello, now)
		engine.Drain(func(core.Output) { answered++ })
	}
	commit := func() int {
		engine.Begin(core.Commits)()
		engine.Finish(core.Commits, now)
		engine.Drain(func(core.Output) { answered++ })
		return answered
	}
	join(1)
	faults.SetHook(func(call fault.Call) error {
		if call.Kind == fault.SyncFile { // entering the module now would deadlock
			faults.SetHook(nil)
			join(2)
			join(3)
		}
		return nil
	})
	if first, second := commit(), commit(); first != 1 || second != 3 {
		t.Errorf("%d were answered after one commit and %d after two, want 1 and 3", first, second)
	}
}

func FuzzCall(f *testing.F) {
	f.Add([]byte(batch(connect, greet, begin, run, finish, []any{abi.Tick}, []any{abi.Report, int32(31)}, []any{abi.Close}, []any{abi.Drain})))
	f.Add([]byte(batch([]any{abi.Crash, int64(3)}, []any{abi.PutFile, "/data/x", "y"}, []any{abi.GetFiles, "/"}, open)))
	f.Add([]byte(batch([]any{abi.Clock, int64(1), int64(2)}, []any{abi.ExpireSession, int64(1)}, []any{abi.Sent, int32(1), int32(9)})))
	f.Add([]byte(batch([]any{abi.Close}, []any{abi.OpenView, "/data/version-2"}, []any{abi.ViewTree, int64(0), "", int32(1), "/"},
		[]any{abi.ViewNode, int64(0), "/"}, []any{abi.ViewHistory, int64(0), int64(9), "/", int32(1)})))
	f.Fuzz(func(t *testing.T, commands []byte) {
		if outputs := play(append(batch(open), commands...)); len(outputs[abi.Status]) != 1 || len(outputs[0]) != 0 {
			t.Errorf("got %q, want whole records and one status", outputs)
		}
	})
}
