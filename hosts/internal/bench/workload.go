package bench

import (
	"context"
	"math/rand/v2"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core/wire"
)

// A step names a request. It is small, so that the requests in flight need not be held encoded.
type step struct {
	op   wire.Op
	node int32
}

// A workload chooses one session's requests and checks their replies.
// Its methods run for every request, and must not allocate.
type workload interface {
	// next returns the next request, or false if there are no more.
	next() (step, bool)
	// appendBody encodes a request. It may run on another goroutine than the other methods.
	appendBody(dst []byte, s step) []byte
	// check returns an error if the reply is not the one expected.
	check(s step, code wire.Code, body []byte) error
}

var workloads = map[string]func(nodes *nodeSet, o Options, session int) workload{
	"getset": func(nodes *nodeSet, o Options, session int) workload { return newReadWrite(nodes, o.Reads, session) },
	"multi":  func(nodes *nodeSet, _ Options, session int) workload { return multi{newReadWrite(nodes, 0, session)} },
	"churn": func(nodes *nodeSet, o Options, session int) workload {
		return &churn{nodeSet: nodes, first: int32(o.Nodes + session*churnNames)}
	},
}

// readWrite gets and sets random nodes, without end.
type readWrite struct {
	*nodeSet
	random     rand.PCG
	readsBelow uint64 // of 1<<32
}

func newReadWrite(nodes *nodeSet, reads float64, seed int) *readWrite {
	w := &readWrite{nodeSet: nodes, readsBelow: uint64(reads * (1 << 32))}
	w.random.Seed(uint64(seed), uint64(seed))
	return w
}

func (w *readWrite) next() (step, bool) {
	r := w.random.Uint64()
	s := step{op: wire.OpSetData, node: int32((r >> 32) * uint64(w.count) >> 32)}
	if uint64(uint32(r)) < w.readsBelow {
		s.op = wire.OpGetData
	}
	return s, true
}

func (w *readWrite) check(s step, code wire.Code, body []byte) error {
	size := wire.StatSize
	if s.op == wire.OpGetData {
		size += 4 + len(w.value)
	}
	if code == wire.OK && len(body) != size {
		return errors.Errorf("%v %s: the reply has %d bytes, not %d", s.op, w.path(s.node), len(body), size)
	}
	return w.nodeSet.check(s, code, body)
}

// multiSteps is how many nodes one multi sets.
const multiSteps = 50

// multi sets runs of neighbouring nodes, each run in one request.
type multi struct{ *readWrite }

func (w multi) next() (step, bool) {
	s, more := w.readWrite.next()
	return step{wire.OpMulti, s.node}, more
}

func (w multi) appendBody(dst []byte, s step) []byte {
	for i := range multiSteps {
		dst = wire.MultiHeader{Op: wire.OpSetData, Err: -1}.Append(dst)
		dst = w.nodeSet.appendBody(dst, step{wire.OpSetData, int32((int(s.node) + i) % w.count)})
	}
	return wire.AppendMultiEnd(dst)
}

func (w multi) check(s step, code wire.Code, body []byte) error {
	if d := wire.NewDecoder(body); code == wire.OK && d.MultiHeader().Op != wire.OpSetData {
		return errors.Errorf("a multi from %s on failed", w.path(s.node))
	}
	return w.nodeSet.check(s, code, body)
}

// churnNames is how many names one session takes turns with.
const churnNames = 1000

// churn creates an ephemeral node and deletes it, without end. One that is left goes with its session.
type churn struct {
	*nodeSet
	first int32
	steps int
}

func (w *churn) next() (step, bool) {
	s := step{wire.OpCreate, w.first + int32(w.steps/2%churnNames)}
	w.steps++
	if w.steps%2 == 0 {
		s.op = wire.OpDelete
	}
	return s, true
}

// unmeasured is a workload for setting up and cleaning up: requests from a function, as the node set encodes and checks them.
type unmeasured struct {
	*nodeSet
	source func() (step, bool)
}

func (c unmeasured) next() (step, bool) { return c.source() }

// do sends one request and waits for its reply.
func (s *session) do(ctx context.Context, nodes *nodeSet, request step) error {
	remaining := 1
	return s.run(ctx, unmeasured{nodes, func() (step, bool) {
		remaining--
		return request, remaining >= 0
	}}, 1, nil)
}
