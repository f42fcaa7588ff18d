package mem_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"sync"
	"syscall"
	"testing"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/fsbackend/fstest"
	"github.com/paddock-zk/paddock/fsbackend/mem"
)

func check(errs ...error) {
	if err := errors.Join(errs...); err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func errOf[T any](_ T, err error) error { return err }

func syncPath(m *mem.Fs, name string) {
	file := must(m.Open(name))
	check(file.Sync(), file.Close())
}

// writeSynced makes a file whose bytes are durable, though its name is not.
func writeSynced(m *mem.Fs, name, content string) {
	check(afero.WriteFile(m, name, []byte(content), 0o644))
	syncPath(m, name)
}

func TestContract(t *testing.T) {
	fstest.Run(t, func(*testing.T) (afero.Fs, string) { return mem.New(), "/" })
}

func TestHugeOffsets(t *testing.T) {
	file := must(mem.New().Create("file"))
	must(file.WriteAt([]byte("far"), 1<<50))
	buf := make([]byte, 4)
	must(file.ReadAt(buf, 1<<50-1))
	if string(buf) != "\x00far" {
		t.Errorf("read %q", buf)
	}
	for _, err := range []error{errOf(file.WriteAt(buf, math.MaxInt64-1)), file.Truncate(math.MaxInt64)} {
		if !errors.Is(err, syscall.EFBIG) {
			t.Errorf("got %v, want EFBIG", err)
		}
	}
}

func TestMemoryStaysBounded(t *testing.T) {
	const mib = 1 << 20
	record := bytes.Repeat([]byte{1}, 100)
	for name, test := range map[string]struct {
		limit int64
		run   func(*mem.Fs, afero.File)
	}{
		"64 MiB by Truncate": {mib / 4, func(_ *mem.Fs, f afero.File) { check(f.Truncate(64 * mib)) }},
		"64 MiB of written zeros": {mib / 4, func(_ *mem.Fs, f afero.File) {
			zeros := make([]byte, mib)
			for range 64 {
				must(f.Write(zeros))
			}
			check(f.Sync())
		}},
		"2 MB of synced appends": {3 * mib, func(_ *mem.Fs, f afero.File) {
			for range 20_000 {
				check(errOf(f.Write(record)), f.Sync())
			}
		}},
		"2 MB of appends, never synced": {8 * mib, func(_ *mem.Fs, f afero.File) {
			for range 20_000 {
				must(f.Write(record))
			}
		}},
		"rewrites, never synced": {5 * mib, func(_ *mem.Fs, f afero.File) {
			for range 20_000 {
				check(f.Truncate(0), errOf(f.WriteAt(record, 0)))
			}
		}},
		"removed files, directory synced": {mib / 4, func(m *mem.Fs, _ afero.File) {
			for i := range 2000 {
				writeSynced(m, fmt.Sprint(i), "data")
				check(m.Remove(fmt.Sprint(i)))
				syncPath(m, "/")
			}
		}},
		"removed files, directory never synced": {mib, func(m *mem.Fs, _ afero.File) {
			for i := range 20_000 {
				check(must(m.Create(fmt.Sprint(i))).Close(), m.Remove(fmt.Sprint(i)))
			}
		}},
	} {
		before := liveHeap()
		m := mem.New()
		test.run(m, must(m.Create("file")))
		if held := liveHeap() - before; held > test.limit {
			t.Errorf("%s: holds %d bytes, want at most %d", name, held, test.limit)
		}
		runtime.KeepAlive(m)
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestCrashAmongWritersKeepsWhatTheySynced(t *testing.T) {
	m := mem.New()
	synced := make([][]byte, 4)
	var started, stopped sync.WaitGroup
	for i := range synced {
		file := must(m.OpenFile(fmt.Sprint(i), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644))
		syncPath(m, "/")
		started.Add(1)
		stopped.Go(func() {
			for n := 0; ; n++ {
				if n == 50 {
					started.Done()
				}
				record := fmt.Appendln(nil, n)
				if errors.Join(errOf(file.Write(record)), file.Sync()) != nil {
					return
				}
				synced[i] = append(synced[i], record...)
			}
		})
	}
	started.Wait()
	m.Clone()
	found := m.Crash(1)
	stopped.Wait()
	for i, want := range synced {
		if got := must(afero.ReadFile(found, fmt.Sprint(i))); !bytes.HasPrefix(got, want) {
			t.Errorf("writer %d synced %d bytes, but they are not among the %d found", i, len(want), len(got))
		}
	}
}

func BenchmarkNew(b *testing.B) {
	for b.Loop() {
		mem.New()
	}
}

func BenchmarkAppendAndSync(b *testing.B) {
	const logSize = 64 << 20
	record := bytes.Repeat([]byte{1}, 1024)
	file := must(mem.New().Create("log"))
	check(file.Truncate(logSize))
	b.SetBytes(int64(len(record)))
	for offset := 0; b.Loop(); offset += len(record) {
		check(errOf(file.WriteAt(record, int64(offset%logSize))), file.Sync())
	}
}
