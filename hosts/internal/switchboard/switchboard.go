// Package switchboard connects the members of an ensemble that runs inside one
// process. It uses no port, so a member keeps its address from one run to the next.
package switchboard

import (
	"context"
	"fmt"
	"net"
	"sync"

	"github.com/paddock-zk/paddock/core/roster"
)

const relayBufferBytes = 32 << 10

// A Board is the network of one ensemble. It is safe for concurrent use.
type Board struct {
	roster roster.Roster
	relays sync.WaitGroup

	mu        sync.Mutex
	changed   sync.Cond // on mu
	listeners map[roster.ID]*listener
	blocked   map[route]bool
}

type route struct{ from, to roster.ID }

// New returns a Board for participants numbered from 1.
func New(members int) *Board {
	b := &Board{listeners: map[roster.ID]*listener{}, blocked: map[route]bool{}}
	b.changed.L = &b.mu
	for i := range members {
		// No client address: some clients would follow it, and it changes from run to run.
		b.roster.Servers = append(b.roster.Servers,
			roster.Server{ID: roster.ID(i + 1), Host: "localhost", PeerPort: 2888 + i, ElectionPort: 3888 + i})
	}
	return b
}

// Roster returns the members, at addresses that mean something only to this Board.
func (b *Board) Roster() roster.Roster { return b.roster }

// Listen returns the listener for a member's next run.
func (b *Board) Listen(id roster.ID) net.Listener {
	l := &listener{conns: make(chan net.Conn), closed: make(chan struct{})}
	b.update(func() { b.listeners[id] = l })
	return l
}

// Dialer returns the function with which a member calls the others.
func (b *Board) Dialer(from roster.ID) func(ctx context.Context, address string) (net.Conn, error) {
	return func(ctx context.Context, address string) (net.Conn, error) {
		for _, s := range b.roster.Servers {
			if s.PeerAddr() == address {
				return b.dial(ctx, from, s.ID)
			}
		}
		return nil, fmt.Errorf("%s is outside this process", address)
	}
}

func (b *Board) dial(ctx context.Context, from, to roster.ID) (net.Conn, error) {
	defer context.AfterFunc(ctx, func() { b.update(func() {}) })()
	b.await(func() bool { return ctx.Err() != nil || b.connects(from, to) })
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var l *listener
	b.update(func() { l = b.listeners[to] })
	caller, near := net.Pipe()
	called, far := net.Pipe()
	if l == nil || !l.admit(called) {
		return nil, fmt.Errorf("member %d is not running", to)
	}
	b.relays.Go(func() { b.relay(route{from, to}, near, far) })
	b.relays.Go(func() { b.relay(route{to, from}, far, near) })
	return caller, nil
}

// relay carries one direction of a connection, and then its close.
func (b *Board) relay(r route, source, target net.Conn) {
	buf := make([]byte, relayBufferBytes)
	for {
		n, err := source.Read(buf)
		b.await(func() bool { return !b.blocked[r] })
		if err != nil {
			_ = target.Close() // a pipe's never fails
			return
		}
		_, _ = target.Write(buf[:n]) // if target has gone, the other direction brings the news
	}
}

// Block holds back all that one member sends another, even the close of a connection.
// No new connection can be made between the two.
func (b *Board) Block(from, to roster.ID) { b.update(func() { b.blocked[route{from, to}] = true }) }

// Connects reports whether neither direction between two members is blocked.
func (b *Board) Connects(one, other roster.ID) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.connects(one, other)
}

func (b *Board) connects(one, other roster.ID) bool {
	return !b.blocked[route{one, other}] && !b.blocked[route{other, one}]
}

// Heal lifts every Block. What was held back arrives.
func (b *Board) Heal() { b.update(func() { clear(b.blocked) }) }

// Close waits for the Board's goroutines. The members must have stopped.
func (b *Board) Close() {
	b.Heal()
	b.relays.Wait()
}

func (b *Board) update(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
	b.changed.Broadcast()
}

func (b *Board) await(condition func() bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for !condition() {
		b.changed.Wait()
	}
}

type listener struct {
	conns     chan net.Conn
	closed    chan struct{}
	closeOnce sync.Once
}

func (l *listener) admit(conn net.Conn) bool {
	select {
	case l.conns <- conn:
		return true
	case <-l.closed:
		return false
	}
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.closeOnce.Do(func() { close(l.closed) })
	return nil
}

func (l *listener) Addr() net.Addr { return &net.UnixAddr{Net: "pipe", Name: "in-process"} }
