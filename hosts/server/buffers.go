package server

import (
	"bytes"
	"sync"
	"sync/atomic"

	"github.com/paddock-zk/paddock/core"
)

const (
	// A read buffer doubles each time a read fills it, so that quiet connections stay small.
	minReadBuffer = 1 << 10
	maxReadBuffer = 128 << 10
	// freeReadBuffer is the size that any read buffer may reach, whatever the others take.
	freeReadBuffer = 4 << 10

	// spareOutboxBytes is how much unused room an outbox may keep while it waits for a socket, besides as much as it uses.
	spareOutboxBytes = 16 << 10
)

// buffers is the host's side of the budget for all connections' buffers. The engine counts the outboxes.
type buffers struct {
	read      atomic.Int64 // the size of all read buffers that are larger than freeReadBuffer
	readLimit int64

	// unreported is how many sent bytes the engine still counts. Left to grow, they would fill its budget.
	unreported      atomic.Int64
	unreportedLimit int64
}

func (b *buffers) setLimits(settings *core.Settings) {
	b.readLimit, b.unreportedLimit = settings.ReadBufferBytes(), settings.BufferBytes()/16
}

// countUnreported notes a change in one connection's count. It rounds down, so that small replies share no memory between cores.
func (b *buffers) countUnreported(before, after int) {
	const unit = 1 << 10
	if change := after/unit - before/unit; change != 0 {
		b.unreported.Add(int64(change) * unit)
	}
}

// reportAllSent is called under the lock.
func (s *Server) reportAllSent(now core.Time) {
	if s.buffers.unreported.Load() == 0 {
		return
	}
	for _, c := range s.conns {
		if sent := c.takeUnreported(); sent > 0 {
			s.engine.Sent(c.id, sent, now)
		}
	}
}

func (b *buffers) mustReport() bool { return b.unreported.Load() > b.unreportedLimit }

// resizeRead returns the buffer for the read that follows one of n bytes.
func (b *buffers) resizeRead(buf []byte, n int) []byte {
	switch size := len(buf); {
	case n == size && size < freeReadBuffer:
		return make([]byte, 2*size)
	case n == size && size < maxReadBuffer:
		if b.read.Add(2*int64(size)) > b.readLimit {
			b.read.Add(-2 * int64(size))
			return buf
		}
		b.releaseRead(buf)
		return make([]byte, 2*size)
	case n < freeReadBuffer && size > freeReadBuffer && b.read.Load() > b.readLimit/2:
		b.releaseRead(buf)
		return make([]byte, freeReadBuffer)
	}
	return buf
}

func (b *buffers) releaseRead(buf []byte) {
	if len(buf) > freeReadBuffer {
		b.read.Add(-int64(len(buf)))
	}
}

// outboxes holds the buffers of connections that have nothing to send.
var outboxes = sync.Pool{New: func() any { return new([]byte) }}

// takeOutbox returns an empty outbox for size bytes. One that has to wait is not much larger than they need.
func takeOutbox(size int, mustWait bool) *[]byte {
	box := outboxes.Get().(*[]byte)
	if mustWait && isOversized(box, size) {
		outboxes.Put(box)
		return new([]byte)
	}
	return box
}

// trimOutbox is for an outbox that has to wait, since the engine counts only what it holds.
func trimOutbox(box *[]byte) *[]byte {
	if !isOversized(box, len(*box)) {
		return box
	}
	trimmed := bytes.Clone(*box)
	releaseOutbox(box)
	return &trimmed
}

func isOversized(box *[]byte, size int) bool { return cap(*box) > 2*size+spareOutboxBytes }

func releaseOutbox(box *[]byte) {
	*box = (*box)[:0]
	outboxes.Put(box)
}
