package core

import (
	"cmp"
	"maps"
	"slices"
)

// What the engine does as the budget runs out: large requests wait, connections that keep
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
func (e *Engine) account(c *conn) {
	if e.budget.update(c, e.now.ElapsedMs) && e.budget.overLimit() {
		e.closeLargest()
	}
}

// hasRoomFor reports whether the budget lets a request be taken now.
func (e *Engine) hasRoomFor(c *conn, r request, body []byte) bool {
	if !e.budget.tight() {
		return true
	}
	// A write is in memory already, and has a limit of its own.
	isSmall := func() bool { return e.kindOf(r.op) != readOp || e.estimateReply(r.op, body) <= smallBytes }
	c.charge.throttled = c.backlog()+c.promised > smallBytes || (!isSmall() && !e.budget.admit(c))
	return !c.charge.throttled
}

// reserve sets aside room for the whole of a request that has begun to arrive.
// Otherwise many requests could fill the budget with their first halves, and none could finish.
func (e *Engine) reserve(c *conn, size int) {
	if size <= smallBytes || c.charge.reserved > 0 {
		return
	}
	c.charge.throttled = !e.budget.admit(c)
	if !c.charge.throttled {
		c.charge.reserved, c.charge.progressMs = size, e.now.ElapsedMs
	}
}

// admitWaiting lets connections leave the queue while there is room.
func (e *Engine) admitWaiting() {
	for c := e.budget.next(); c != nil; c = e.budget.next() {
		if c.phase != closed {
			c.charge.admitted, c.charge.progressMs = true, e.now.ElapsedMs
			e.resume(c)
			c.charge.admitted = false
		}
	}
}

// closeStalled makes room for the queue.
func (e *Engine) closeStalled() {
	holders := e.largestHolders()
	if !e.budget.full() {
		return
	}
	for _, c := range holders {
		if !c.charge.waiting && e.isStalled(c) && e.budget.used.Load() > e.budget.tightAt/2 {
			e.closeForBudget(c, "the client is too slow to read or to send, and others wait for its buffers")
		}
	}
	// Those in the queue are not at fault, and go only if they alone take half the budget.
	var queued int64
	for _, c := range e.budget.waiting {
		queued += c.charge.bytes
	}
	for _, c := range holders {
		if c.charge.waiting && queued > e.budget.tightAt {
			queued -= c.charge.bytes
			e.closeForBudget(c, budgetIsFull)
		}
	}
}

func (e *Engine) isStalled(c *conn) bool {
	if (c.awaitsDisk || c.queue.Len() > 0) && c.backlog() <= smallBytes {
		return false // it waits for the server
	}
	return c.charge.holding && e.now.ElapsedMs-c.charge.progressMs >= int64(stallMs+c.unsent/slowReadBytesPerMs)
}

const budgetIsFull = "the connections' buffers are full, and this one is among the largest"

// closeLargest goes well below the limit, so that it is seldom needed.
func (e *Engine) closeLargest() {
	for _, c := range e.largestHolders() {
		if e.budget.used.Load() <= (e.budget.fullAt+e.budget.limit)/2 {
			return
		}
		e.closeForBudget(c, budgetIsFull)
	}
}

// largestHolders frees all spare capacity, and returns the connections that still have a charge, the largest first.
func (e *Engine) largestHolders() []*conn {
	holders := slices.AppendSeq(slices.Collect(maps.Values(e.conns)), maps.Values(e.closing.conns))
	for _, c := range holders {
		c.shrinkBuffers(0)
		e.budget.update(c, e.now.ElapsedMs)
	}
	holders = slices.DeleteFunc(holders, func(c *conn) bool { return c.charge.bytes == 0 })
	slices.SortFunc(holders, func(a, b *conn) int {
		return cmp.Or(cmp.Compare(b.charge.bytes, a.charge.bytes), cmp.Compare(a.serial, b.serial))
	})
	return holders
}

func (e *Engine) closeForBudget(c *conn, reason string) {
	e.logger.Warn("closing a connection: "+reason, append(c.logFields(),
		"bytes", c.charge.bytes, "limit", e.settings.BufferBytes(), "setting", "paddock.maxBufferBytes")...)
	e.abort(c)
}

// limitAllWatches closes the connections with the most watches, if all watches together take too much memory.
func (e *Engine) limitAllWatches() {
	limit := e.settings.memoryBytes() / 3
	if e.watches.Bytes() <= limit {
		return
	}
	conns := e.sortedConns()
	slices.SortStableFunc(conns, func(a, b *conn) int { return cmp.Compare(b.watcher.Bytes(), a.watcher.Bytes()) })
	for _, c := range conns {
		if e.watches.Bytes() <= limit/8*7 {
			return
		}
		e.refuse(c, "all watches together take over a third of the server's memory, and this one has the most",
			"watches", c.watcher.Len(), "bytes", e.watches.Bytes(), "limit", limit, "setting", "paddock.memoryLimitBytes")
		e.watches.RemoveAll(&c.watcher)
	}
}
