package transport

import (
	"context"
	"errors"
	"io"
	"net"
	"syscall"
	"time"
)

const (
	// maxHandshakes bounds what strangers can make a member hold. They cannot
	// keep its peers out, because the links that it dials serve both ways.
	maxHandshakes = 64

	// acceptRetry paces accepting while it fails, as it does when file descriptors run out.
	acceptRetry = 250 * time.Millisecond
)

// Serve takes links from a listener, which Close closes.
func (t *Transport) Serve(listener net.Listener) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ctx.Err() != nil {
		_ = listener.Close() // it never served
		return
	}
	t.goroutines.Go(func() {
		<-t.ctx.Done()
		_ = listener.Close() // which ends accept
	})
	t.afterStart(func() { t.accept(t.ctx, listener) })
}

// KeepTrying calls attempt, from Start on, until it succeeds or the Transport closes. It logs the failures.
func (t *Transport) KeepTrying(message, address string, attempt func() error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.afterStart(func() {
		for err := attempt(); err != nil; err = attempt() {
			t.complaints.warn(message, address, err)
			select {
			case <-t.ctx.Done():
				return
			case <-time.After(lastRedial):
			}
		}
	})
}

func (t *Transport) accept(ctx context.Context, listener net.Listener) {
	for {
		socket, err := listener.Accept()
		switch {
		case err == nil:
			t.admit(ctx, socket)
		case ctx.Err() != nil || errors.Is(err, net.ErrClosed):
			return
		default:
			t.complaints.warn("cannot accept a peer", listener.Addr().String(), err)
			time.Sleep(acceptRetry)
		}
	}
}

func (t *Transport) admit(ctx context.Context, socket net.Conn) {
	host, _, _ := net.SplitHostPort(socket.RemoteAddr().String())
	select {
	case t.handshakes <- struct{}{}:
	default:
		_ = socket.Close() // nothing was said
		t.complaints.warn("refused a caller on the peer port", host, refusal("too many others have yet to finish a handshake"))
		return
	}
	t.goroutines.Go(func() {
		l, err := t.shakeHands(ctx, socket, nil)
		<-t.handshakes
		if err == nil {
			t.carry(l)
			return
		}
		// A health check connects and hangs up.
		if ctx.Err() == nil && !errors.Is(err, io.EOF) && !errors.Is(err, syscall.ECONNRESET) {
			t.complaints.warn("refused a caller on the peer port", host, err)
		}
	})
}
