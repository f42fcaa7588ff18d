package mem_test

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"syscall"
	"testing"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/fsbackend/disk"
	"github.com/paddock-zk/paddock/fsbackend/mem"
)

// Linux is the reference, down to the errno of each failure.
func TestMatchesDisk(t *testing.T) {
	for seed := range uint64(30) {
		m := mem.New()
		inMemory := &workload{fs: m, root: "/", random: rand.New(rand.NewPCG(seed, 0))}
		onDisk := &workload{fs: disk.New(), root: t.TempDir(), random: rand.New(rand.NewPCG(seed, 0))}
		for step := range 400 {
			if got, want := inMemory.step(), onDisk.step(); got != want {
				t.Fatalf("seed %d, step %d:\n mem: %s\ndisk: %s", seed, step, got, want)
			}
		}
		for _, file := range onDisk.files {
			file.Close()
		}

		want := tree(onDisk.fs, onDisk.root)
		if !maps.Equal(tree(m, "/"), want) {
			t.Fatalf("seed %d: the trees differ", seed)
		}
		syncAll(m)
		if !maps.Equal(tree(m.Crash(seed), "/"), want) {
			t.Fatalf("seed %d: a crash changed a tree that was fully synced", seed)
		}
	}
}

// A workload makes random calls, good and bad, and describes their results.
type workload struct {
	fs     afero.Fs
	root   string
	random *rand.Rand
	files  []afero.File // open, though some have lost their names
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (w *workload) path() string {
	return path.Join(w.root, pick(w.random, "a", "b", "c", "d", "e", "a/a", "a/b", "b/a", "a/a/a"))
}

func (w *workload) step() string {
	if len(w.files) > 0 && w.random.IntN(3) > 0 {
		return w.fileStep(pick(w.random, w.files[max(len(w.files)-4, 0):]...))
	}
	name := w.path()
	switch w.random.IntN(12) {
	case 0:
		return describe("Mkdir", w.fs.Mkdir(name, 0o755))
	case 1:
		return describe("MkdirAll", w.fs.MkdirAll(name, 0o755))
	case 2:
		return describe("Remove", w.fs.Remove(name))
	case 3:
		return describe("RemoveAll", w.fs.RemoveAll(name))
	case 4, 5:
		return describe("Rename", w.fs.Rename(name, w.path()))
	case 6:
		info, err := w.fs.Stat(name)
		return describe("Stat", err, describeInfo(info))
	case 7:
		infos, err := afero.ReadDir(w.fs, name)
		var lines []string
		for _, info := range infos {
			lines = append(lines, describeInfo(info))
		}
		return describe("ReadDir", err, lines)
	}
	flag := pick(w.random, os.O_RDONLY, os.O_WRONLY, os.O_RDWR, os.O_RDWR, os.O_RDWR) |
		pick(w.random, 0, os.O_CREATE, os.O_CREATE, os.O_CREATE|os.O_EXCL) |
		pick(w.random, 0, 0, 0, os.O_TRUNC, os.O_APPEND)
	file, err := w.fs.OpenFile(name, flag, 0o644)
	if err == nil && must(file.Stat()).IsDir() {
		check(file.Close()) // a directory's offsets differ from one disk to another
	} else if err == nil {
		w.files = append(w.files, file)
	}
	return describe("OpenFile", err, flag)
}

func (w *workload) fileStep(file afero.File) string {
	offset := pick(w.random, w.random.Int64N(13_000), 512*w.random.Int64N(25), 4096*w.random.Int64N(4)-1)
	data := randomData(w.random, pick(w.random, 10, 9000))
	switch op := w.random.IntN(30); {
	case op < 5:
		n, err := file.Write(data)
		return describe("Write", err, n)
	case op < 11:
		n, err := file.WriteAt(data, offset)
		return describe("WriteAt", err, n)
	case op < 14:
		n, err := file.Read(data)
		return describe("Read", err, n, crc32.ChecksumIEEE(data[:n]))
	case op < 20:
		n, err := file.ReadAt(data, offset)
		return describe("ReadAt", err, n, crc32.ChecksumIEEE(data[:n]))
	case op < 23:
		position, err := file.Seek(offset-4096, w.random.IntN(3))
		return describe("Seek", err, position)
	case op < 27:
		return describe("Truncate", file.Truncate(offset))
	case op < 29:
		info, err := file.Stat()
		return describe("Stat", err, describeInfo(info))
	}
	w.files = slices.DeleteFunc(w.files, func(f afero.File) bool { return f == file })
	return describe("Close", file.Close())
}

func describe(op string, err error, results ...any) string {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	} else if err != nil && !errors.Is(err, io.EOF) {
		err = syscall.EINVAL // package os has private errors for bad arguments
	}
	return fmt.Sprint(op, " ", results, " ", err)
}

func describeInfo(info fs.FileInfo) string {
	switch {
	case info == nil:
		return ""
	case info.IsDir():
		return info.Name() + "/"
	}
	return fmt.Sprint(info.Name(), " ", info.Size())
}
