package core

import (
	"net/netip"

	"github.com/paddock-zk/paddock/core/activity"
	"github.com/paddock-zk/paddock/core/audit"
	"github.com/paddock-zk/paddock/core/internal/fifo"
	"github.com/paddock-zk/paddock/core/monitor"
	"github.com/paddock-zk/paddock/core/replication"
	"github.com/paddock-zk/paddock/core/sasl"
	"github.com/paddock-zk/paddock/core/watch"
)

// A ConnID names a connection. The host chooses it. Calls for an unknown or closed one are ignored.
type ConnID uint32

// Output is what the host must do for one connection.
type Output struct {
	Conn ConnID
	// Data is to be sent. It is valid only during the call that receives it.
	Data []byte
	// Close ends the connection once Data has been sent. Its unsent bytes count until Sent or Disconnect says that they are gone.
	Close bool
	// Discard comes with Close, and may follow an earlier Close. It ends the connection at once, dropping all that is unsent.
	Discard bool
	// Paused asks the host not to read from the connection, until an Output says otherwise.
	// Meanwhile the host must report Sent without delay.
	Paused bool
}

// A phase only moves forward, except at the end of a suspension.
type phase uint8

const (
	connecting  phase = iota // awaits the handshake or a four-letter word
	handshaking              // the handshake's answer awaits a commit
	serving                  // takes requests
	finishing                // takes no more, and answers those it has taken
	closed
)

type conn struct {
	// Client is apart, since pending requests keep it after the connection is gone.
	*replication.Client
	id       ConnID
	serial   int64 // unlike id, never used again
	peer     netip.AddrPort
	phase    phase
	openedAt Time
	watcher  watch.Watcher[*conn]

	timeoutMs   int32
	hasReadOnly bool // the handshake had the flag, so its answer must too
	lease       lease

	mustAuthenticate bool // it may still lack a required identity
	sasl             sasl.Exchange
	auditUser        audit.User

	input fifo.Queue[byte] // received, and not yet taken
	// queue holds the requests that are taken and not answered. The first is always a write.
	queue    fifo.Queue[queued]
	bodies   fifo.Queue[byte] // theirs, end to end
	promised int              // the sum of their costs
	// largestWrite is the size of the largest write in queue, which a read behind it may return.
	largestWrite int
	// awaitedReconfig is the zxid of a reconfig whose reply is held in output, or 0.
	awaitedReconfig int64
	output          []byte // not yet drained
	unsent          int    // drained, and not yet reported as sent
	charge          charge
	closedMs        int64 // set while it is in connections.closing

	dirty, blocked bool // it is in the list of that name
	awaitsCommit   bool
	suspended      bool // see suspension.go
	surveying      bool // its last request is in Engine.surveys
	discard        bool // it is closed, and its output is to be dropped
	paused         bool // as last told to the host

	traffic monitor.Traffic
	sampler activity.Sampler
	last    monitor.LastReply
	traced  []tracedWrite // those in queue that the trace covers
}

func (c *conn) backlog() int { return len(c.output) + c.unsent }

func (c *conn) noteSent(n int, nowMs int64) {
	c.unsent = max(c.unsent-n, 0)
	if n >= chargeUnit {
		c.charge.progressMs = nowMs
	}
}

func (c *conn) logFields() []any {
	if c.Session == nil {
		return []any{"client", c.peer.String()}
	}
	return []any{"client", c.peer.String(), "session", monitor.Hex(c.SessionID)}
}

// shrinkBuffers gives back what a burst made the connection allocate.
func (c *conn) shrinkBuffers(keptBytes int) {
	c.input.Shrink(keptBytes)
	c.bodies.Shrink(keptBytes)
	c.queue.Shrink(keptBytes / queuedBytes)
	if cap(c.output) > keptBytes && len(c.output) <= cap(c.output)/4 {
		c.output = append([]byte(nil), c.output...)
	}
}

// touch records a sign of life from a connection that has its session.
func (c *conn) touch(nowMs int64) {
	c.Session.Touch(nowMs)
	c.lease.hear(nowMs)
}

func (c *conn) enqueue(q queued, body []byte) {
	q.bodySize = len(body)
	c.queue.Push(q)
	c.bodies.Push(body...)
	c.promised += q.cost
}

// dequeue returns the oldest request, and its body, which is valid until the next enqueue.
func (c *conn) dequeue() (request, []byte) {
	q := c.queue.Pop()
	body := c.bodies.Items()[:q.bodySize]
	c.bodies.Drop(q.bodySize)
	c.promised -= q.cost
	if c.queue.Len() == 0 {
		c.largestWrite = 0
	}
	return q.request, body
}
