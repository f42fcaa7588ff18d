// Package wasmtest builds paddock.wasm for tests, once in each process.
//
// Compiling the module takes wazero seconds, so the result is kept in the checkout's
// bin/test-modules, by the module's hash, until it has been unused for a while.
package wasmtest

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/hosts/wazerohost"
)

// keptFor outlasts a run of the tests, which may still need an older build.
const keptFor = 20 * time.Minute

var (
	buildOnce   = sync.OnceValues(build)
	compileOnce = sync.OnceValues(func() (*wazerohost.Module, error) { return compile(wazerohost.Options{}) })
)

// Path returns where the module is.
func Path(t testing.TB) string {
	t.Helper()
	path, err := buildOnce()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// CacheHome returns an XDG_CACHE_HOME in which paddock serve finds the module compiled.
func CacheHome(t testing.TB) string {
	t.Helper()
	Module(t)
	return filepath.Dir(Path(t))
}

// Module returns a module that all tests share, and so must not close.
func Module(t testing.TB) *wazerohost.Module {
	t.Helper()
	module, err := compileOnce()
	if err != nil {
		t.Fatal(err)
	}
	return module
}

// Compile returns a module for one test. It chooses options.CacheDir.
func Compile(t testing.TB, options wazerohost.Options) *wazerohost.Module {
	t.Helper()
	Module(t) // fills the cache
	module, err := compile(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = module.Close() }) // only frees memory
	return module
}

func compile(options wazerohost.Options) (*wazerohost.Module, error) {
	path, err := buildOnce()
	if err != nil {
		return nil, err
	}
	wasm, err := os.ReadFile(path)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	options.CacheDir = filepath.Join(filepath.Dir(path), "paddock", "wazero")
	return wazerohost.Compile(wasm, options)
}

func build() (string, error) {
	checkout, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/paddock-zk/paddock").Output()
	if err != nil {
		return "", errors.Wrap(err, "finding the checkout")
	}
	root := filepath.Join(strings.TrimSpace(string(checkout)), "bin", "test-modules")
	scratch := filepath.Join(root, fmt.Sprint("building-", os.Getpid()))
	defer os.RemoveAll(scratch) //nolint:errcheck // a later prune takes what is left
	built := filepath.Join(scratch, "paddock.wasm")
	command := exec.Command("go", "build", "-buildmode=c-shared", "-trimpath", "-buildvcs=false", "-ldflags=-s -w",
		"-o", built, "github.com/paddock-zk/paddock/wasm/guest")
	command.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	if output, err := command.CombinedOutput(); err != nil {
		return "", errors.Wrapf(err, "building paddock.wasm:\n%s", output)
	}
	wasm, err := os.ReadFile(built)
	if err != nil {
		return "", errors.WithStack(err)
	}
	path := filepath.Join(root, fmt.Sprintf("%x", sha256.Sum256(wasm))[:16], "paddock.wasm")
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", errors.WithStack(err)
	}
	// Renaming is safe beside other test processes, and marks the directory as in use.
	if err := os.Rename(built, path); err != nil {
		return "", errors.WithStack(err)
	}
	prune(root)
	return path, nil
}

// prune ignores errors: what it misses only takes room.
func prune(root string) {
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keptFor {
			_ = os.RemoveAll(filepath.Join(root, entry.Name()))
		}
	}
}
