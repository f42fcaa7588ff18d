package disk

import (
	"errors"
	"io"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// blockBytes is the alignment of direct writes, in the file and in memory.
	blockBytes = 4096
	// maxDirectBytes bounds one write, and so the buffer.
	maxDirectBytes = 4 << 20
)

// BypassCache implements fsbackend.CacheBypasser. It declines unless the filesystem itself says that it takes direct writes: see statx(2).
func (f file) BypassCache() (writer io.WriterAt, ok bool) {
	err := f.control("fcntl", func(fd uintptr) error {
		var stat unix.Statx_t
		if err := unix.Statx(int(fd), "", unix.AT_EMPTY_PATH, unix.STATX_DIOALIGN, &stat); err != nil {
			return err
		}
		if stat.Mask&unix.STATX_DIOALIGN == 0 || stat.Dio_offset_align == 0 || max(stat.Dio_offset_align, stat.Dio_mem_align) > blockBytes {
			return errors.ErrUnsupported
		}
		return setDirect(fd, true)
	})
	if err != nil {
		return nil, false
	}
	return &directWriter{file: f, buffer: alignedBuffer(blockBytes)}, true
}

func setDirect(fd uintptr, on bool) error {
	flags, err := unix.FcntlInt(fd, unix.F_GETFL, 0)
	if err != nil {
		return err
	}
	flags &^= unix.O_DIRECT
	if on {
		flags |= unix.O_DIRECT
	}
	_, err = unix.FcntlInt(fd, unix.F_SETFL, flags)
	return err
}

// A directWriter writes whole blocks, as the cache would: the bytes before a write go to the disk again, unchanged.
type directWriter struct {
	file file
	// end is that of the last write. buffer starts with the part of its block that lies before it.
	end    int64
	buffer []byte
}

// alignedBuffer relies on Go's heap never moving.
func alignedBuffer(size int) []byte {
	buffer := make([]byte, size+blockBytes)
	skipped := blockBytes - uintptr(unsafe.Pointer(unsafe.SliceData(buffer)))%blockBytes
	return buffer[skipped:][:size]
}

// WriteAt implements io.WriterAt.
func (w *directWriter) WriteAt(data []byte, offset int64) (int, error) {
	written, err := w.writeAt(data, offset)
	// A filesystem that lies on another may refuse what that one offers. The same blocks can go through the cache.
	if errors.Is(err, unix.EINVAL) && w.file.control("fcntl", func(fd uintptr) error { return setDirect(fd, false) }) == nil {
		return w.writeAt(data, offset)
	}
	return written, err
}

func (w *directWriter) writeAt(data []byte, offset int64) (written int, err error) {
	if offset != w.end {
		err = w.seek(offset)
	}
	for written < len(data) && err == nil {
		part := data[written:min(len(data), written+maxDirectBytes)]
		if err = w.write(part); err == nil {
			written += len(part)
		}
	}
	return written, err
}

func (w *directWriter) seek(offset int64) error {
	w.end = 0 // which needs nothing in the buffer, should the read fail
	return w.file.control("read", func(fd uintptr) error {
		n, err := unix.Pread(int(fd), w.buffer[:blockBytes], offset-offset%blockBytes)
		if err == nil {
			clear(w.buffer[n:blockBytes])
			w.end = offset
		}
		return err
	})
}

func (w *directWriter) write(data []byte) error {
	before := int(w.end % blockBytes)
	used := before + len(data)
	size := (used + blockBytes - 1) / blockBytes * blockBytes
	if size > len(w.buffer) {
		larger := alignedBuffer(size + size/4)
		copy(larger, w.buffer[:before])
		w.buffer = larger
	}
	copy(w.buffer[before:], data)
	clear(w.buffer[used:size])
	if _, err := w.file.WriteAt(w.buffer[:size], w.end-int64(before)); err != nil {
		return err
	}
	copy(w.buffer, w.buffer[used-used%blockBytes:used])
	w.end += int64(len(data))
	return nil
}
