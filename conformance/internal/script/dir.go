package script

import (
	"bytes"
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/core/store"
	"github.com/paddock-zk/paddock/fsbackend/mem"
)

// dataFolder is the dataDir, inside a Dir. A script's dataLogDir is beside it.
const dataFolder = "data"

// A Dir is a directory that holds all of one server's files.
type Dir struct {
	Fs   afero.Fs
	Path string
}

// Files holds the contents of a Dir, by slash-separated paths within it.
type Files map[string][]byte

func (d *Dir) read() (Files, error) {
	files := Files{}
	err := afero.Walk(d.Fs, d.Path, func(name string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() {
			return err
		}
		inside, err := filepath.Rel(d.Path, name)
		files[filepath.ToSlash(inside)] = nil
		// An empty file, such as the lock, may be one that Windows lets no one else read.
		if err == nil && info.Size() > 0 {
			files[filepath.ToSlash(inside)], err = afero.ReadFile(d.Fs, name)
		}
		return err
	})
	return files, errors.Wrap(err, "cannot read the server's files")
}

func (h Host) newDirWith(files Files) (*Dir, error) {
	d := h.NewDir()
	for name, contents := range files {
		if err := afero.WriteReader(d.Fs, filepath.Join(d.Path, name), bytes.NewReader(contents)); err != nil {
			return nil, errors.Wrap(err, "cannot copy the server's files")
		}
	}
	return d, nil
}

// cutPower returns a Dir of package mem as it is found afterwards, without what was not synced.
func (d *Dir) cutPower() *Dir { return &Dir{d.Fs.(*mem.Fs).CrashLosingAll(), d.Path} }

// copyTo gives what a killed process would leave, while the engine still has the original.
func (d *Dir) copyTo(host Host) (*Dir, error) {
	files, err := d.read()
	if err != nil {
		return nil, err
	}
	return host.newDirWith(files)
}

// names lists the logs and then the snapshots, each by zxid. Those outside the dataDir are folder/name.
func (d *Dir) names() ([]string, error) {
	files, err := d.read()
	var names []string
	for name := range files {
		if kind, _ := kindAndZxid(name); kind == "log" || kind == "snapshot" {
			names = append(names, strings.TrimPrefix(strings.Replace(name, store.VersionDir+"/", "", 1), dataFolder+"/"))
		}
	}
	slices.SortFunc(names, func(a, b string) int {
		kindA, zxidA := kindAndZxid(a)
		kindB, zxidB := kindAndZxid(b)
		return cmp.Or(cmp.Compare(kindA, kindB), cmp.Compare(zxidA, zxidB), cmp.Compare(a, b))
	})
	return names, err
}

func kindAndZxid(name string) (kind string, zxid int64) {
	kind, rest, _ := strings.Cut(path.Base(name), ".")
	hex, _, _ := strings.Cut(rest, ".")
	zxid, _ = strconv.ParseInt(hex, 16, 64) // other files have none
	return kind, zxid
}

func (d *Dir) pathOf(name string) string {
	folder, file := path.Split(name)
	return filepath.Join(d.Path, cmp.Or(folder, dataFolder), store.VersionDir, file)
}

func (d *Dir) remove(name string) error { return d.Fs.Remove(d.pathOf(name)) }

// damage inverts one byte.
func (d *Dir) damage(name string, offset int64) error {
	file, err := d.Fs.OpenFile(d.pathOf(name), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	var b [1]byte
	_, err = file.ReadAt(b[:], offset)
	if err == nil {
		_, err = file.WriteAt([]byte{^b[0]}, offset)
	}
	return cmp.Or(err, file.Close())
}
