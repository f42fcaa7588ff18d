//go:build !wasip1

package wasi_test

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/experimental/sysfs"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	// The guest is built from these, so a change to them must rerun this test.
	_ "github.com/paddock-zk/paddock/fsbackend/fstest"
)

// TestUnderWazero runs this package's wasip1 tests on a real directory.
func TestUnderWazero(t *testing.T) {
	root := t.TempDir()
	for _, dir := range []string{"tmp", "synced"} {
		if err := os.Mkdir(filepath.Join(root, dir), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	mount := &syncRecorder{FS: sysfs.DirFS(root)}
	var output bytes.Buffer
	config := wazero.NewModuleConfig().
		WithFSConfig(wazero.NewFSConfig().(sysfs.FSConfig).WithSysFSMount(mount, "/")).
		WithArgs("wasi.test", "-test.v").WithStdout(&output).WithStderr(&output)

	// The interpreter finishes these tests before the compiler could start them.
	runtime := wazero.NewRuntimeWithConfig(t.Context(), wazero.NewRuntimeConfigInterpreter())
	defer runtime.Close(t.Context())
	wasi_snapshot_preview1.MustInstantiate(t.Context(), runtime)
	_, err := runtime.InstantiateWithConfig(t.Context(), buildGuest(t), config)
	if err != nil || !strings.Contains(output.String(), "--- PASS: TestContract/Datasync") {
		t.Fatalf("guest: %v\n%s", err, &output)
	}

	want := []string{"datasync synced/file", "sync synced/file", "sync synced"}
	if diff := cmp.Diff(want, mount.syncs); diff != "" {
		t.Errorf("syncs that reached the host (-want +got):\n%s", diff)
	}
}

func buildGuest(t *testing.T) []byte {
	// Reading the sources tells go test's cache that the result depends on them.
	if err := os.CopyFS(t.TempDir(), os.DirFS(".")); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "wasi.test")
	build := exec.CommandContext(t.Context(), "go", "test", "-c", "-o", path, ".")
	build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building the guest: %v\n%s", err, output)
	}
	guest, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return guest
}

// syncRecorder notes the syncs under the directory "synced".
type syncRecorder struct {
	sys.FS
	syncs []string
}

func (r *syncRecorder) OpenFile(path string, flag sys.Oflag, perm fs.FileMode) (sys.File, sys.Errno) {
	file, errno := r.FS.OpenFile(path, flag, perm)
	if errno != 0 || !strings.HasPrefix(path, "synced") {
		return file, errno
	}
	return recordedFile{file, r, path}, 0
}

type recordedFile struct {
	sys.File
	recorder *syncRecorder
	path     string
}

func (f recordedFile) Sync() sys.Errno {
	f.recorder.syncs = append(f.recorder.syncs, "sync "+f.path)
	return f.File.Sync()
}

func (f recordedFile) Datasync() sys.Errno {
	f.recorder.syncs = append(f.recorder.syncs, "datasync "+f.path)
	return f.File.Datasync()
}
