package recovery

import (
	"errors"
	"fmt"
	"reflect"
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/direct"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/fsbackend/fault"
	"github.com/paddock-zk/paddock/fsbackend/mem"
	"github.com/paddock-zk/paddock/hosts/server"
)

var needRoom = []fault.Kind{fault.Create, fault.Mkdir, fault.Write, fault.Preallocate, fault.SyncFile}

func TestFullDiskOrFailedSyncStopsTheServer(t *testing.T) {
	t.Parallel()
	for name, failure := range map[string]struct {
		err, cause error
		kinds      []fault.Kind
	}{
		"disk full":   {fault.ErrShortWrite, fault.ErrNoSpace, needRoom},
		"failed sync": {fault.ErrIO, fault.ErrIO, []fault.Kind{fault.SyncFile}},
	} {
		t.Run(name, func(t *testing.T) {
			var injector fault.Injector
			fs := mem.New()
			s, err := server.Start(server.Options{Fs: injector.Wrap(fs), Settings: defaultSettings()})
			must(t, err)
			c := client.Open(t, s.Addr())
			c.Must(t, proto.Create("/acknowledged", nil, wire.ModePersistent))

			injector.FailFrom(injector.Calls()+1, failure.err, failure.kinds...)
			replies, err := c.Do(proto.Create("/not", make([]byte, 1000), wire.ModePersistent))
			if len(replies) > 0 || !errors.Is(err, client.ErrClosed) {
				t.Errorf("got %v and %v, want only a close", replies, err)
			}
			c.Close()
			<-s.Done()
			if err := s.Close(); !errors.Is(err, failure.cause) {
				t.Errorf("stopped with %v", err)
			}
			if _, err := direct.Open(injector.Wrap(fs), defaultSettings(), [32]byte{}, nil); !errors.Is(err, failure.cause) {
				t.Errorf("a start before the disk is mended gave %v", err)
			}

			c = client.Open(t, serve(t, fs, defaultSettings()).Addr())
			c.Must(t, proto.Request{Op: wire.OpExists, Path: "/acknowledged"})
			c.Must(t, proto.Create("/not", nil, wire.ModePersistent))
		})
	}
}

// The simulation in package crash does this and more, but only on Paddock's own files.
func TestFailureAnywhereInTakingOverAllowsARestart(t *testing.T) {
	t.Parallel()
	d := zooKeeperDirectory(t, "snappy")
	final := last(d.records(t, d.newestLog(t)))
	d = d.patched(t, d.newestLog(t).Path, final.end(), final.bytes[:20]...)
	d.sync(t)
	for call := 1; ; call++ {
		var injector fault.Injector
		trial := d.clone()
		injector.FailFrom(call, fault.ErrShortWrite)
		host, err := direct.Open(injector.Wrap(trial.fs), d.settings, [32]byte{}, nil)
		if err == nil {
			host.Connect(client.NewSession())
			err = host.Engine.Close(host.Now)
		}
		if injector.Calls() < call {
			must(t, err)
			return
		}
		trial.fs = trial.fs.Crash(uint64(call))
		if tree, _, err := trial.start(); err != nil || !reflect.DeepEqual(tree, d.want) {
			t.Fatalf("after call %d failed: %d nodes, %v", call, len(tree), err)
		}
	}
}

func TestHugeCloseSessionAllowsARestart(t *testing.T) {
	t.Parallel()
	d := directory{fs: mem.New(), settings: defaultSettings()}
	conn := join(t, d.open(t))
	before, _, err := new(d.clone()).start()
	must(t, err)
	for i := range 250 {
		do(t, conn, proto.Create(fmt.Sprintf("/%010000d", i), nil, wire.ModeEphemeral))
	}
	do(t, conn, proto.Request{Op: wire.OpCloseSession})

	const zooKeeperReads = 2 * 0xfffff
	if closing := last(d.records(t, d.newestLog(t))); closing.op() != wire.OpCloseSession || len(closing.bytes)-payloadOffset-1 > zooKeeperReads {
		t.Errorf("the last record is a %v of %d bytes", closing.op(), len(closing.bytes))
	}
	d.fs = d.fs.CrashLosingAll()
	if tree, _, err := d.start(); err != nil || len(tree) != len(before) {
		t.Errorf("got %d nodes and %v, want %d", len(tree), err, len(before))
	}
}
