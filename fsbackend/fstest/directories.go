package fstest

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
)

func mkdir(x *fixture) {
	x.ok(x.fs.MkdirAll(x.path("a/b/c"), 0o755))
	x.ok(x.fs.MkdirAll(x.path("a/b"), 0o755))
	x.ok(x.fs.Mkdir(x.path("a/b/d"), 0o755))
	x.wantNames("a/b", "c", "d")
	if info := x.stat("a/b"); !info.IsDir() || !info.Mode().IsDir() || info.Name() != "b" {
		x.Fatalf("Stat of the directory b = %s", fs.FormatFileInfo(info))
	}
	x.failsWith(fs.ErrExist, "a second Mkdir", x.fs.Mkdir(x.path("a"), 0o755))

	x.write("file", "kept")
	x.fails("MkdirAll over a file", x.fs.MkdirAll(x.path("file"), 0o755))
	x.fails("MkdirAll below a file", x.fs.MkdirAll(x.path("file/below"), 0o755))
	x.fails("opening a directory to write", x.tryOpen("a", os.O_WRONLY))
	x.wantContent("file", "kept")
}

func missingPaths(x *fixture) {
	x.write("file", "")
	_, statErr := x.fs.Stat(x.path("missing"))
	for what, err := range map[string]error{
		"Stat":                    statErr,
		"opening to read":         x.tryOpen("missing", os.O_RDONLY),
		"opening to write":        x.tryOpen("missing", os.O_WRONLY),
		"Remove":                  x.fs.Remove(x.path("missing")),
		"Rename":                  x.fs.Rename(x.path("missing"), x.path("file")),
		"Rename with no parent":   x.fs.Rename(x.path("file"), x.path("missing/file")),
		"creating with no parent": x.tryOpen("missing/file", os.O_WRONLY|os.O_CREATE),
		"Mkdir with no parent":    x.fs.Mkdir(x.path("missing/dir"), 0o755),
	} {
		x.failsWith(fs.ErrNotExist, what, err)
	}
	x.wantNames(".", "file")
}

func readdir(x *fixture) {
	x.wantNames(".")
	x.ok(x.fs.MkdirAll(x.path("dir/nested"), 0o755))
	want := []string{"dir/"}
	// More names than fit in the 8 KiB that package os reads at a time.
	for i := range 100 {
		name := fmt.Sprintf("log.%0100x", i)
		x.write(name, zeros(i))
		want = append(want, fmt.Sprint(name, " ", i))
	}
	describe := func(infos []fs.FileInfo) (lines []string) {
		for _, info := range infos {
			if info.IsDir() {
				lines = append(lines, info.Name()+"/")
			} else {
				lines = append(lines, fmt.Sprint(info.Name(), " ", info.Size()))
			}
		}
		return slices.Sorted(slices.Values(lines))
	}

	all, err := x.open(".", os.O_RDONLY).Readdir(-1)
	x.ok(err)
	if got := describe(all); !slices.Equal(got, want) {
		x.Fatalf("Readdir(-1) = %q, want %q", got, want)
	}

	dir := x.open(".", os.O_RDONLY)
	var paged []fs.FileInfo
	for len(paged) < len(want) {
		some, err := dir.Readdir(7)
		x.ok(err)
		if len(some) == 0 || len(some) > 7 {
			x.Fatalf("Readdir(7) returned %d entries", len(some))
		}
		paged = append(paged, some...)
	}
	if got := describe(paged); !slices.Equal(got, want) {
		x.Fatalf("Readdir(7), repeated, = %q, want %q", got, want)
	}
	_, err = dir.Readdir(7)
	x.failsWith(io.EOF, "Readdir(7) at the end", err)
}

func rename(x *fixture) {
	x.write("tmp", "first and longer")
	x.ok(x.fs.Rename(x.path("tmp"), x.path("final")))
	x.wantContent("final", "first and longer")

	x.write("tmp", "second")
	x.ok(x.fs.Rename(x.path("tmp"), x.path("final")))
	x.wantContent("final", "second")
	x.wantNames(".", "final")

	x.ok(x.fs.Mkdir(x.path("dir"), 0o755))
	x.ok(x.fs.Rename(x.path("final"), x.path("dir/moved")))
	x.ok(x.fs.Rename(x.path("dir"), x.path("renamed")))
	x.wantContent("renamed/moved", "second")
	x.wantNames(".", "renamed")
}

func remove(x *fixture) {
	x.ok(x.fs.MkdirAll(x.path("a/b"), 0o755))
	x.write("a/b/file", "old")
	x.fails("Remove of a directory in use", x.fs.Remove(x.path("a/b")))
	x.ok(x.fs.Remove(x.path("a/b/file")))
	x.wantNames("a/b")
	x.ok(x.create("a/b/file").Close())
	x.wantContent("a/b/file", "")

	x.ok(x.fs.Mkdir(x.path("empty"), 0o755))
	x.ok(x.fs.Remove(x.path("empty")))
	x.ok(x.fs.RemoveAll(x.path("a")))
	x.ok(x.fs.RemoveAll(x.path("a")))
	x.wantNames(".")
}

func syncDirectory(x *fixture) {
	x.write("file", "")
	dir, err := x.fs.Open(x.dir)
	x.ok(err)
	x.ok(dir.Sync())
	x.ok(dir.Close())
	x.wantNames(".", "file")
}
