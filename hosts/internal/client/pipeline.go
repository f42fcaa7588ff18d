package client

import (
	"context"
	"strings"

	"github.com/paddock-zk/paddock/core/wire"
)

// window is the most requests that a Pipeline has in flight, and so the most replies that it holds.
const window = 256

// A Pipeline sends requests without waiting for each reply. Handlers run in order, on the caller's goroutine.
type Pipeline struct {
	ctx      context.Context
	session  *Session
	inFlight []step
	err      error
}

type step struct {
	call   *call
	handle func(Reply) error
}

// Pipeline returns an empty one.
func (s *Session) Pipeline(ctx context.Context) *Pipeline { return &Pipeline{ctx: ctx, session: s} }

// Send does nothing once a handler has failed. Those of requests already sent still run, so that counts are right.
func (p *Pipeline) Send(request wire.Request, path string, handle func(Reply) error) {
	if p.makeRoom() {
		p.inFlight = append(p.inFlight, step{p.session.start(request, path), handle})
	}
}

// SendMulti is Send for a multi, whose items have the server's paths. Errors name path. The reply tells only success or failure.
func (p *Pipeline) SendMulti(items []wire.Request, path string, handle func(Reply) error) {
	if p.makeRoom() {
		p.inFlight = append(p.inFlight, step{p.session.send(wire.OpMulti, path, wire.AppendMulti(nil, items)), handle})
	}
}

// makeRoom reports whether another request may be sent.
func (p *Pipeline) makeRoom() bool {
	if len(p.inFlight) == window {
		p.handleOldest()
	}
	return p.err == nil
}

// Err returns the first error of any handler so far.
func (p *Pipeline) Err() error { return p.err }

// Wait handles every reply that is due, and returns the first error of any handler.
func (p *Pipeline) Wait() error {
	for len(p.inFlight) > 0 {
		p.handleOldest()
	}
	return p.err
}

func (p *Pipeline) handleOldest() {
	oldest := p.inFlight[0]
	p.inFlight = p.inFlight[1:]
	if err := oldest.handle(oldest.call.wait(p.ctx)); p.err == nil {
		p.err = err
	}
}

// Join returns the path of a child.
func Join(parent, name string) string { return strings.TrimSuffix(parent, "/") + "/" + name }

// Walk lists top and the nodes below it, level by level, down to depth, or without limit if that is negative.
// It skips a node that is deleted meanwhile. One that may not be listed is visited with the Code NoAuth.
func (s *Session) Walk(ctx context.Context, top string, depth int, visit func(path string, listing Reply)) error {
	pipeline := s.Pipeline(ctx)
	for level := []string{top}; len(level) > 0; depth-- {
		var next []string
		for _, path := range level {
			pipeline.Send(wire.Request{Op: wire.OpGetChildren2}, path, func(r Reply) error {
				if r.Code == wire.NoNode && path != top {
					return nil
				}
				if r.Err != nil && r.Code != wire.NoAuth {
					return r.Err
				}
				visit(path, r)
				for i := 0; i < len(r.Children) && depth != 0; i++ {
					next = append(next, Join(path, r.Children[i]))
				}
				return nil
			})
		}
		if err := pipeline.Wait(); err != nil {
			return err
		}
		level = next
	}
	return nil
}
