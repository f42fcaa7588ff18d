package wasi

import (
	"io/fs"
	"os"
	"syscall"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/fsbackend/internal/osfs"
)

// New returns a filesystem that takes the guest's paths.
func New() afero.Fs { return filesystem{} }

type filesystem struct{ osfs.Fs[file] }

func (filesystem) Name() string { return "wasi" }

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
