package disk_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/spf13/afero"
	"golang.org/x/sys/unix"

	"github.com/paddock-zk/paddock/fsbackend"
	"github.com/paddock-zk/paddock/fsbackend/disk"
)

// createDirect returns a file that starts with head. On a filesystem without direct writes, the writer is the file.
func createDirect(t *testing.T, head []byte) (afero.File, io.WriterAt) {
	file := must(disk.New().Create(filepath.Join(t.TempDir(), "log")))
	t.Cleanup(func() { file.Close() })
	must(file.Write(head))
	var stat unix.Statx_t
	_ = unix.Statx(unix.AT_FDCWD, file.Name(), 0, unix.STATX_DIOALIGN, &stat) // which leaves it zero if it fails
	writer, ok := file.(fsbackend.CacheBypasser).BypassCache()
	if supported := stat.Dio_offset_align > 0 && stat.Dio_offset_align <= 4096; ok != supported {
		t.Fatalf("BypassCache gave %v, and the alignment is %d", ok, stat.Dio_offset_align)
	}
	if !ok {
		t.Logf("%s takes no direct writes, so this tests only that it still takes others", file.Name())
		return file, file
	}
	return file, writer
}

func requireContents(t *testing.T, path string, want []byte) {
	t.Helper()
	got := must(os.ReadFile(path))
	if !bytes.HasPrefix(got, want) || len(bytes.Trim(got[len(want):], "\x00")) > 0 {
		t.Fatalf("the file's %d bytes are not the %d that were written, and then zeros", len(got), len(want))
	}
}

func TestDirectWritesOfAnySizeAndPlace(t *testing.T) {
	for seed := range byte(6) {
		source := rand.NewChaCha8([32]byte{seed})
		random := rand.New(source)
		noise := func(size int) []byte {
			data := make([]byte, size)
			must(source.Read(data))
			return data
		}
		want := noise(random.IntN(10_000))
		file, writer := createDirect(t, want)
		for step := range 40 {
			data := noise(random.IntN(1 << random.IntN(16)))
			switch {
			case seed == 0 && step == 20:
				data = noise(9 << 20)
			case step%7 == 0: // up to the end of a block
				data = noise(4096 - len(want)%4096)
			case step%5 == 0: // zeros ahead, after which the writer goes back
				must(writer.WriteAt(make([]byte, random.IntN(20_000)), int64(len(want))))
			}
			if n, err := writer.WriteAt(data, int64(len(want))); n != len(data) || err != nil {
				t.Fatalf("seed %d: wrote %d of %d bytes: %v", seed, n, len(data), err)
			}
			want = append(want, data...)
		}
		requireContents(t, file.Name(), want)
	}
}

func TestARefusedDirectWriteGoesThroughTheCache(t *testing.T) {
	file, writer := createDirect(t, []byte("one "))
	must(writer.WriteAt([]byte("two "), 4))
	disk.Misalign(writer)
	must(writer.WriteAt([]byte("three "), 8))
	must(writer.WriteAt([]byte("four"), 14))
	requireContents(t, file.Name(), []byte("one two three four"))
}

// A backup reads a live log through the cache. That must neither fail a sync nor leave old pages behind.
func TestDirectWritesBesideAReader(t *testing.T) {
	file, writer := createDirect(t, nil)
	if err := file.(fsbackend.Preallocator).Preallocate(1 << 20); err != nil {
		t.Fatal(err)
	}
	var done atomic.Bool
	var reader sync.WaitGroup
	defer reader.Wait()
	defer done.Store(true)
	reader.Go(func() {
		for !done.Load() {
			must(os.ReadFile(file.Name()))
		}
	})
	var want []byte
	for i := range 100 {
		data := bytes.Repeat([]byte{byte(1 + i)}, 3000)
		_, err := writer.WriteAt(data, int64(len(want)))
		if err := errors.Join(err, file.(fsbackend.Datasyncer).Datasync()); err != nil {
			t.Fatal(err)
		}
		want = append(want, data...)
		requireContents(t, file.Name(), want)
	}
}
