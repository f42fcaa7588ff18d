package wasi

import (
	"io/fs"
	"os"
	"syscall"

	"github.com/spf13/afero"
)

// New returns a filesystem that takes the guest's paths.
func New() afero.Fs { return filesystem{} }

type filesystem struct{ afero.OsFs }

func (filesystem) Name() string { return "wasi" }

func (w filesystem) Create(name string) (afero.File, error) {
	return w.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666)
}

func (w filesystem) Open(name string) (afero.File, error) {
	return w.OpenFile(name, os.O_RDONLY, 0)
}

func (filesystem) OpenFile(name string, flag int, perm fs.FileMode) (afero.File, error) {
	f, err := os.OpenFile(name, flag, perm)
	if err != nil {
		return nil, err
	}
	return file{f}, nil
}

type file struct{ *os.File }

// Datasync implements fsbackend.Datasyncer.
func (f file) Datasync() error {
	// A closed file's descriptor is -1, which the host refuses.
	if errno := fdDatasync(int32(f.Fd())); errno != 0 {
		return &fs.PathError{Op: "datasync", Path: f.Name(), Err: errno}
	}
	return nil
}

//go:wasmimport wasi_snapshot_preview1 fd_datasync
func fdDatasync(fd int32) syscall.Errno
