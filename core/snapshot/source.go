package snapshot

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/paddock-zk/paddock/core/internal/adler"
	"github.com/paddock-zk/paddock/core/wire"
)

const (
	firstBufferSize = 4 << 10
	readSize        = 256 << 10
)

// A source buffers a decompressed snapshot and keeps its running checksum. Its
// buffer grows only as bytes arrive, never because of a length in the file.
// After a failure it yields no more bytes.
type source struct {
	stream   io.Reader
	buf      []byte
	next     int   // in buf, the first byte not taken
	summed   int   // in buf, the first byte not in checksum
	dropped  int64 // bytes before buf
	checksum adler.Sum
	ended    bool
	err      error
}

func newSource(stream io.Reader) *source {
	return &source{stream: stream, buf: make([]byte, 0, firstBufferSize), checksum: adler.Empty}
}

func (s *source) fail(err error) {
	if s.err == nil {
		s.err = fmt.Errorf("at offset %d: %w", s.dropped+int64(s.next), err)
	}
}

// peek returns the next n bytes, or fewer at the end, without taking them.
func (s *source) peek(n int) []byte {
	for len(s.buf)-s.next < n && !s.ended && s.err == nil {
		s.fill()
	}
	if s.err != nil {
		return nil
	}
	return s.buf[s.next : s.next+min(n, len(s.buf)-s.next)]
}

func (s *source) fill() {
	if len(s.buf) == cap(s.buf) {
		s.sum()
		s.dropped += int64(s.next)
		s.buf, s.next, s.summed = s.buf[:copy(s.buf, s.buf[s.next:])], 0, 0
		if cap(s.buf) < readSize || len(s.buf) > cap(s.buf)/2 {
			s.buf = slices.Grow(s.buf, 2*cap(s.buf)-len(s.buf))
		}
	}
	n, err := s.stream.Read(s.buf[len(s.buf):cap(s.buf)])
	s.buf = s.buf[:len(s.buf)+n]
	s.ended = err == io.EOF
	if err != nil && !s.ended {
		s.fail(err)
	}
}

// take returns a decoder of the next n bytes, which are valid until the next peek or take.
func (s *source) take(n int) wire.Decoder {
	b := s.peek(n)
	if len(b) < n {
		s.fail(errors.New("the file ends early"))
		return wire.NewDecoder(nil)
	}
	s.next += n
	return wire.NewDecoder(b)
}

// lengthAt returns the int32 that lies that far ahead, which must be a count, a length or null (as 0).
func (s *source) lengthAt(ahead int) int {
	b := s.peek(ahead + 4)
	d := wire.NewDecoder(b[min(ahead, len(b)):])
	n := d.Int32()
	if d.Failed() {
		s.fail(errors.New("the file ends early"))
	} else if n < -1 {
		s.fail(fmt.Errorf("impossible length %d", n))
	}
	return int(max(n, 0))
}

// pastBuffer returns how far ahead the string or buffer that lies that far ahead ends.
func (s *source) pastBuffer(ahead int) int { return ahead + 4 + s.lengthAt(ahead) }

func (s *source) count() int {
	n := s.lengthAt(0)
	s.take(4)
	return n
}

// sum returns the checksum of all bytes taken.
func (s *source) sum() uint32 {
	s.checksum = s.checksum.Add(s.buf[s.summed:s.next])
	s.summed = s.next
	return uint32(s.checksum)
}
