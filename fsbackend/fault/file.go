package fault

import (
	"errors"
	"io/fs"

	"github.com/spf13/afero"

	"github.com/paddock-zk/paddock/fsbackend"
)

type file struct {
	in       *Injector
	inner    afero.File
	path     string
	syncKind Kind
}

func (f *file) call(kind Kind) Call { return Call{Kind: kind, Path: f.path} }

func (f *file) Name() string { return f.inner.Name() }
func (f *file) Close() error { return f.in.close(f.path, f.inner) }
func (f *file) Sync() error  { return f.in.do(f.call(f.syncKind), f.inner.Sync) }

func (f *file) Stat() (fs.FileInfo, error) { return get(f.in, f.call(Stat), f.inner.Stat) }

func (f *file) Truncate(size int64) error {
	return f.in.do(f.call(Truncate), func() error { return f.inner.Truncate(size) })
}

func (f *file) Seek(offset int64, whence int) (int64, error) {
	return get(f.in, f.call(Seek), func() (int64, error) { return f.inner.Seek(offset, whence) })
}

func (f *file) Read(buf []byte) (int, error) {
	return get(f.in, f.call(Read), func() (int, error) { return f.inner.Read(buf) })
}

func (f *file) ReadAt(buf []byte, offset int64) (int, error) {
	return get(f.in, f.call(Read), func() (int, error) { return f.inner.ReadAt(buf, offset) })
}

func (f *file) Readdir(count int) ([]fs.FileInfo, error) {
	return get(f.in, f.call(Readdir), func() ([]fs.FileInfo, error) { return f.inner.Readdir(count) })
}

func (f *file) Readdirnames(count int) ([]string, error) {
	return get(f.in, f.call(Readdir), func() ([]string, error) { return f.inner.Readdirnames(count) })
}

func (f *file) Write(data []byte) (int, error)    { return f.write(data, f.inner.Write) }
func (f *file) WriteString(s string) (int, error) { return f.Write([]byte(s)) }

func (f *file) WriteAt(data []byte, offset int64) (int, error) {
	return f.write(data, func(part []byte) (int, error) { return f.inner.WriteAt(part, offset) })
}

func (f *file) write(data []byte, write func([]byte) (int, error)) (int, error) {
	injected := f.in.intercept(f.call(Write))
	if injected == nil {
		return write(data)
	}
	if !errors.Is(injected, ErrShortWrite) {
		return 0, injected
	}
	n, err := write(data[:len(data)/2])
	if err != nil {
		return n, err
	}
	return n, injected
}

// withOptionalMethods needs a type for each combination, because callers find
// the methods by type assertion.
func (f *file) withOptionalMethods() afero.File {
	p, preallocates := f.inner.(fsbackend.Preallocator)
	d, datasyncs := f.inner.(fsbackend.Datasyncer)
	switch {
	case preallocates && datasyncs:
		return struct {
			*file
			preallocator
			datasyncer
		}{f, preallocator{f, p}, datasyncer{f, d}}
	case preallocates:
		return struct {
			*file
			preallocator
		}{f, preallocator{f, p}}
	case datasyncs:
		return struct {
			*file
			datasyncer
		}{f, datasyncer{f, d}}
	}
	return f
}

type preallocator struct {
	file  *file
	inner fsbackend.Preallocator
}

func (p preallocator) Preallocate(size int64) error {
	return p.file.in.do(p.file.call(Preallocate), func() error { return p.inner.Preallocate(size) })
}

type datasyncer struct {
	file  *file
	inner fsbackend.Datasyncer
}

func (d datasyncer) Datasync() error {
	return d.file.in.do(d.file.call(d.file.syncKind), d.inner.Datasync)
}
