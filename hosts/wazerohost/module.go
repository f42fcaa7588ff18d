// Package wazerohost runs paddock.wasm under wazero, on any afero.Fs.
//
//	module, err := wazerohost.Compile(wasm, wazerohost.Options{})
//	...
//	defer module.Close()
//	running, err := server.Start(server.Options{Settings: settings, OpenEngine: module.OpenEngine})
//
// Invariant: a trap is like the death of a native server. The engine stops, the
// instance is never entered again, and the directory holds every acknowledged write.
package wazerohost

import (
	"cmp"
	"context"
	"fmt"

	"github.com/pkg/errors"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/hosts/server"
	"github.com/paddock-zk/paddock/wasm/abi"
)

// The range of Options.MemoryLimitMiB. The most is all that 32-bit WebAssembly can address.
const (
	MinMemoryMiB = 32
	MaxMemoryMiB = 4096
)

const pagesPerMiB = 16

// Options configures a Module. The zero value works.
type Options struct {
	// MemoryLimitMiB bounds each engine's memory; one that needs more traps. 0 means MaxMemoryMiB.
	MemoryLimitMiB int
	// CacheDir keeps the compiled code, which saves seconds at the next start. Empty means no cache.
	// What it holds is run as machine code, so no one else should be able to write there.
	CacheDir string
}

// A Module is a compiled paddock.wasm. It can run any number of engines at once.
type Module struct {
	runtime        wazero.Runtime
	cache          wazero.CompilationCache // may be nil
	compiled       wazero.CompiledModule
	memoryLimitMiB int
}

// Compile readies the contents of a paddock.wasm.
func Compile(wasm []byte, options Options) (*Module, error) {
	m := &Module{memoryLimitMiB: cmp.Or(options.MemoryLimitMiB, MaxMemoryMiB)}
	if m.memoryLimitMiB < MinMemoryMiB || m.memoryLimitMiB > MaxMemoryMiB {
		return nil, fmt.Errorf("the memory limit is %d MiB: make it from %d to %d", m.memoryLimitMiB, MinMemoryMiB, MaxMemoryMiB)
	}
	config := wazero.NewRuntimeConfig().WithMemoryLimitPages(uint32(m.memoryLimitMiB * pagesPerMiB))
	if options.CacheDir != "" {
		var err error
		m.cache, err = wazero.NewCompilationCacheWithDir(options.CacheDir)
		if err != nil {
			return nil, errors.Wrap(err, "cannot use the compilation cache")
		}
		config = config.WithCompilationCache(m.cache)
	}
	m.runtime = wazero.NewRuntimeWithConfig(context.Background(), config)
	if err := m.compile(wasm); err != nil {
		_ = m.Close() // it never ran
		return nil, err
	}
	return m, nil
}

func (m *Module) compile(wasm []byte) (err error) {
	ctx := context.Background()
	if _, err := wasi_snapshot_preview1.Instantiate(ctx, m.runtime); err != nil {
		return errors.WithStack(err)
	}
	m.compiled, err = m.runtime.CompileModule(ctx, wasm)
	if err != nil {
		return errors.Wrap(err, "cannot compile the module")
	}
	if m.compiled.ExportedFunctions()[abi.ExportVersion] == nil {
		return fmt.Errorf("the module is not Paddock's, since it does not export %s: use the paddock.wasm from make build", abi.ExportVersion)
	}
	return nil
}

// Close frees the compiled code. Close its engines first.
func (m *Module) Close() error {
	err := m.runtime.Close(context.Background())
	if m.cache != nil {
		err = cmp.Or(err, m.cache.Close(context.Background()))
	}
	return errors.WithStack(err)
}

// OpenEngine opens an engine in a new instance. It fits server.Options.OpenEngine.
func (m *Module) OpenEngine(options core.Options) (server.Engine, error) {
	limit := int64(m.memoryLimitMiB) << 20
	options.Settings.MemoryLimitBytes = min(limit, cmp.Or(options.Settings.MemoryLimitBytes, limit))
	files, err := mountDataDirs(options.Fs, &options.Settings)
	if err != nil {
		return nil, err
	}
	instance, err := m.instantiate(files)
	if err != nil {
		files.unlock()
		return nil, err
	}
	inner, err := abi.OpenEngine(instance, options)
	if err != nil {
		return nil, files.explain(err)
	}
	return engine{inner, files}, nil
}

// An engine adds to its errors what WASI could not tell the guest.
type engine struct {
	*abi.Engine
	files *mount
}

func (e engine) Err() error                { return e.files.explain(e.Engine.Err()) }
func (e engine) Close(now core.Time) error { return e.files.explain(e.Engine.Close(now)) }
