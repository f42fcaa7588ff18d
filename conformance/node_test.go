//go:build unix

package conformance

import (
	"os/exec"
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/launch"
	"github.com/paddock-zk/paddock/hosts/wazerohost/wasmtest"
)

// TestMatrixNode is the matrix's rows for the npm package: its instances, WASI calls and locks.
func TestMatrixNode(t *testing.T) {
	t.Parallel()
	node := startNode(t)
	Run(t, node.OnDisk("node-disk"), node.InMemory("node-mem"))
}

// TestWireNode covers the rest of that package: its sockets and event loop, and the module's fixture.
func TestWireNode(t *testing.T) {
	t.Parallel()
	node := startNode(t)
	for name, dataDir := range map[string]string{"memory": "", "directory": t.TempDir()} {
		t.Run(name, func(t *testing.T) { RunWire(t, node.Serve(t, dataDir)) })
	}
}

func startNode(t *testing.T) *Pipe {
	if _, err := exec.LookPath("node"); err != nil {
		launch.Missing(t, "Node 20 or later")
	}
	return StartPipe(t, wasmtest.Path(t), "node", "../hosts/js/test/bridge.js")
}
