package observing

import (
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/paddock-zk/paddock/core/observer"
)

// A link is the observer.Link of a real host: a connection to a leader that has answered the greeting.
type link struct {
	address string
	// ctx ends, and the socket is closed, when the link is dropped.
	ctx     context.Context //nolint:containedctx // it is the link's lifetime
	drop    context.CancelCauseFunc
	stream  net.Conn
	epoch   int64
	packets *observer.Reader

	mu sync.Mutex
	// unsent is bounded by the engine's limit on pending requests.
	unsent []byte
	wake   chan struct{}
}

func newLink(ctx context.Context, address string) *link {
	l := &link{address: address}
	l.ctx, l.drop = context.WithCancelCause(ctx)
	return l
}

// Drop implements observer.Link.
func (l *link) Drop(reason error) { l.drop(l.explain(reason)) }

func (l *link) explain(err error) error { return fmt.Errorf("%s: %w", l.address, err) }

// Send implements observer.Link.
func (l *link) Send(data []byte) {
	l.mu.Lock()
	l.unsent = append(l.unsent, data...)
	l.mu.Unlock()
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *link) startSending() {
	l.wake = make(chan struct{}, 1)
	go func() {
		for {
			select {
			case <-l.ctx.Done():
				return
			case <-l.wake:
			}
			l.mu.Lock()
			data := l.unsent
			l.unsent = nil
			l.mu.Unlock()
			if _, err := l.stream.Write(data); err != nil {
				l.Drop(err)
			}
		}
	}()
}

// A timedConn fails a read that waits too long. A leader is never silent for more than a tick, once it has a quorum.
type timedConn struct {
	net.Conn
	timeout time.Duration
}

func (c timedConn) Read(p []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(c.timeout)) // fails only if it is closed, and so does the read
	return c.Conn.Read(p)
}
