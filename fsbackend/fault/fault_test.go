package fault_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/fsbackend"
	"github.com/paddock-zk/paddock/fsbackend/disk"
	"github.com/paddock-zk/paddock/fsbackend/fault"
	"github.com/paddock-zk/paddock/fsbackend/fstest"
	"github.com/paddock-zk/paddock/fsbackend/mem"
)

func TestContract(t *testing.T) {
	t.Run("mem", func(t *testing.T) {
		fstest.Run(t, func(*testing.T) (afero.Fs, string) { return new(fault.Injector).Wrap(mem.New()), "/" })
	})
	t.Run("disk", func(t *testing.T) {
		fstest.Run(t, func(t *testing.T) (afero.Fs, string) { return new(fault.Injector).Wrap(disk.New()), t.TempDir() })
	})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errOf[T any](_ T, err error) error { return err }

func TestEveryMethodIsCountedAndCanFail(t *testing.T) {
	t.Chdir(t.TempDir())
	var in fault.Injector
	fs := in.Wrap(disk.New())
	file, dir := must(fs.Create("f")), must(fs.Open("."))
	defer dir.Close()
	lock := must(fs.(fsbackend.Locker).Lock("lock"))
	var trace []string
	in.SetHook(func(c fault.Call) error {
		trace = append(trace, c.String())
		return nil
	})
	before, buf := in.Calls(), []byte("x")
	in.FailFrom(before+1, fault.ErrIO)

	var want []string
	for _, call := range []struct {
		trace string
		err   error
	}{
		{"create g", errOf(fs.Create("g"))},
		{"create g", errOf(fs.OpenFile("g", os.O_CREATE, 0o644))},
		{"open f", errOf(fs.Open("f"))},
		{"open f", errOf(fs.OpenFile("f", os.O_RDWR, 0))},
		{"mkdir d", fs.Mkdir("d", 0o755)},
		{"mkdir d/e", fs.MkdirAll("d/e", 0o755)},
		{"remove f", fs.Remove("f")},
		{"remove f", fs.RemoveAll("f")},
		{"rename f g", fs.Rename("f", "g")},
		{"stat f", errOf(fs.Stat("f"))},
		{"setattr f", fs.Chmod("f", 0)},
		{"setattr f", fs.Chown("f", -1, -1)},
		{"setattr f", fs.Chtimes("f", time.Time{}, time.Time{})},
		{"lock g", errOf(fs.(fsbackend.Locker).Lock("g"))},
		{"read f", errOf(file.Read(buf))},
		{"read f", errOf(file.ReadAt(buf, 0))},
		{"write f", errOf(file.Write(buf))},
		{"write f", errOf(file.WriteAt(buf, 0))},
		{"write f", errOf(file.WriteString("x"))},
		{"seek f", errOf(file.Seek(0, io.SeekStart))},
		{"stat f", errOf(file.Stat())},
		{"truncate f", file.Truncate(1)},
		{"preallocate f", file.(fsbackend.Preallocator).Preallocate(1)},
		{"syncfile f", file.Sync()},
		{"syncfile f", file.(fsbackend.Datasyncer).Datasync()},
		{"syncdir .", dir.Sync()},
		{"readdir .", errOf(dir.Readdir(-1))},
		{"readdir .", errOf(dir.Readdirnames(-1))},
		{"close f", file.Close()},
		{"close lock", lock.Close()},
	} {
		want = append(want, call.trace)
		if !errors.Is(call.err, syscall.EIO) {
			t.Errorf("%s: got %v, want EIO", call.trace, call.err)
		}
	}
	if diff := cmp.Diff(want, trace); diff != "" || in.Calls() != before+len(want) {
		t.Errorf("counted %d of %d calls; trace (-want +got):\n%s", in.Calls()-before, len(want), diff)
	}

	in.Heal()
	if names := must(dir.Readdirnames(-1)); len(names) != 2 || must(fs.Stat("f")).Size() != 0 {
		t.Errorf("a failed call had an effect; the directory holds %q", names)
	}
	if err := file.Sync(); !errors.Is(err, os.ErrClosed) {
		t.Errorf("Sync after a failed Close: got %v, want a closed file", err)
	}
	must(fs.(fsbackend.Locker).Lock("lock")).Close()
}

func TestPlannedFailures(t *testing.T) {
	for name, test := range map[string]struct {
		plan   func(*fault.Injector)
		cause  error
		failed string
		left   string
	}{
		"once":        {func(in *fault.Injector) { in.FailAt(3, fault.ErrIO) }, syscall.EIO, "bb", "aaccdd"},
		"from":        {func(in *fault.Injector) { in.FailFrom(3, fault.ErrNoSpace) }, syscall.ENOSPC, "bbcc", "aadd"},
		"short":       {func(in *fault.Injector) { in.FailAt(3, fault.ErrShortWrite) }, io.ErrShortWrite, "bb", "aabccdd"},
		"other kinds": {func(in *fault.Injector) { in.FailFrom(1, fault.ErrIO, fault.Read) }, nil, "", "aabbccdd"},
	} {
		t.Run(name, func(t *testing.T) {
			var in fault.Injector
			test.plan(&in)
			fs := in.Wrap(mem.New())
			file := must(fs.Create("f"))
			var failed string
			written := 0
			for _, data := range []string{"aa", "bb", "cc", "dd"} {
				if data == "dd" {
					in.Heal()
				}
				n, err := file.WriteString(data)
				written += n
				if err != nil {
					failed += data
					if !errors.Is(err, test.cause) {
						t.Errorf("got %v, want %v", err, test.cause)
					}
				}
			}
			left := string(must(afero.ReadFile(fs, "f")))
			if failed != test.failed || left != test.left || written != len(left) {
				t.Errorf("failed %q, wrote %d bytes and left %q; want %q and %q", failed, written, left, test.failed, test.left)
			}
		})
	}
}

func TestDroppedSyncsLoseData(t *testing.T) {
	for dropped, want := range map[fault.Kind]string{
		fault.Seek:     `"data" false`, // the control: nothing seeks
		fault.SyncFile: `"" false`,
		fault.SyncDir:  `"" true`,
	} {
		var in fault.Injector
		in.FailFrom(1, fault.ErrDrop, dropped)
		memory := mem.New()
		fs := in.Wrap(memory)
		file := must(fs.Create("f"))
		must(file.WriteString("data"))
		if err := errors.Join(file.Sync(), must(fs.Open("/")).Sync()); err != nil {
			t.Fatal(err)
		}
		data, err := afero.ReadFile(memory.CrashLosingAll(), "f")
		if got := fmt.Sprintf("%q %t", data, os.IsNotExist(err)); got != want {
			t.Errorf("without %s: content and absence = %s, want %s", dropped, got, want)
		}
	}
}

// optionalFs gives its files a chosen set of optional methods, and has no Lock.
type optionalFs struct {
	afero.Fs
	extend func(afero.File) afero.File
}

func (o optionalFs) Create(name string) (afero.File, error) {
	return o.extend(must(o.Fs.Create(name))), nil
}

func TestOptionalMethodsMirrorTheWrappedFs(t *testing.T) {
	t.Chdir(t.TempDir())
	methods := func(fs afero.Fs) string {
		file := must(fs.Create("f"))
		defer file.Close()
		var found []string
		if _, ok := fs.(fsbackend.Locker); ok {
			found = append(found, "Lock")
		}
		if _, ok := file.(fsbackend.Preallocator); ok {
			found = append(found, "Preallocate")
		}
		if _, ok := file.(fsbackend.Datasyncer); ok {
			found = append(found, "Datasync")
		}
		return strings.Join(found, " ")
	}
	for want, inner := range map[string]afero.Fs{
		"":                          afero.NewOsFs(),
		"Lock":                      mem.New(),
		"Lock Preallocate Datasync": disk.New(),
		"Preallocate": optionalFs{mem.New(), func(f afero.File) afero.File {
			return struct {
				afero.File
				fsbackend.Preallocator
			}{File: f}
		}},
		"Datasync": optionalFs{mem.New(), func(f afero.File) afero.File {
			return struct {
				afero.File
				fsbackend.Datasyncer
			}{File: f}
		}},
	} {
		if got := methods(new(fault.Injector).Wrap(inner)); got != want {
			t.Errorf("the wrapper has %q, want %q", got, want)
		}
	}
}

// A hook that cuts the power before a chosen call.
func ExampleInjector_SetHook() {
	memory := mem.New()
	var afterCrash *mem.Fs
	var injector fault.Injector
	injector.SetHook(func(call fault.Call) error {
		fmt.Println(call.N, call)
		if call.N == 2 {
			afterCrash = memory.CrashLosingAll()
		}
		return nil
	})

	fmt.Println(afero.WriteFile(injector.Wrap(memory), "log.1", []byte("record"), 0o644))
	fmt.Println(afero.Exists(afterCrash, "log.1"))
	// Output:
	// 1 create log.1
	// 2 write log.1
	// 3 close log.1
	// write log.1: the filesystem has crashed
	// false <nil>
}
