package wazerohost

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/pkg/errors"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental/sysfs"

	"github.com/paddock-zk/paddock/wasm/abi"
)

// ErrTrapped is in the error of an engine that stopped because the module trapped.
var ErrTrapped = errors.New("the WebAssembly engine trapped")

// An instance is an abi.Transport.
type instance struct {
	module         api.Module
	buffer, call   api.Function
	stack          [1]uint64
	files          *mount
	stderrHead     stderrHead
	memoryLimitMiB int
}

func (m *Module) instantiate(files *mount) (*instance, error) {
	i := &instance{files: files, memoryLimitMiB: m.memoryLimitMiB}
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions("_initialize").
		WithFSConfig(wazero.NewFSConfig().(sysfs.FSConfig).WithSysFSMount(files, "/")).
		WithStderr(&i.stderrHead).
		// The engine uses none of these, but Go's runtime paces its collector and seeds its hashes from them.
		WithSysNanotime().WithSysWalltime().WithSysNanosleep().WithRandSource(rand.Reader).
		// Without this, garbage could take the half of the limit that live data has not.
		WithEnv("GOMEMLIMIT", fmt.Sprintf("%dMiB", m.memoryLimitMiB*3/4))
	var err error
	i.module, err = m.runtime.InstantiateModule(context.Background(), m.compiled, config)
	if err != nil {
		return nil, errors.Wrap(err, "cannot start the module")
	}
	if err := i.bind(); err != nil {
		_ = i.module.Close(context.Background()) // it has opened nothing
		return nil, err
	}
	return i, nil
}

func (i *instance) bind() error {
	version, err := i.invoke(i.module.ExportedFunction(abi.ExportVersion), 0)
	if err != nil {
		return err
	}
	if err := abi.CheckVersion(version); err != nil {
		return err
	}
	i.buffer, i.call = i.module.ExportedFunction(abi.ExportBuffer), i.module.ExportedFunction(abi.ExportCall)
	if i.buffer == nil || i.call == nil || i.module.ExportedMemory("memory") == nil {
		return errors.New("the module lacks some of Paddock's exports: use the paddock.wasm from make build")
	}
	return nil
}

func (i *instance) Call(commands abi.Batch) (abi.Batch, error) {
	address, err := i.invoke(i.buffer, uint32(len(commands)))
	if err != nil {
		return nil, err
	}
	memory := i.module.Memory()
	if memory.Write(address, commands) {
		address, err = i.invoke(i.call, 0)
		if err != nil {
			return nil, err
		}
		if length, ok := memory.Read(address, 4); ok {
			if outputs, ok := memory.Read(address+4, binary.BigEndian.Uint32(length)); ok {
				return outputs, nil
			}
		}
	}
	return nil, errors.New("the module gave an address outside its memory")
}

func (i *instance) invoke(function api.Function, argument uint32) (uint32, error) {
	i.stack[0] = uint64(argument)
	err := function.CallWithStack(context.Background(), i.stack[:])
	switch printed := string(i.stderrHead); {
	case err == nil:
		return uint32(i.stack[0]), nil
	case strings.Contains(printed, "out of memory"):
		return 0, fmt.Errorf("%w: it needs more than its %d MiB of memory: raise the limit, or run the native engine", ErrTrapped, i.memoryLimitMiB)
	default:
		return 0, fmt.Errorf("%w, after printing %q: %w", ErrTrapped, printed, err)
	}
}

func (i *instance) Close() error {
	defer i.files.unlock()
	return errors.WithStack(i.module.Close(context.Background()))
}

// stderrHead is the start of the guest's stderr, where the Go runtime writes only when it crashes.
type stderrHead []byte

func (w *stderrHead) Write(text []byte) (int, error) {
	const keptBytes = 2 << 10
	*w = append(*w, text[:min(len(text), keptBytes-len(*w))]...)
	return len(text), nil
}
