// Package transport carries messages between the members of an ensemble.
//
// Each member dials every peer, so two members usually share two links, and one
// is enough. Both are read, but a member sends on one until it ends. So between
// two calls of LinkDown, a peer's messages arrive once each and in order.
//
// Invariants: no healthy link is closed, since that starts an election; all links
// to one id lead to one process; without an Auth, nothing leaves loopback.
package transport

import (
	"context"
	"crypto/rand"
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/paddock-zk/paddock/core/roster"
)

// maxPeers bounds the ids that have links, since those that call need not be members.
const maxPeers = 1024

// Options configures a Transport.
type Options struct {
	ID          roster.ID
	ClusterName string
	// Auth is nil for plain links on loopback.
	Auth Auth
	// Dial may be nil, for TCP.
	Dial func(ctx context.Context, address string) (net.Conn, error)
	// Silence is how long a link may carry nothing before it is closed.
	Silence         time.Duration
	MaxMessageBytes int
	// MaxQueuedBytes closes a link that has more than this waiting to be written.
	MaxQueuedBytes int
	Logger         *slog.Logger
}

// A Receiver hears what happens on the links. It may call Send, Flush and SetPeers.
type Receiver interface {
	// Deliver takes all the messages that one read completed. It must not keep them.
	Deliver(from roster.ID, messages [][]byte)
	// LinkUp says that a link is ready.
	LinkUp(id roster.ID)
	// LinkDown says that a link has ended, so messages may have been lost.
	LinkDown(id roster.ID)
}

// A Transport is one member's end of all its links.
type Transport struct {
	Options
	run        string // tells this process from any other with the same id
	receiver   Receiver
	complaints complaints
	handshakes chan struct{} // a place for each caller that is not yet authenticated

	ctx        context.Context // ends at Close
	cancel     context.CancelFunc
	goroutines sync.WaitGroup

	// changing is held from a change of peers until the Receiver has heard of it.
	changing sync.Mutex

	mu      sync.Mutex // taken last, and never held while blocked
	peers   map[roster.ID]*peer
	targets map[roster.ID]*target
	started chan struct{}
	posted  []*link // since the last Flush
}

// A peer is a process to which there is at least one link.
type peer struct {
	run   string
	links []*link // oldest first; messages go on the first
}

// New returns a Transport that makes and takes no link until Start.
func New(options Options) *Transport {
	t := &Transport{
		Options: options, run: rand.Text(), handshakes: make(chan struct{}, maxHandshakes),
		peers: map[roster.ID]*peer{}, targets: map[roster.ID]*target{}, started: make(chan struct{}),
	}
	t.complaints.logger = options.Logger
	t.ctx, t.cancel = context.WithCancel(context.Background())
	if t.Dial == nil {
		t.Dial = t.dialTCP
	}
	return t
}

// Start begins to dial and to accept.
func (t *Transport) Start(receiver Receiver) {
	t.receiver = receiver
	close(t.started)
}

// afterStart runs work on a goroutine of its own once the Transport has started. The caller holds mu.
func (t *Transport) afterStart(work func()) {
	if t.ctx.Err() != nil {
		return
	}
	t.goroutines.Go(func() {
		select {
		case <-t.started:
			work()
		case <-t.ctx.Done():
		}
	})
}

// Close gives what is queued a moment to leave, and ends all links and listeners.
func (t *Transport) Close() {
	t.mu.Lock()
	t.cancel()
	t.mu.Unlock()
	t.goroutines.Wait()
}

// Send queues a copy of a message for the next Flush, or drops it if there is no link. It never blocks.
func (t *Transport) Send(to roster.ID, message []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if p := t.peers[to]; p != nil {
		l := p.links[0]
		l.post(message)
		if !slices.Contains(t.posted, l) {
			t.posted = append(t.posted, l)
		}
	}
}

// Flush sends what is queued, in one write to each peer. It never blocks.
func (t *Transport) Flush() {
	var few [8]*link
	t.mu.Lock()
	links := append(few[:0], t.posted...)
	clear(t.posted)
	t.posted = t.posted[:0]
	t.mu.Unlock()
	for _, l := range links {
		l.flush()
	}
}
