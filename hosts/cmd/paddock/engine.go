package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/paddock-zk/paddock/fsbackend/mem"
	"github.com/paddock-zk/paddock/hosts/internal/config"
	"github.com/paddock-zk/paddock/hosts/server"
	"github.com/paddock-zk/paddock/hosts/wazerohost"
)

// With --memory a snapshot follows at most this much log, and purges the files that are then not needed.
const memorySnapshotKB = 16 << 10

// engineFlags choose where the engine runs, and where its files are.
type engineFlags struct {
	engine         string
	module         string
	memoryLimitMiB int
	memory         bool
}

func (f *engineFlags) register(set *pflag.FlagSet) {
	set.BoolVar(&f.memory, "memory", false, "keep the data only in memory, and lose it on stopping")
	set.StringVar(&f.engine, "engine", "native", "run the native or the wasm engine")
	set.StringVar(&f.module, "wasm-module", "", "load the wasm engine from `file` (default: paddock.wasm beside this program)")
	set.IntVar(&f.memoryLimitMiB, "wasm-memory-limit", 0, "stop if the wasm engine needs more than `MiB` (default 4096)")
}

// check refuses a flag that would otherwise do nothing.
func (f *engineFlags) check(options config.Options) error {
	switch {
	case f.engine != "native" && f.engine != "wasm":
		return fmt.Errorf("--engine is %q: make it native or wasm", f.engine)
	case f.engine == "native" && (f.module != "" || f.memoryLimitMiB != 0):
		return errors.New("--wasm-module and --wasm-memory-limit are for the wasm engine: add --engine=wasm")
	case f.memory && options.DataDir != "":
		return errors.New("--memory would keep nothing in --data-dir: remove one of the two")
	}
	return nil
}

// apply points options at the chosen engine and filesystem. Call release once the server has stopped.
func (f *engineFlags) apply(options *server.Options) (release func(), err error) {
	if f.memory {
		options.Logger.Warn("keeping the data only in memory: no data directory is read or written, and stopping loses everything")
		options.Fs = mem.New()
		s := &options.Settings
		s.DataDir, s.DataLogDir, s.CreateDirs, s.PurgeAfterSnapshot = "/memory", "", true, true
		if s.SnapSizeLimitKB <= 0 || s.SnapSizeLimitKB > memorySnapshotKB {
			s.SnapSizeLimitKB = memorySnapshotKB
		}
	}
	if f.engine == "native" {
		return func() {}, nil
	}
	if options.SASL != nil {
		return nil, errors.New("the wasm engine has no Kerberos: remove --engine=wasm")
	}
	module, err := f.compile(options.Logger)
	if err != nil {
		return nil, err
	}
	options.OpenEngine = module.OpenEngine
	return func() { _ = module.Close() }, nil // it only frees memory
}

func (f *engineFlags) compile(logger *slog.Logger) (*wazerohost.Module, error) {
	path, wasm, err := f.readModule()
	if err != nil {
		return nil, err
	}
	var cacheErr error
	options := wazerohost.Options{MemoryLimitMiB: f.memoryLimitMiB}
	if cache, err := os.UserCacheDir(); err == nil && !f.memory {
		cached := options
		cached.CacheDir = filepath.Join(cache, "paddock", "wazero")
		module, err := wazerohost.Compile(wasm, cached)
		cacheErr = err
		if err == nil {
			return module, nil
		}
	}
	// A service's home is often read-only, and that should cost only time.
	module, err := wazerohost.Compile(wasm, options)
	if err != nil {
		return nil, fmt.Errorf("%q: %w", path, err)
	}
	if cacheErr != nil {
		logger.Warn("compiled the wasm engine without a cache; for faster starts, point XDG_CACHE_HOME at a writable directory", "error", cacheErr)
	}
	return module, nil
}

func (f *engineFlags) readModule() (path string, wasm []byte, err error) {
	path, err = f.modulePath()
	if err == nil {
		wasm, err = os.ReadFile(path)
	}
	if err != nil {
		return "", nil, fmt.Errorf("cannot read the wasm engine: %w; make build gives bin/paddock.wasm: put it beside this program, or name it with --wasm-module", err)
	}
	return path, wasm, nil
}

func (f *engineFlags) modulePath() (string, error) {
	if f.module != "" {
		return f.module, nil
	}
	program, err := os.Executable()
	if err == nil {
		program, err = filepath.EvalSymlinks(program)
	}
	return filepath.Join(filepath.Dir(program), "paddock.wasm"), err
}

// explainStop says what became of the data when a running server failed.
func (f *engineFlags) explainStop(err error) error {
	switch {
	case f.memory:
		return fmt.Errorf("%w; stopped, and the data was only in memory", err)
	case errors.Is(err, wazerohost.ErrTrapped):
		return fmt.Errorf("%w; stopped, with every acknowledged write kept", err)
	}
	return fmt.Errorf("%w; stopped, with every acknowledged write kept: free some space or repair the disk, and start again", err)
}
