package core

import "net/netip"

// Connect tells the engine of a new connection.
func (e *Engine) Connect(id ConnID, peer netip.AddrPort, now Time) {
	e.setClock(now)
	e.Disconnect(id)
	c := e.conns.add(id, peer)
	if e.failure != nil || e.conns.readingStopped {
		e.conns.close(c)
	}
}

// Certify tells the engine the subject, in RFC 2253 form, of a client certificate that the host has verified.
func (e *Engine) Certify(id ConnID, subject string) {
	if c := e.conns.open[id]; c != nil {
		e.auth.policy.AddSubject(&c.Identity, subject)
	}
}

// Receive gives the engine bytes from a connection, cut anywhere. It keeps no reference to data.
// Even a call with no bytes is a sign of life from the session.
func (e *Engine) Receive(id ConnID, data []byte, now Time) {
	e.setClock(now)
	c := e.conns.open[id]
	if c == nil || c.phase >= finishing || e.conns.readingStopped {
		return
	}
	if had := c.input.Len(); had > 0 {
		c.input.Push(data...)
		if c.input.Len()/progressBytes > had/progressBytes {
			c.charge.progressMs = e.clock.ElapsedMs()
		}
		e.resume(c)
	} else {
		c.input.Push(data[e.takeRequests(c, data):]...)
		e.conns.updatePause(c)
	}
	e.admitWaiting()
}

// Sent tells the engine that n more of a connection's drained bytes have left the host.
func (e *Engine) Sent(id ConnID, n int, now Time) {
	e.setClock(now)
	e.conns.noteSent(id, n)
	if c := e.conns.open[id]; c != nil {
		e.resume(c)
	}
	e.admitWaiting()
}

// Disconnect tells the engine that a connection is gone. Its session lives on, and its writes still commit.
func (e *Engine) Disconnect(id ConnID) {
	e.conns.remove(id)
	e.admitWaiting()
}

// Drain calls deliver once for each connection that has news. deliver must not call the engine.
// It is also when an ensemble's member sends its messages, and its disk work becomes Ready.
func (e *Engine) Drain(deliver func(Output)) {
	if len(e.surveys) > 0 {
		e.endSurveys()
	}
	e.replicator.Flush()
	e.answerResolved()
	e.conns.drain(deliver)
}

// resume takes the requests that had to wait.
func (e *Engine) resume(c *conn) {
	if c.input.Len() > 0 {
		c.input.Drop(e.takeRequests(c, c.input.Items()))
		e.conns.updatePause(c)
	}
}

// resumeWaiting lets all that waits for a commit, or for a role, try again.
func (e *Engine) resumeWaiting() {
	for range e.conns.blocked.Len() {
		c := e.conns.blocked.Pop()
		c.blocked = false
		e.resume(c)
	}
	e.admitWaiting()
}

// admitWaiting lets connections leave the budget's queue while there is room.
func (e *Engine) admitWaiting() {
	for c := e.conns.budget.next(); c != nil; c = e.conns.budget.next() {
		if c.phase != closed {
			c.charge.admitted, c.charge.progressMs = true, e.clock.ElapsedMs()
			e.resume(c)
			c.charge.admitted = false
		}
	}
}
