// Package archive unpacks data directories that Apache ZooKeeper wrote.
// Each .tar.gz holds version-2/ and expected.jsonl, the tree that it must give.
package archive

import (
	"archive/tar"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pkg/errors"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/conformance/internal/treedump"
)

// Login can read every node of every archive.
const Login = "test:test"

const suffix = ".tar.gz"

// Archive is the path of one archive.
type Archive string

// List returns the archives in dir, which must have some.
func List(t testing.TB, dir string) []Archive {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(dir, "*"+suffix))
	if err != nil || len(files) == 0 {
		t.Fatalf("no archives in %s (%v)", dir, err)
	}
	archives := make([]Archive, len(files))
	for i, file := range files {
		archives[i] = Archive(file)
	}
	return archives
}

// Name returns the file's name without its suffix.
func (a Archive) Name() string { return strings.TrimSuffix(filepath.Base(string(a)), suffix) }

// Unpack makes dataDir/version-2 in fs, and returns the tree that a server must serve from it.
func (a Archive) Unpack(t testing.TB, fs afero.Fs, dataDir string) treedump.Tree {
	t.Helper()
	want, err := a.unpack(fs, dataDir)
	if err != nil {
		t.Fatalf("%s: %v", a, err)
	}
	return want
}

func (a Archive) unpack(fs afero.Fs, dataDir string) (want treedump.Tree, err error) {
	file, err := os.Open(string(a))
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	for entries := tar.NewReader(unzipped); ; {
		entry, err := entries.Next()
		switch {
		case errors.Is(err, io.EOF):
			return want, nil
		case err != nil:
		case !filepath.IsLocal(entry.Name):
			err = errors.Errorf("%q lies outside the archive", entry.Name)
		case entry.Name == "expected.jsonl":
			want, err = treedump.Parse(entries)
		case entry.Typeflag == tar.TypeReg:
			err = afero.WriteReader(fs, filepath.Join(dataDir, entry.Name), entries)
		}
		if err != nil {
			return nil, err
		}
	}
}
