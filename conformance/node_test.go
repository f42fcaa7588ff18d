//go:build unix

package conformance

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/launch"
	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/hosts/server"
	"github.com/paddock-zk/paddock/hosts/wazerohost/wasmtest"
	"github.com/paddock-zk/paddock/wasm/abi"
)

// TestMatrixNode is the matrix's row for the npm package: its instances, WASI calls and locks, on the real disk.
func TestMatrixNode(t *testing.T) {
	t.Parallel()
	Run(t, Host{Name: "node-disk", NewFs: Disk, Open: startNode(t).open}, Host{Name: "native-mem"})
}

// TestWireNode covers the rest of that package: its sockets, framing and event loop.
func TestWireNode(t *testing.T) {
	t.Parallel()
	node := startNode(t)
	for name, options := range map[string]map[string]string{"memory": {}, "directory": {"dataDir": t.TempDir()}} {
		t.Run(name, func(t *testing.T) {
			addr, err := node.askJSON("serve", 0, options)
			must(t, err)
			RunWire(t, string(addr))
		})
	}
}

// A nodeProcess runs hosts/js/test/bridge.js, which holds any number of instances.
type nodeProcess struct {
	lastID atomic.Int32

	mu       sync.Mutex // held from a request to its answer
	requests io.Writer
	answers  *bufio.Reader
}

func startNode(t *testing.T) *nodeProcess {
	if _, err := exec.LookPath("node"); err != nil {
		launch.Missing(t, "Node 20 or later")
	}
	command := exec.Command("node", "../hosts/js/test/bridge.js", wasmtest.Path(t))
	command.Stderr = os.Stderr
	requests, err := command.StdinPipe()
	must(t, err)
	answers, err := command.StdoutPipe()
	must(t, err)
	must(t, command.Start())
	t.Cleanup(func() { must(t, errors.Join(requests.Close(), command.Wait())) })
	return &nodeProcess{requests: requests, answers: bufio.NewReader(answers)}
}

func (n *nodeProcess) ask(op string, id int32, data []byte) ([]byte, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	request := wire.AppendBuffer(wire.AppendInt32(wire.AppendText(nil, op), id), data)
	if _, err := n.requests.Write(wire.AppendBuffer(nil, request)); err != nil {
		return nil, err
	}
	var length uint32
	if err := binary.Read(n.answers, binary.BigEndian, &length); err != nil {
		return nil, err
	}
	answer := make([]byte, length)
	if _, err := io.ReadFull(n.answers, answer); err != nil {
		return nil, err
	}
	d := wire.NewDecoder(answer)
	if failure := d.Text(); failure != "" {
		return nil, errors.New(failure)
	}
	return d.Buffer(), nil
}

func (n *nodeProcess) askJSON(op string, id int32, value any) ([]byte, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return n.ask(op, id, text)
}

func (n *nodeProcess) open(options core.Options) (server.Engine, error) {
	instance := nodeInstance{n, n.lastID.Add(1)}
	if _, err := n.askJSON("mount", instance.id, []string{options.Settings.DataDir, options.Settings.DataLogDir}); err != nil {
		return nil, err
	}
	engine, err := abi.OpenEngine(instance, options)
	if err != nil {
		return nil, err
	}
	return engine, nil
}

// A nodeInstance is an abi.Transport.
type nodeInstance struct {
	node *nodeProcess
	id   int32
}

func (i nodeInstance) Call(commands abi.Batch) (abi.Batch, error) {
	return i.node.ask("call", i.id, commands)
}

func (i nodeInstance) Close() error {
	_, err := i.node.ask("discard", i.id, nil)
	return err
}
