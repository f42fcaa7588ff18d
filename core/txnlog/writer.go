package txnlog

import (
	"cmp"
	"io"

	"github.com/pkg/errors"
	"github.com/spf13/afero"
)

// A preallocator is a file that can reserve disk space. Other files grow by Truncate.
type preallocator interface{ Preallocate(size int64) error }

// A datasyncer is a file that can sync its contents without its timestamps. Other files use Sync.
type datasyncer interface{ Datasync() error }

// A cacheBypasser is a file that may be written without the system's cache.
type cacheBypasser interface{ BypassCache() (io.WriterAt, bool) }

const (
	// paddingMargin is how near its end a file gets before it grows.
	paddingMargin = 4096

	// Syncing into reserved but unwritten blocks also syncs the filesystem's own
	// records, which about doubles the cost of a small batch. So one small batch
	// in some thousands writes zeros ahead for the rest. Large batches gain nothing.
	smallBatch = 8 << 10
	zeroStride = 512 << 10
)

var zeros [zeroStride]byte // never written

// A Writer appends records to one file.
type Writer struct {
	file     afero.File
	direct   io.WriterAt // nil, or a way past the cache
	growStep int64
	end      int64 // of the records
	synced   int64
	zeroed   int64
	size     int64
	failure  error
}

// NewWriter starts a log in an empty file, which will grow by growStep bytes at a time, or with each write if that is 0.
func NewWriter(file afero.File, growStep int64) (*Writer, error) {
	w := &Writer{file: file, growStep: growStep, end: HeaderSize, size: HeaderSize}
	var header [HeaderSize]byte
	copy(header[:], magicAndVersion)
	return w, w.writeAt(header[:], 0)
}

// Append writes records that AppendRecord made, filling in their checksums.
func (w *Writer) Append(records []byte) error {
	end := w.end + int64(len(records))
	if err := w.reserve(end + paddingMargin); err != nil {
		return err
	}
	fillChecksums(records)
	if err := w.writeAt(records, w.end); err != nil {
		return err
	}
	first := w.end == HeaderSize // which is slow enough already
	w.end = end
	if _, onDisk := w.file.(preallocator); onDisk && !first && len(records) < smallBatch && end > w.zeroed && end < w.size {
		w.zeroed = min(end+zeroStride, w.size)
		return w.writeAt(zeros[:w.zeroed-end], end)
	}
	return nil
}

// Sync makes all appended records durable.
func (w *Writer) Sync() error {
	if w.failure != nil {
		return w.failure
	}
	sync := w.file.Sync
	if file, ok := w.file.(datasyncer); ok {
		sync = file.Datasync
	}
	if err := sync(); err != nil {
		// The records may stay readable in the cache though they never reach the
		// disk. Cutting them off keeps a restart from building on them.
		_ = w.file.Truncate(w.synced)
		return w.fail(err, "sync")
	}
	w.synced = w.end
	return nil
}

// BypassCache is for a log that is synced after each Append, and rarely read. Where the file allows it, that saves a copy and the memory for it.
func (w *Writer) BypassCache() {
	if file, ok := w.file.(cacheBypasser); ok {
		if direct, ok := file.BypassCache(); ok {
			w.direct = direct
		}
	}
}

// Reopen closes the file, and continues in the one that open returns, which must have the same contents.
func (w *Writer) Reopen(open func() (afero.File, error)) error {
	if err := w.fail(w.file.Close(), "close"); err != nil {
		return err
	}
	file, err := open()
	if err == nil {
		w.file, w.direct = file, nil
	}
	return w.fail(err, "rename")
}

// Close syncs the records, gives back the space reserved beyond them, and closes the file.
func (w *Writer) Close() error {
	if w.synced < w.end {
		_ = w.Sync() // which records its own failure
	}
	if w.failure == nil {
		_ = w.fail(w.file.Truncate(w.end), "trim")
	}
	return w.fail(w.file.Close(), "close")
}

func (w *Writer) reserve(size int64) error {
	if size <= w.size || w.growStep == 0 || w.failure != nil {
		return w.failure
	}
	w.size += (size - w.size + w.growStep - 1) / w.growStep * w.growStep
	grow := w.file.Truncate
	if file, ok := w.file.(preallocator); ok {
		grow = file.Preallocate
	}
	return w.fail(grow(w.size), "reserve space for")
}

func (w *Writer) writeAt(b []byte, offset int64) error {
	n, err := cmp.Or[io.WriterAt](w.direct, w.file).WriteAt(b, offset)
	if err == nil && n < len(b) {
		err = io.ErrShortWrite
	}
	if err != nil && w.direct != nil {
		_ = w.file.Truncate(w.synced) // as after a failed sync, which is how the cache would have reported it
	}
	return w.fail(err, "write")
}

// fail records err unless it is nil or not the first, and returns the first failure.
func (w *Writer) fail(err error, action string) error {
	if err != nil && w.failure == nil {
		w.failure = errors.Wrapf(err, "cannot %s the transaction log", action)
	}
	return w.failure
}
