package txnlog

import (
	"bytes"
	"io"
)

const windowSize = 256 << 10

// A window gives buffered access to a file at any offset. After a read fails, it gives zeros.
type window struct {
	file  io.ReaderAt
	size  int64
	start int64
	buf   []byte
	err   error
}

// at returns n bytes from offset, or those up to the end of the file. They are valid until the next call.
func (w *window) at(offset, n int64) []byte {
	n = min(n, w.size-offset)
	if n <= 0 {
		return nil
	}
	if !w.holds(offset, n) {
		length := min(max(n, windowSize), w.size-offset)
		if int64(cap(w.buf)) < length {
			w.buf = make([]byte, length)
		}
		w.start, w.buf = offset, w.buf[:length]
		w.read(w.buf, offset)
	}
	return w.buf[offset-w.start:][:n]
}

// byteAt reads one byte without moving the window, so that a length can be checked before it is trusted.
func (w *window) byteAt(offset int64) byte {
	if w.holds(offset, 1) {
		return w.buf[offset-w.start]
	}
	var b [1]byte
	w.read(b[:], offset)
	return b[0]
}

func (w *window) holds(offset, n int64) bool {
	return offset >= w.start && offset+n <= w.start+int64(len(w.buf))
}

// read treats a file that has shrunk as one that ends in zeros: a running server trims its padding.
func (w *window) read(b []byte, offset int64) {
	n, err := w.file.ReadAt(b, offset)
	if n < len(b) && err != io.EOF && w.err == nil {
		w.err = err
	}
	clear(b[n:])
}

// skipZeros returns the offset of the first byte from offset on that is not zero, or the file's size.
func (w *window) skipZeros(offset int64) int64 {
	const stride = 4096
	for offset < w.size {
		chunk := w.at(offset, stride)
		if !isZero(chunk) {
			return offset + int64(len(chunk)-len(bytes.TrimLeft(chunk, "\x00")))
		}
		offset += int64(len(chunk))
	}
	return w.size
}

func isZero(b []byte) bool { return bytes.Equal(b, zeros[:len(b)]) }
