package conformance

import (
	"flag"
	"strings"
	"testing"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/conformance/internal/client"
	"github.com/paddock-zk/paddock/conformance/internal/proto"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/fsbackend/mem"
	"github.com/paddock-zk/paddock/hosts/wazerohost/wasmtest"
)

var wireAddr = flag.String("addr", "", "have TestWire play against the server at `host:port`, in place of its own")

// TestMatrix has a row for each way to run the engine.
func TestMatrix(t *testing.T) {
	t.Parallel()
	wasm := wasmtest.Module(t)
	Run(t,
		Host{Name: "native-mem"},
		Host{Name: "native-disk", NewFs: Disk},
		Host{Name: "wazero-mem", Open: wasm.OpenEngine},
		Host{Name: "wazero-disk", NewFs: Disk, Open: wasm.OpenEngine},
	)
}

// These have none of the optional abilities of a backend.
func TestPlainFilesystems(t *testing.T) {
	t.Parallel()
	Run(t,
		Host{Name: "MemMapFs", NewFs: func(*testing.T) (afero.Fs, string) { return afero.NewMemMapFs(), "/" }},
		Host{Name: "BasePathFs", NewFs: func(t *testing.T) (afero.Fs, string) { return afero.NewBasePathFs(afero.NewOsFs(), t.TempDir()), "/" }},
	)
}

func TestWire(t *testing.T) {
	t.Parallel()
	if *wireAddr != "" {
		RunWire(t, *wireAddr)
		return
	}
	addr := serve(t, mem.New(), defaultSettings())
	RunWire(t, addr)

	if left := client.Open(t, addr).Must(t, proto.Request{Op: wire.OpGetChildren, Path: "/"}).Names; len(left) != 1 {
		t.Errorf("the root is left with %q", left)
	}
	if report := client.Ask(t, addr, "mntr"); !strings.Contains(report, "zk_global_sessions\t1\n") {
		t.Errorf("sessions are left open:\n%s", report)
	}
}
