// Package fstest checks that an afero.Fs behaves as the engine expects.
//
// It cannot cut the power, so it shows that syncs succeed, not that they last.
package fstest

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/spf13/afero"
)

// Run runs the contract as subtests of t. For each of them newFs returns a
// filesystem and the path of an existing, empty directory in it. The subtests
// of an optional method (see package fsbackend) are skipped where it is absent.
func Run(t *testing.T, newFs func(t *testing.T) (filesystem afero.Fs, dir string)) {
	clauses := map[string]func(*fixture){
		"Mkdir":         mkdir,
		"MissingPaths":  missingPaths,
		"Readdir":       readdir,
		"Rename":        rename,
		"Remove":        remove,
		"SyncDirectory": syncDirectory,

		"OpenFlags":       openFlags,
		"AccessModes":     accessModes,
		"ExclusiveCreate": exclusiveCreate,
		"ReadWriteSeek":   readWriteSeek,
		"ReadAtWriteAt":   readAtWriteAt,
		"Truncate":        truncate,
		"SyncDuringWrite": syncDuringWrite,
		"ClosedFile":      closedFile,

		"Preallocate": preallocate,
		"Datasync":    datasync,
		"Lock":        lock,
	}
	for _, name := range slices.Sorted(maps.Keys(clauses)) {
		t.Run(name, func(t *testing.T) {
			filesystem, dir := newFs(t)
			clauses[name](&fixture{t, filesystem, dir})
		})
	}
}

// A fixture's methods take names relative to dir, and end the test on failure.
type fixture struct {
	*testing.T
	fs  afero.Fs
	dir string
}

func (x *fixture) path(name string) string { return filepath.Join(x.dir, name) }

func (x *fixture) ok(err error) {
	x.Helper()
	if err != nil {
		x.Fatal(err)
	}
}

// okCount is ok for a call that also returns a count.
func (x *fixture) okCount(_ int, err error) {
	x.Helper()
	x.ok(err)
}

func (x *fixture) fails(what string, err error) {
	x.Helper()
	if err == nil {
		x.Fatalf("%s succeeded, want an error", what)
	}
}

func (x *fixture) failsWith(want error, what string, err error) {
	x.Helper()
	if !errors.Is(err, want) {
		x.Fatalf("%s: got error %v, want %v", what, err, want)
	}
}

func (x *fixture) open(name string, flag int) afero.File {
	x.Helper()
	file, err := x.fs.OpenFile(x.path(name), flag, 0o644)
	x.ok(err)
	x.Cleanup(func() { _ = file.Close() }) // the test may have closed it
	return file
}

func (x *fixture) create(name string) afero.File {
	x.Helper()
	return x.open(name, os.O_RDWR|os.O_CREATE|os.O_EXCL)
}

// tryOpen returns the error of opening a file.
func (x *fixture) tryOpen(name string, flag int) error {
	file, err := x.fs.OpenFile(x.path(name), flag, 0o644)
	if err != nil {
		return err
	}
	return file.Close()
}

func (x *fixture) stat(name string) fs.FileInfo {
	x.Helper()
	info, err := x.fs.Stat(x.path(name))
	x.ok(err)
	return info
}

func (x *fixture) write(name, content string) {
	x.Helper()
	x.ok(afero.WriteFile(x.fs, x.path(name), []byte(content), 0o644))
}

func (x *fixture) wantContent(name, want string) {
	x.Helper()
	got, err := afero.ReadFile(x.fs, x.path(name))
	x.ok(err)
	if string(got) != want {
		x.Fatalf("%s holds %d bytes, %.40q; want %d bytes, %.40q", name, len(got), got, len(want), want)
	}
	if size := x.stat(name).Size(); size != int64(len(want)) {
		x.Fatalf("%s has size %d, want %d", name, size, len(want))
	}
}

func (x *fixture) wantNames(dir string, want ...string) {
	x.Helper()
	file := x.open(dir, os.O_RDONLY)
	got, err := file.Readdirnames(-1)
	x.ok(errors.Join(err, file.Close()))
	slices.Sort(got)
	if !slices.Equal(got, want) {
		x.Fatalf("%s holds %q, want %q", dir, got, want)
	}
}

func zeros(n int) string { return string(make([]byte, n)) }

// pattern returns n bytes, none zero, whose period is no power of two.
func pattern(n int) []byte { return bytes.Repeat([]byte("0123456789abc"), n/13+1)[:n] }
