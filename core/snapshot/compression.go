package snapshot

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/golang/snappy" // whose assembly, unlike klauspost's, gives the bytes that WebAssembly gets
	"github.com/klauspost/compress/gzip"

	"github.com/paddock-zk/paddock/core/wire"
)

// Compression is how a snapshot is compressed. Its text is the file name's suffix.
type Compression string

// The kinds of compression.
const (
	Plain  Compression = ""
	Gzip   Compression = "gz"
	Snappy Compression = "snappy"
)

// Valid reports whether c is one of the kinds.
func (c Compression) Valid() bool { return c == Plain || c == Gzip || c == Snappy }

func (c Compression) reader(file io.Reader) (io.Reader, error) {
	switch c {
	case Gzip:
		return gzip.NewReader(file)
	case Snappy:
		return newSnappyReader(file)
	}
	return file, nil
}

// writer returns the stream to write to, and what must be called at its end.
func (c Compression) writer(file io.Writer) (stream io.Writer, finish func() error) {
	finish = func() error { return nil }
	switch c {
	case Gzip:
		compressor := gzip.NewWriter(file)
		return compressor, compressor.Close
	case Snappy:
		return &snappyWriter{file: file, compressed: []byte(snappyHeader)}, finish
	}
	return file, finish
}

// ZooKeeper uses the stream of snappy-java, not Snappy's standard framing: this
// header, then raw blocks, each after its int32 length.
const (
	snappyMagic     = "\x82SNAPPY\x00"
	snappyHeader    = snappyMagic + "\x00\x00\x00\x01\x00\x00\x00\x01"
	snappyBlockSize = 32 << 10
	// snappyMaxRatio is above what the format can reach: 64 bytes from 3.
	snappyMaxRatio = 32
)

type snappyWriter struct {
	file              io.Writer
	block, compressed []byte
}

func (w *snappyWriter) Write(p []byte) (int, error) {
	for start := 0; start < len(p); start += snappyBlockSize {
		w.block = snappy.Encode(w.block[:cap(w.block)], p[start:min(start+snappyBlockSize, len(p))])
		w.compressed = wire.AppendBuffer(w.compressed, w.block)
	}
	_, err := w.file.Write(w.compressed)
	w.compressed = w.compressed[:0]
	return len(p), err
}

type snappyReader struct {
	file          io.Reader
	compressed    bytes.Buffer
	block, unread []byte
}

func newSnappyReader(file io.Reader) (io.Reader, error) {
	header := make([]byte, len(snappyHeader))
	if _, err := io.ReadFull(file, header); err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(header, []byte(snappyMagic)) {
		return nil, fmt.Errorf("not a snappy stream: it starts with %q", header)
	}
	return &snappyReader{file: file}, nil
}

func (r *snappyReader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		if err := r.readBlock(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *snappyReader) readBlock() error {
	var prefix [4]byte
	if _, err := io.ReadFull(r.file, prefix[:]); err != nil {
		return err
	}
	d := wire.NewDecoder(prefix[:])
	r.compressed.Reset()
	if _, err := io.CopyN(&r.compressed, r.file, int64(d.Int32())); errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	} else if err != nil {
		return err
	}
	size, err := snappy.DecodedLen(r.compressed.Bytes())
	if err != nil || size > snappyMaxRatio*r.compressed.Len() {
		return snappy.ErrCorrupt
	}
	r.block, err = snappy.Decode(r.block[:cap(r.block)], r.compressed.Bytes())
	r.unread = r.block
	return err
}

// CompressionOf tells how a snapshot that has no name is compressed, from its first 8 bytes.
func CompressionOf(start []byte) Compression {
	switch {
	case bytes.HasPrefix(start, []byte("\x1f\x8b")):
		return Gzip
	case bytes.HasPrefix(start, []byte(snappyMagic)):
		return Snappy
	}
	return Plain
}
