package disk_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"github.com/paddock-zk/paddock/fsbackend"
	"github.com/paddock-zk/paddock/fsbackend/disk"
)

func TestPreallocateReservesBlocks(t *testing.T) {
	const size = 4 << 20
	dir := t.TempDir()
	probe := must(os.Create(filepath.Join(dir, "probe")))
	defer probe.Close()
	if err := syscall.Fallocate(int(probe.Fd()), 0, 0, 1); errors.Is(err, errors.ErrUnsupported) && os.Getenv("CI") == "" {
		t.Skipf("%s is on a filesystem without fallocate", dir)
	}

	for name, sparseSize := range map[string]int64{"empty": 0, "sparse": size} {
		file := must(disk.New().Create(filepath.Join(dir, name)))
		defer file.Close()
		if err := errors.Join(file.Truncate(sparseSize), file.(fsbackend.Preallocator).Preallocate(size)); err != nil {
			t.Fatal(err)
		}
		if stat := must(file.Stat()).Sys().(*syscall.Stat_t); stat.Blocks*512 < size || stat.Size != size {
			t.Errorf("%s: %d bytes reserved of %d, want %d", name, stat.Blocks*512, stat.Size, size)
		}
	}
}

func TestLockOnAFileLeftByAnotherUser(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(os.WriteFile("lock", nil, 0o444), os.Chmod("lock", 0o444), os.Chmod(".", 0o555)); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = os.Chmod(".", 0o755) }() // TempDir reports it if this fails
	if os.Geteuid() == 0 {
		// Root ignores permissions, so this thread acts as nobody for a while.
		const nobody = 65534
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		if err := syscall.Setfsuid(nobody); err != nil {
			t.Fatal(err)
		}
		defer func() { _ = syscall.Setfsuid(0) }() // a return to the real user cannot fail
	}

	if _, err := lock("new"); !errors.Is(err, fs.ErrPermission) {
		t.Fatalf("Lock of a new file in a read-only directory: got %v, want a permission error", err)
	}
	defer must(lock("lock")).Close()
	if _, err := lock("lock"); !errors.Is(err, fsbackend.ErrLocked) {
		t.Fatalf("a second Lock: got %v, want ErrLocked", err)
	}
}
