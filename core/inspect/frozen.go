package inspect

import (
	"io"
	"io/fs"

	"github.com/pkg/errors"
	"github.com/spf13/afero"
)

// A frozenFs opens the files that it holds as they were.
type frozenFs struct {
	afero.Fs
	held     map[string]*heldFile // nil for a file that did not exist
	progress func(path string, offset, size int64)
}

func newFrozenFs(live afero.Fs, progress func(string, int64, int64)) *frozenFs {
	if progress == nil {
		progress = func(string, int64, int64) {}
	}
	return &frozenFs{live, map[string]*heldFile{}, progress}
}

func (f *frozenFs) hold(path string) (exists bool, err error) {
	file, err := f.Fs.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		f.held[path] = nil
		return false, nil
	} else if err != nil {
		return false, errors.Wrap(err, "cannot read the data directory")
	}
	held := &heldFile{File: file}
	held.progress = func(offset int64) { f.progress(path, offset, held.size) }
	f.held[path] = held
	err = held.refresh()
	return err == nil, errors.Wrap(err, "cannot read the data directory")
}

func (f *frozenFs) release() {
	for _, held := range f.held {
		if held != nil {
			_ = held.Close() // only read
		}
	}
}

func (f *frozenFs) Open(path string) (afero.File, error) {
	held, known := f.held[path]
	if !known {
		return f.Fs.Open(path)
	} else if held == nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
	}
	return &handle{heldFile: held}, nil
}

// A heldFile keeps its size, and reads as zeros from end on.
type heldFile struct {
	afero.File
	info      fs.FileInfo
	size, end int64
	progress  func(offset int64)
}

func (h *heldFile) refresh() (err error) {
	h.info, err = h.File.Stat()
	if err == nil {
		h.size, h.end = h.info.Size(), h.info.Size()
	}
	return err
}

// hasChanged reports whether the real file's size is no longer the one kept.
func (h *heldFile) hasChanged() bool {
	info, err := h.File.Stat()
	return err == nil && info.Size() != h.size
}

func (h *heldFile) Stat() (fs.FileInfo, error) { return h.info, nil }

func (h *heldFile) ReadAt(b []byte, offset int64) (int, error) {
	upTo := func(limit int64) int { return int(max(min(int64(len(b)), limit-offset), 0)) }
	stored, n := upTo(h.end), upTo(h.size)
	if read, err := h.File.ReadAt(b[:stored], offset); read < stored {
		return read, err
	}
	clear(b[stored:n])
	h.progress(offset + int64(n))
	if n < len(b) {
		return n, io.EOF
	}
	return n, nil
}

// A handle is one opening of a heldFile.
type handle struct {
	*heldFile
	offset int64
}

func (h *handle) Read(b []byte) (int, error) {
	n, err := h.ReadAt(b, h.offset)
	h.offset += int64(n)
	return n, err
}

func (h *handle) Close() error { return nil }
