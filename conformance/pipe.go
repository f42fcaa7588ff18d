package conformance

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/paddock-zk/paddock/conformance/internal/script"
	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/hosts/server"
	"github.com/paddock-zk/paddock/wasm/abi"
)

// maxResponseBytes is far more than any script makes. Text that a host prints reads as a greater length.
const maxResponseBytes = 128 << 20

// A Pipe is a host of paddock.wasm in any language: a process that takes requests
// on its standard input, and responds on its standard output. docs/conformance.md has the protocol.
type Pipe struct {
	lastID atomic.Int32

	mu        sync.Mutex // held from a request to its response
	requests  io.Writer
	responses *bufio.Reader
	broken    error // once set, the two sides no longer agree where a message starts
}

// StartPipe runs a command until the test ends. The variable PADDOCK_WASM gives it the path of the module.
func StartPipe(t *testing.T, modulePath, command string, args ...string) *Pipe {
	t.Helper()
	process := exec.Command(command, args...)
	process.Env, process.Stderr = append(os.Environ(), "PADDOCK_WASM="+modulePath), os.Stderr
	requests, err := process.StdinPipe()
	check(t, err)
	responses, err := process.StdoutPipe()
	check(t, err)
	check(t, process.Start())
	t.Cleanup(func() {
		closeErr := requests.Close()
		_, _ = io.Copy(io.Discard, responses) // so that a host that is still writing can exit
		check(t, errors.Join(closeErr, process.Wait()))
	})
	return &Pipe{requests: requests, responses: bufio.NewReader(responses)}
}

// InMemory returns a Host whose files are inside the module, where a crash loses what is not synced.
func (p *Pipe) InMemory(name string) Host {
	return Host{Name: name, Open: func(options core.Options) (server.Engine, error) {
		instance, err := p.create(pipeDirs{})
		if err != nil {
			return nil, err
		}
		return script.OpenInModule(instance, options)
	}}
}

// OnDisk returns a Host whose files are in real directories, which the process preopens.
func (p *Pipe) OnDisk(name string) Host {
	return Host{Name: name, NewFs: Disk, Open: func(options core.Options) (server.Engine, error) {
		instance, err := p.create(pipeDirs{options.Settings.DataDir, options.Settings.DataLogDir})
		if err != nil {
			return nil, err
		}
		engine, err := abi.OpenEngine(instance, options)
		if err != nil {
			return nil, err
		}
		return engine, nil
	}}
}

// Serve has the process start a server with its own sockets, for RunWire. An empty dataDir keeps it in memory.
func (p *Pipe) Serve(t *testing.T, dataDir string) (addr string) {
	t.Helper()
	response, err := p.exchange("serve", 0, pipeDirs{DataDir: dataDir}.json())
	check(t, err)
	return string(response)
}

type pipeDirs struct {
	DataDir    string `json:"dataDir,omitempty"`
	DataLogDir string `json:"dataLogDir,omitempty"`
}

func (d pipeDirs) json() []byte {
	text, _ := json.Marshal(d) // strings always encode
	return text
}

func (p *Pipe) exchange(op string, id int32, data []byte) ([]byte, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.broken != nil {
		return nil, p.broken
	}
	failure, response, err := p.roundTrip(wire.AppendBuffer(wire.AppendInt32(wire.AppendText(nil, op), id), data))
	if err != nil {
		p.broken = fmt.Errorf("the host's pipe failed during %q: %w", op, err)
		return nil, p.broken
	}
	if failure != "" {
		return nil, errors.New(failure)
	}
	return response, nil
}

func (p *Pipe) roundTrip(request []byte) (failure string, data []byte, err error) {
	if _, err := p.requests.Write(wire.AppendBuffer(nil, request)); err != nil {
		return "", nil, err
	}
	var length uint32
	if err := binary.Read(p.responses, binary.BigEndian, &length); err != nil {
		return "", nil, err
	}
	if length > maxResponseBytes {
		return "", nil, fmt.Errorf("a response starts with %q: print only to standard error", binary.BigEndian.AppendUint32(nil, length))
	}
	response := make([]byte, length)
	if _, err := io.ReadFull(p.responses, response); err != nil {
		return "", nil, err
	}
	d := wire.NewDecoder(response)
	failure, data = d.Text(), d.Buffer()
	if d.Failed() {
		return "", nil, errors.New("a response is malformed: send a string and then bytes, as docs/conformance.md shows")
	}
	return failure, data, nil
}

// A pipeInstance is an abi.Transport.
type pipeInstance struct {
	pipe *Pipe
	id   int32
}

func (p *Pipe) create(dirs pipeDirs) (pipeInstance, error) {
	instance := pipeInstance{p, p.lastID.Add(1)}
	_, err := p.exchange("create", instance.id, dirs.json())
	return instance, err
}

func (i pipeInstance) Call(commands abi.Batch) (abi.Batch, error) {
	return i.pipe.exchange("call", i.id, commands)
}

func (i pipeInstance) Close() error {
	_, err := i.pipe.exchange("discard", i.id, nil)
	return err
}
