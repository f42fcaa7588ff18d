package bench

import (
	"cmp"
	"context"
	"math/bits"
	"time"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core/wire"
	"github.com/paddock-zk/paddock/hosts/internal/client"
)

// socketBufferBytes is how much can be written, on any common system, to a peer that is not reading.
const socketBufferBytes = 32 << 10

// A slot is a request that awaits its reply.
type slot struct {
	step
	issuedAt time.Duration
}

// A pipeline runs one workload on one session. Each turn of its loop makes one
// write call, one read call and one clock reading, and allocates nothing.
type pipeline struct {
	*session
	load     workload
	meter    *meter // nil if the run is not measured
	depth    uint64
	slots    []slot // a ring, by request number; its length is a power of two
	answered uint64
	out      []byte
	failure  error // the first reply that load did not accept
}

// run keeps depth requests in flight until load, the meter's window or ctx
// ends, or a reply is not accepted. It then waits for the replies still due.
func (s *session) run(ctx context.Context, load workload, depth int, m *meter) error {
	p := &pipeline{
		session: s, load: load, meter: m, depth: uint64(depth),
		slots: make([]slot, 1<<bits.Len(uint(depth-1))), answered: s.sent,
	}
	var err error
	if depth <= socketBufferBytes/s.maxFrame {
		err = p.loop(ctx, p.write)
	} else {
		err = p.loopWithWriter(ctx)
	}
	if err != nil {
		s.abandon()
	}
	return cmp.Or(p.failure, err, context.Cause(ctx))
}

// loopWithWriter writes from a second goroutine. A server stops reading while
// its replies go unread, so a write that can block must not hold up the reads.
func (p *pipeline) loopWithWriter(ctx context.Context) error {
	batches := make(chan [2]uint64, p.depth) // never full: each batch has a request in flight
	written := make(chan error)
	go func() {
		var err error
		for batch := range batches {
			if err == nil {
				err = p.write(batch[0], batch[1])
			}
		}
		written <- err
	}()
	// Whatever fails a write fails the read that waits for its reply.
	err := p.loop(ctx, func(from, to uint64) error {
		batches <- [2]uint64{from, to}
		return nil
	})
	close(batches)
	if err != nil {
		p.abandon()
	}
	return cmp.Or(err, <-written)
}

func (p *pipeline) loop(ctx context.Context, write func(from, to uint64) error) error {
	for now := clock(); ; {
		if p.failure == nil && ctx.Err() == nil && (p.meter == nil || now < p.meter.until) {
			from := p.sent
			p.issue(now)
			if p.sent > from {
				if err := write(from, p.sent); err != nil {
					return err
				}
			}
		}
		if p.answered == p.sent {
			return nil
		}
		if err := p.conn.Receive(programStart.Add(now)); err != nil {
			return p.explain(err)
		}
		now = clock()
		if err := p.matchReplies(now); err != nil {
			return err
		}
	}
}

func (p *pipeline) slot(number uint64) *slot { return &p.slots[number&uint64(len(p.slots)-1)] }

// issue fills the free slots.
func (p *pipeline) issue(now time.Duration) {
	for p.sent-p.answered < p.depth {
		next, more := p.load.next()
		if !more {
			break
		}
		*p.slot(p.sent) = slot{next, now}
		p.sent++
	}
}

func (p *pipeline) write(from, to uint64) error {
	for from < to {
		out := p.out[:0]
		for ; from < to && len(out) < maxBatchBytes; from++ {
			var mark int
			request := p.slot(from).step
			out, mark = wire.BeginFrame(out)
			out = wire.AppendRequestHeader(out, client.Xid(from), request.op)
			out = wire.EndFrame(p.load.appendBody(out, request), mark)
		}
		p.out = out
		if err := p.conn.Write(out); err != nil {
			return p.explain(err)
		}
	}
	return nil
}

func (p *pipeline) matchReplies(now time.Duration) error {
	for {
		frame, err := p.conn.NextFrame()
		if frame == nil {
			return p.explain(err)
		}
		d := wire.NewDecoder(frame)
		header := d.ReplyHeader()
		switch {
		case d.Failed():
			return errors.Errorf("the server sent a reply of only %d bytes", len(frame))
		case p.answered == p.sent:
			return errors.Errorf("the server answered xid %d when no reply was due", header.Xid)
		case header.Xid != client.Xid(p.answered):
			return errors.Errorf("the server answered xid %d when %d was due", header.Xid, client.Xid(p.answered))
		}
		request := p.slot(p.answered)
		p.answered++
		if p.failure == nil {
			p.failure = p.load.check(request.step, header.Err, d.Rest())
		}
		if p.meter != nil {
			p.meter.record(request.issuedAt, now)
		}
	}
}
