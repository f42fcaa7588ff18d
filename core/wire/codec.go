// Package wire holds ZooKeeper's client protocol: the jute encoding, the
// opcodes and result codes, and the records that travel in frames.
//
// Everything is big-endian. Strings, buffers and vectors start with an int32
// length, where -1 means null. A frame is an int32 length and a body.
//
// Decoding never copies and never allocates for a length it has not checked:
// a decoded []byte points into the input, and is nil only for null.
package wire

import "encoding/binary"

// null is the length that stands for an absent string, buffer or vector.
const null = -1

// A Decoder reads jute values from a slice. Once a read runs past the end,
// that read and all later ones return zero values and Failed reports true.
type Decoder struct {
	rest   []byte
	failed bool
}

// NewDecoder returns a Decoder over input.
func NewDecoder(input []byte) Decoder { return Decoder{rest: input} }

// Failed reports whether any read so far was malformed.
func (d *Decoder) Failed() bool { return d.failed }

// Fail marks the input as malformed.
func (d *Decoder) Fail() { d.rest, d.failed = nil, true }

// Rest returns the bytes not yet read.
func (d *Decoder) Rest() []byte { return d.rest }

// Take reads n raw bytes.
func (d *Decoder) Take(n int) []byte {
	if n < 0 || n > len(d.rest) {
		d.Fail()
		return nil
	}
	taken := d.rest[:n:n]
	d.rest = d.rest[n:]
	return taken
}

// Int32 reads an int.
func (d *Decoder) Int32() int32 {
	if len(d.rest) < 4 {
		d.Fail()
		return 0
	}
	v := binary.BigEndian.Uint32(d.rest)
	d.rest = d.rest[4:]
	return int32(v)
}

// Int64 reads a long.
func (d *Decoder) Int64() int64 {
	if len(d.rest) < 8 {
		d.Fail()
		return 0
	}
	v := binary.BigEndian.Uint64(d.rest)
	d.rest = d.rest[8:]
	return int64(v)
}

// Bool reads a boolean.
func (d *Decoder) Bool() bool {
	b := d.Take(1)
	return len(b) == 1 && b[0] != 0
}

// Buffer reads a buffer or a string.
func (d *Decoder) Buffer() []byte {
	n := d.Int32()
	if n == null {
		return nil
	}
	return d.Take(int(n))
}

// Text reads a string and copies it. Null reads as empty.
func (d *Decoder) Text() string { return string(d.Buffer()) }

// Count reads the length of a vector whose items take at least itemSize bytes
// each, and fails if that many cannot follow. Null reads as empty.
func (d *Decoder) Count(itemSize int) int {
	n := max(int(d.Int32()), 0)
	if n > len(d.rest)/itemSize {
		d.Fail()
		return 0
	}
	return n
}

// Buffers reads a vector of strings or buffers and appends them to dst.
func (d *Decoder) Buffers(dst [][]byte) [][]byte {
	for range d.Count(4) {
		dst = append(dst, d.Buffer())
	}
	return dst
}

// AppendInt32 appends an int.
func AppendInt32(dst []byte, v int32) []byte { return binary.BigEndian.AppendUint32(dst, uint32(v)) }

// AppendInt64 appends a long.
func AppendInt64(dst []byte, v int64) []byte { return binary.BigEndian.AppendUint64(dst, uint64(v)) }

// AppendBool appends a boolean.
func AppendBool(dst []byte, v bool) []byte {
	if v {
		return append(dst, 1)
	}
	return append(dst, 0)
}

// AppendBuffer appends a buffer or a string. Nil is written as null.
func AppendBuffer(dst, v []byte) []byte {
	if v == nil {
		return AppendInt32(dst, null)
	}
	return append(AppendInt32(dst, int32(len(v))), v...)
}

// AppendText appends a string.
func AppendText(dst []byte, v string) []byte {
	return append(AppendInt32(dst, int32(len(v))), v...)
}

// AppendBuffers appends a vector of strings or buffers.
func AppendBuffers(dst []byte, items [][]byte) []byte {
	dst = AppendInt32(dst, int32(len(items)))
	for _, item := range items {
		dst = AppendBuffer(dst, item)
	}
	return dst
}

// BeginFrame reserves room for a length, and returns the mark that EndFrame needs.
func BeginFrame(dst []byte) (extended []byte, mark int) {
	return append(dst, 0, 0, 0, 0), len(dst)
}

// EndFrame fills in the length of all that was appended since BeginFrame.
func EndFrame(dst []byte, mark int) []byte {
	binary.BigEndian.PutUint32(dst[mark:], uint32(len(dst)-mark-4))
	return dst
}
