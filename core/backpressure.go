package core

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// What happens as the budget runs out: large requests wait, connections that keep
// them waiting are closed, and past the limit so are the largest holders. Small requests go on.

const (
	// stallMs is how long a connection may hold buffers, without progress, while others wait for them.
	stallMs = 2000
	// slowReadBytesPerMs adds to that time, since a host reports a long reply only when all of it has left.
	slowReadBytesPerMs = 4 << 10
	// progressBytes is how much of a large request must arrive to count as progress.
	progressBytes = 256 << 10
	// stallCheckMs is the time between ticks while connections wait.
	stallCheckMs = 250
)

// account updates a connection's charge. It may close any connection, and free its output.
func (t *connections) account(c *conn) {
	if t.budget.update(c, t.clock.ElapsedMs()) && t.budget.overLimit() {
		t.closeLargest()
	}
}

// reserve sets aside room for the whole of a request that has begun to arrive.
// Otherwise many requests could fill the budget with their first halves, and none could finish.
func (t *connections) reserve(c *conn, size int) {
	if size <= smallBytes || c.charge.reserved > 0 {
		return
	}
	c.charge.throttled = !t.budget.admit(c)
	if !c.charge.throttled {
		c.charge.reserved, c.charge.progressMs = size, t.clock.ElapsedMs()
	}
}

func (t *connections) closeStalledIfDue() {
	if len(t.budget.waiting) > 0 && t.stallCheck.Fire(t.clock, stallCheckMs) {
		t.closeStalled()
	}
}

func (t *connections) nextStallCheckMs() int64 {
	if len(t.budget.waiting) == 0 {
		return math.MaxInt64
	}
	return t.stallCheck.NextMs
}

// closeStalled makes room for the queue.
func (t *connections) closeStalled() {
	holders := t.largestHolders()
	if !t.budget.full() {
		return
	}
	for _, c := range holders {
		if !c.charge.waiting && t.isStalled(c) && t.budget.used.Load() > t.budget.tightAt/2 {
			t.closeForBudget(c, "the client is too slow to read or to send, and others wait for its buffers")
		}
	}
	// Those in the queue are not at fault, and go only if they alone take half the budget.
	var queued int64
	for _, c := range t.budget.waiting {
		queued += c.charge.bytes
	}
	for _, c := range holders {
		if c.charge.waiting && queued > t.budget.tightAt {
			queued -= c.charge.bytes
			t.closeForBudget(c, budgetIsFull)
		}
	}
}

func (t *connections) isStalled(c *conn) bool {
	if (c.awaitsCommit || c.queue.Len() > 0) && c.backlog() <= smallBytes {
		return false // it waits for the server
	}
	return c.charge.holding && t.clock.ElapsedMs()-c.charge.progressMs >= int64(stallMs+c.unsent/slowReadBytesPerMs)
}

const budgetIsFull = "the connections' buffers are full, and this one is among the largest"

// closeLargest goes well below the limit, so that it is seldom needed.
func (t *connections) closeLargest() {
	for _, c := range t.largestHolders() {
		if t.budget.used.Load() <= (t.budget.fullAt+t.budget.limit)/2 {
			return
		}
		t.closeForBudget(c, budgetIsFull)
	}
}

// largestHolders frees all spare capacity, and returns the connections that still have a charge, the largest first.
func (t *connections) largestHolders() []*conn {
	holders := slices.AppendSeq(slices.Collect(maps.Values(t.open)), maps.Values(t.closing.conns))
	for _, c := range holders {
		c.shrinkBuffers(0)
		t.budget.update(c, t.clock.ElapsedMs())
	}
	holders = slices.DeleteFunc(holders, func(c *conn) bool { return c.charge.bytes == 0 })
	slices.SortFunc(holders, func(a, b *conn) int {
		return cmp.Or(cmp.Compare(b.charge.bytes, a.charge.bytes), cmp.Compare(a.serial, b.serial))
	})
	return holders
}

func (t *connections) closeForBudget(c *conn, reason string) {
	t.logger.Warn("closing a connection: "+reason, append(c.logFields(),
		"bytes", c.charge.bytes, "limit", t.settings.BufferBytes(), "setting", "paddock.maxBufferBytes")...)
	t.abort(c)
}
