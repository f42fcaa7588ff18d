package fault

import (
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/fsbackend"
)

// Wrap returns inner with its calls subject to the injector. The result and its
// files have the optional methods of package fsbackend exactly where inner and
// its files do, except FindWriter and BypassCache.
func (in *Injector) Wrap(inner afero.Fs) afero.Fs {
	wrapped := filesystem{in, inner}
	if locker, ok := inner.(fsbackend.Locker); ok {
		return lockingFilesystem{wrapped, locker}
	}
	return wrapped
}

type filesystem struct {
	in    *Injector
	inner afero.Fs
}

func (f filesystem) Name() string { return "fault(" + f.inner.Name() + ")" }

func (f filesystem) Create(name string) (afero.File, error) {
	return f.open(Create, name, func() (afero.File, error) { return f.inner.Create(name) })
}

func (f filesystem) Open(name string) (afero.File, error) {
	return f.open(Open, name, func() (afero.File, error) { return f.inner.Open(name) })
}

func (f filesystem) OpenFile(name string, flag int, perm fs.FileMode) (afero.File, error) {
	kind := Open
	if flag&os.O_CREATE != 0 {
		kind = Create
	}
	return f.open(kind, name, func() (afero.File, error) { return f.inner.OpenFile(name, flag, perm) })
}

func (f filesystem) open(kind Kind, name string, open func() (afero.File, error)) (afero.File, error) {
	inner, err := get(f.in, Call{Kind: kind, Path: name}, open)
	if err != nil {
		return nil, err
	}
	info, err := inner.Stat()
	if err != nil {
		_ = inner.Close() // nothing was written
		return nil, err
	}
	wrapped := &file{in: f.in, inner: inner, path: name, syncKind: SyncFile}
	if info.IsDir() {
		wrapped.syncKind = SyncDir
	}
	return wrapped.withOptionalMethods(), nil
}

func (f filesystem) Mkdir(name string, perm fs.FileMode) error {
	return f.in.do(Call{Kind: Mkdir, Path: name}, func() error { return f.inner.Mkdir(name, perm) })
}

func (f filesystem) MkdirAll(name string, perm fs.FileMode) error {
	return f.in.do(Call{Kind: Mkdir, Path: name}, func() error { return f.inner.MkdirAll(name, perm) })
}

func (f filesystem) Remove(name string) error {
	return f.in.do(Call{Kind: Remove, Path: name}, func() error { return f.inner.Remove(name) })
}

func (f filesystem) RemoveAll(name string) error {
	return f.in.do(Call{Kind: Remove, Path: name}, func() error { return f.inner.RemoveAll(name) })
}

func (f filesystem) Rename(oldname, newname string) error {
	call := Call{Kind: Rename, Path: oldname, NewPath: newname}
	return f.in.do(call, func() error { return f.inner.Rename(oldname, newname) })
}

func (f filesystem) Stat(name string) (fs.FileInfo, error) {
	return get(f.in, Call{Kind: Stat, Path: name}, func() (fs.FileInfo, error) { return f.inner.Stat(name) })
}

func (f filesystem) Chmod(name string, mode fs.FileMode) error {
	return f.in.do(Call{Kind: SetAttr, Path: name}, func() error { return f.inner.Chmod(name, mode) })
}

func (f filesystem) Chown(name string, uid, gid int) error {
	return f.in.do(Call{Kind: SetAttr, Path: name}, func() error { return f.inner.Chown(name, uid, gid) })
}

func (f filesystem) Chtimes(name string, atime, mtime time.Time) error {
	return f.in.do(Call{Kind: SetAttr, Path: name}, func() error { return f.inner.Chtimes(name, atime, mtime) })
}

type lockingFilesystem struct {
	filesystem
	locker fsbackend.Locker
}

func (f lockingFilesystem) Lock(name string) (io.Closer, error) {
	inner, err := get(f.in, Call{Kind: Lock, Path: name}, func() (io.Closer, error) { return f.locker.Lock(name) })
	if err != nil {
		return nil, err
	}
	return lock{f.in, inner, name}, nil
}

type lock struct {
	in    *Injector
	inner io.Closer
	path  string
}

func (l lock) Close() error { return l.in.close(l.path, l.inner) }

func (in *Injector) close(path string, inner io.Closer) error {
	injected := in.intercept(Call{Kind: Close, Path: path})
	if err := inner.Close(); err != nil {
		return err
	}
	return injected
}
