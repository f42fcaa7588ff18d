package mem

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// maxFileSize keeps sums of offsets and lengths from overflowing.
const maxFileSize = 1 << 62

// A file is an open handle on a node.
type file struct {
	fs        *Fs
	node      *node // nil once closed
	name      string
	flag      int
	holdsLock bool
	offset    int64
	listed    string // the last name that Readdir returned
}

// do runs one call under the filesystem's mutex, if the file is still usable.
func (f *file) do(op string, call func() error) error {
	return f.fs.do(op, f.name, func() error {
		if f.node == nil {
			return fs.ErrClosed
		}
		return call()
	})
}

func (f *file) isReadable() bool { return f.flag&os.O_WRONLY == 0 }
func (f *file) isWritable() bool { return f.flag&(os.O_WRONLY|os.O_RDWR) != 0 }

func (f *file) Name() string { return f.name }

func (f *file) Close() error {
	return f.do("close", func() error {
		if f.holdsLock {
			delete(f.fs.locked, f.node)
		}
		f.node = nil
		return nil
	})
}

func (f *file) Read(buf []byte) (n int, err error) {
	err = f.do("read", func() error {
		n, err = f.readAt(buf, f.offset)
		f.offset += int64(n)
		if n > 0 {
			return nil // the next call reports the end
		}
		return err
	})
	return n, err
}

func (f *file) ReadAt(buf []byte, offset int64) (n int, err error) {
	err = f.do("read", func() error {
		n, err = f.readAt(buf, offset)
		return err
	})
	return n, err
}

func (f *file) readAt(buf []byte, offset int64) (int, error) {
	switch {
	case offset < 0:
		return 0, syscall.EINVAL
	case !f.isReadable():
		return 0, syscall.EBADF
	case f.node.isDir():
		return 0, syscall.EISDIR
	}
	n := f.node.content.live.readAt(buf, offset)
	if n < len(buf) {
		return n, io.EOF
	}
	return n, nil
}

func (f *file) Write(data []byte) (n int, err error) {
	err = f.do("write", func() error {
		start := f.offset
		if f.flag&os.O_APPEND != 0 {
			start = f.node.content.live.size
		}
		n, err = f.writeAt(data, start)
		if n > 0 {
			f.offset = start + int64(n)
		}
		return err
	})
	return n, err
}

func (f *file) WriteString(s string) (int, error) { return f.Write([]byte(s)) }

func (f *file) WriteAt(data []byte, offset int64) (n int, err error) {
	err = f.do("write", func() error {
		if f.flag&os.O_APPEND != 0 {
			return syscall.EINVAL // package os refuses this too
		}
		n, err = f.writeAt(data, offset)
		return err
	})
	return n, err
}

func (f *file) writeAt(data []byte, offset int64) (int, error) {
	switch {
	case offset < 0:
		return 0, syscall.EINVAL
	case !f.isWritable():
		return 0, syscall.EBADF
	case offset > maxFileSize-int64(len(data)):
		return 0, syscall.EFBIG
	}
	f.node.content.writeAt(data, offset)
	return len(data), nil
}

func (f *file) Seek(offset int64, whence int) (position int64, err error) {
	err = f.do("seek", func() error {
		switch whence {
		case io.SeekStart:
		case io.SeekCurrent:
			offset += f.offset
		case io.SeekEnd:
			offset += f.node.content.live.size
		default:
			return syscall.EINVAL
		}
		if offset < 0 {
			return syscall.EINVAL
		}
		f.offset, f.listed, position = offset, "", offset
		return nil
	})
	return position, err
}

func (f *file) Truncate(size int64) error {
	return f.do("truncate", func() error {
		if size < 0 || !f.isWritable() {
			return syscall.EINVAL
		}
		if size > maxFileSize {
			return syscall.EFBIG
		}
		f.node.content.truncate(size)
		return nil
	})
}

func (f *file) Sync() error {
	return f.do("sync", func() error {
		if f.node.isDir() {
			f.fs.journal.sync(f.node)
		} else {
			f.node.content.sync()
		}
		return nil
	})
}

func (f *file) Stat() (info fs.FileInfo, err error) {
	err = f.do("stat", func() error {
		info = f.node.stat(filepath.Base(f.name))
		return nil
	})
	return info, err
}

// Readdir lists entries in the order of their names.
func (f *file) Readdir(count int) (infos []fs.FileInfo, err error) {
	err = f.do("readdir", func() error {
		if !f.node.isDir() {
			return syscall.ENOTDIR
		}
		for _, name := range slices.Sorted(maps.Keys(f.node.entries)) {
			if name > f.listed && (count <= 0 || len(infos) < count) {
				infos, f.listed = append(infos, f.node.entries[name].stat(name)), name
			}
		}
		if count > 0 && len(infos) == 0 {
			return io.EOF
		}
		return nil
	})
	return infos, err
}

func (f *file) Readdirnames(count int) ([]string, error) {
	infos, err := f.Readdir(count)
	names := make([]string, len(infos))
	for i, info := range infos {
		names[i] = info.Name()
	}
	return names, err
}
