package wazerohost

import (
	"errors"
	"io"
	"path"

	"github.com/spf13/afero"
	wasi "github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/sys"

	"github.com/paddock-zk/paddock/fsbackend"
)

// A file is an afero.File as wazero wants it. The engine never seeks or appends.
type file struct {
	wasi.UnimplementedFile
	mount *mount
	file  afero.File
	name  string // the guest's
}

func (f *file) Ino() (sys.Inode, wasi.Errno) { return inode(f.name), 0 }

func (f *file) Stat() (sys.Stat_t, wasi.Errno) {
	info, err := f.file.Stat()
	return f.mount.describe(f.name, info, err)
}

func (f *file) IsDir() (bool, wasi.Errno) {
	stat, errno := f.Stat()
	return stat.Mode.IsDir(), errno
}

func (f *file) Readdir(n int) ([]wasi.Dirent, wasi.Errno) {
	if _, ok := f.mount.folders[path.Join("/", f.name)]; !ok {
		return nil, wasi.EPERM
	}
	infos, err := f.file.Readdir(n)
	entries := make([]wasi.Dirent, len(infos))
	for i, info := range infos {
		entries[i] = wasi.Dirent{Ino: inode(path.Join(f.name, info.Name())), Name: info.Name(), Type: info.Mode().Type()}
	}
	_, errno := f.read(0, err)
	return entries, errno
}

func (f *file) Read(buf []byte) (int, wasi.Errno) { return f.read(f.file.Read(buf)) }

func (f *file) Pread(buf []byte, offset int64) (int, wasi.Errno) {
	return f.read(f.file.ReadAt(buf, offset))
}

// read marks the end as WASI does, by a count of 0.
func (f *file) read(n int, err error) (int, wasi.Errno) {
	if errors.Is(err, io.EOF) {
		return n, 0
	}
	return n, f.mount.errno(err)
}

func (f *file) Write(buf []byte) (int, wasi.Errno) {
	n, err := f.file.Write(buf)
	return n, f.mount.errno(err)
}

func (f *file) Pwrite(buf []byte, offset int64) (int, wasi.Errno) {
	n, err := f.file.WriteAt(buf, offset)
	return n, f.mount.errno(err)
}

// Truncate reserves what it adds, since growing a file is how the guest asks for that.
func (f *file) Truncate(size int64) wasi.Errno {
	if preallocator, ok := f.file.(fsbackend.Preallocator); ok {
		if stat, errno := f.Stat(); errno != 0 {
			return errno
		} else if size > stat.Size {
			return f.mount.errno(preallocator.Preallocate(size))
		}
	}
	return f.mount.errno(f.file.Truncate(size))
}

func (f *file) Sync() wasi.Errno { return f.mount.errno(f.file.Sync()) }

func (f *file) Datasync() wasi.Errno {
	if datasyncer, ok := f.file.(fsbackend.Datasyncer); ok {
		return f.mount.errno(datasyncer.Datasync())
	}
	return f.Sync()
}

func (f *file) Close() wasi.Errno { return f.mount.errno(f.file.Close()) }
