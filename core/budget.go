package core

import (
	"cmp"
	"slices"
	"sync/atomic"
)

const (
	// minBufferBytes is the smallest budget.
	minBufferBytes = 4 << 20
	// defaultBufferBytes is the budget on a machine with 2 GiB or more.
	defaultBufferBytes = 256 << 20
	// assumedMemoryBytes stands in for a memory limit that the host does not give. It is all that WebAssembly can have.
	assumedMemoryBytes = 4 << 30

	// smallBytes is the most that a request, a reply or a backlog may be and never wait for the budget.
	smallBytes = 32 << 10
	// chargeUnit rounds each charge down, so that ordinary traffic never touches the shared count.
	chargeUnit = 4 << 10
)

// BufferBytes returns the budget for all connections' buffers.
func (s *Settings) BufferBytes() int64 {
	return max(minBufferBytes, cmp.Or(s.MaxBufferBytes, min(defaultBufferBytes, s.memoryBytes()/8)))
}

// ReadBufferBytes returns the part of the budget that is left to the host, for reading from sockets.
func (s *Settings) ReadBufferBytes() int64 { return s.BufferBytes() / 8 }

func (s *Settings) memoryBytes() int64 {
	return max(cmp.Or(s.MemoryLimitBytes, assumedMemoryBytes), 8*minBufferBytes)
}

// A budget counts the bytes that all connections hold, in the engine and in the host's
// outboxes, and keeps the queue of those that wait for room. backpressure.go acts on it.
type budget struct {
	// used is the sum of all charges. It is atomic for ReceiveReads, which changes nothing else here.
	used atomic.Int64

	tightAt int64 // past it, what is large must queue, and a connection with a backlog is not read from
	fullAt  int64 // past it, the queue stands still
	limit   int64 // past it, connections are closed at once: events and some replies cannot wait

	waiting     []*conn
	newestFirst bool
}

// A charge is one connection's part in the budget.
type charge struct {
	bytes      int64
	holding    bool  // it has bytes in its buffers, and not only spare capacity
	progressMs int64 // when it last held nothing, or moved much
	reserved   int   // the size of the large request that is arriving
	identity   int   // the size of its identities

	throttled bool // its next request is held back, by the queue or by its own backlog
	waiting   bool // it is in the queue
	admitted  bool // it has just left the queue, and may have one large request
	repeats   bool // it has had a turn, and has had requests waiting ever since
}

func newBudget(s *Settings) *budget {
	total := s.BufferBytes()
	b := &budget{tightAt: total / 2, fullAt: total / 8 * 5}
	// The last request to be admitted must fit, however large jute.maxbuffer lets it be.
	b.limit = max(total-s.ReadBufferBytes(), b.fullAt+3*int64(s.MaxFrameBytes))
	return b
}

func (b *budget) tight() bool     { return b.used.Load() > b.tightAt || len(b.waiting) > 0 }
func (b *budget) full() bool      { return b.used.Load() > b.fullAt }
func (b *budget) overLimit() bool { return b.used.Load() > b.limit }

// update brings a connection's charge up to date, and reports whether it grew.
// It counts capacity, since that is what takes memory.
func (b *budget) update(c *conn, nowMs int64) (grew bool) {
	bytes := int64(0)
	if !c.discard {
		input := max(c.input.Cap(), c.charge.reserved)
		queue := c.queue.Cap()*queuedBytes + c.bodies.Cap() + c.promised
		bytes = int64(input+queue+cap(c.output)+c.unsent+c.charge.identity) &^ (chargeUnit - 1)
	}
	if !c.charge.holding {
		c.charge.progressMs = nowMs
	}
	c.charge.holding = max(c.input.Len(), c.charge.reserved)+c.backlog()+c.charge.identity >= chargeUnit
	change := bytes - c.charge.bytes
	if change != 0 {
		c.charge.bytes = bytes
		b.used.Add(change)
	}
	return change > 0
}

func (b *budget) release(c *conn) {
	b.used.Add(-c.charge.bytes)
	c.charge.bytes = 0
}

// admit reports whether c may have a large request or reply now. If not, c joins the queue.
func (b *budget) admit(c *conn) bool {
	if c.charge.admitted || !b.tight() {
		c.charge.admitted, c.charge.repeats = false, true
		return true
	}
	if !c.charge.waiting {
		c.charge.waiting = true
		place := len(b.waiting)
		if c.charge.repeats {
			place /= 2 // the farthest from both ends
		}
		b.waiting = slices.Insert(b.waiting, place, c)
	}
	return false
}

// next takes a connection from the queue, or returns nil if there is none or no room. It takes from each end
// in turn, so that none starves, and a newcomer need not wait behind a thousand clients that will stall.
func (b *budget) next() (c *conn) {
	if len(b.waiting) == 0 || b.full() {
		return nil
	}
	b.newestFirst = !b.newestFirst
	if last := len(b.waiting) - 1; b.newestFirst {
		c, b.waiting[last] = b.waiting[last], nil
		b.waiting = b.waiting[:last]
	} else {
		c, b.waiting[0] = b.waiting[0], nil
		b.waiting = b.waiting[1:]
	}
	c.charge.waiting = false
	return c
}
