package zktest

import (
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/pkg/errors"
)

// acceptRetry paces accepting while it fails, as it does when file descriptors run out.
const acceptRetry = 50 * time.Millisecond

// A clientPort stands between clients and one server, and is all that the network
// controls need. It outlives each run of the server, so no one else can take the address.
type clientPort struct {
	socket        net.Listener
	maxFrameBytes int
	goroutines    sync.WaitGroup

	mu      sync.Mutex // also guards the state of each link
	changed sync.Cond  // on mu
	door    *door      // nil while the server is down
	links   map[*link]struct{}
	stalls  map[*selection]struct{}
	losses  []loss
	history history
}

func openClientPort(maxFrameBytes int) (*clientPort, error) {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, errors.Wrap(err, "cannot listen on loopback")
	}
	p := &clientPort{socket: socket, maxFrameBytes: maxFrameBytes, links: map[*link]struct{}{}, stalls: map[*selection]struct{}{}}
	p.changed.L = &p.mu
	p.goroutines.Go(p.accept)
	return p, nil
}

// Addr returns the host:port for clients. It never changes.
func (p *clientPort) Addr() string { return p.socket.Addr().String() }

func (p *clientPort) accept() {
	for {
		client, err := p.socket.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(acceptRetry)
		default:
			p.admit(client)
		}
	}
}

func (p *clientPort) admit(client net.Conn) {
	l, serverEnd := newLink(p, client)
	p.mu.Lock()
	door := p.door
	p.links[l] = struct{}{}
	p.mu.Unlock()
	if door == nil || !door.admit(serverEnd) {
		l.cut()
		return
	}
	p.goroutines.Go(l.carryRequests)
	p.goroutines.Go(l.carryReplies)
}

// listen returns the listener for the server's next run.
func (p *clientPort) listen() net.Listener {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.door = &door{addr: p.socket.Addr(), conns: make(chan net.Conn), closed: make(chan struct{})}
	return p.door
}

// turnAway drops all connections, and those that come before the next listen.
func (p *clientPort) turnAway() {
	p.mu.Lock()
	p.door = nil
	p.mu.Unlock()
	p.DropConnections()
}

// release frees the address, once the server is down.
func (p *clientPort) release() {
	_ = p.socket.Close() // fails only if it is closed already
	p.turnAway()
	p.goroutines.Wait()
}

// A selection is a list of session ids. The empty one stands for every client.
type selection []int64

func (s selection) includes(l *link) bool {
	return len(s) == 0 || l.session != 0 && slices.Contains(s, l.session)
}

// DropConnections closes the connections of the given sessions, or all if none
// is given. The sessions live on, and their clients may reconnect at once.
func (p *clientPort) DropConnections(sessions ...int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		if selection(sessions).includes(l) {
			l.cutLocked()
		}
	}
}

// Stall cuts the given sessions off, or all clients if none is given, as a network
// partition would. Their connections, new ones too, stay open and carry nothing in
// either direction, not even a close. After resume, what was held back arrives.
func (p *clientPort) Stall(sessions ...int64) (resume func()) {
	stall := new(selection(slices.Clone(sessions)))
	p.update(func() { p.stalls[stall] = struct{}{} })
	return func() { p.update(func() { delete(p.stalls, stall) }) }
}

// A loss is a reply that is to be lost.
type loss struct {
	pathPrefix string
	lost       chan Request
}

// LoseNextReply lets the next successful write to a path that starts with pathPrefix
// take effect, and then drops its connection in place of the reply. The client cannot
// tell whether it was applied. The channel receives that request.
func (p *clientPort) LoseNextReply(pathPrefix string) <-chan Request {
	lost := make(chan Request, 1)
	p.update(func() { p.losses = append(p.losses, loss{pathPrefix, lost}) })
	return lost
}

// takeLoss reports whether the reply to a write is to be lost. The caller holds mu.
func (p *clientPort) takeLoss(write Request) bool {
	i := slices.IndexFunc(p.losses, func(l loss) bool { return write.writesUnder(l.pathPrefix) })
	if i >= 0 {
		p.losses[i].lost <- write
		p.losses = slices.Delete(p.losses, i, i+1)
	}
	return i >= 0
}

// pingForClients has the server hear from every session that could reach it.
func (p *clientPort) pingForClients() {
	var links []*link
	p.update(func() { links = slices.Collect(maps.Keys(p.links)) })
	for _, l := range links {
		l.ping()
	}
}

func (p *clientPort) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	p.changed.Broadcast()
}

// A door is the listener that one run of the server is given.
type door struct {
	addr      net.Addr
	conns     chan net.Conn
	closed    chan struct{}
	closeOnce sync.Once
}

func (d *door) admit(conn net.Conn) bool {
	select {
	case d.conns <- conn:
		return true
	case <-d.closed:
		return false
	}
}

func (d *door) Accept() (net.Conn, error) {
	select {
	case conn := <-d.conns:
		return conn, nil
	case <-d.closed:
		return nil, net.ErrClosed
	}
}

func (d *door) Close() error {
	d.closeOnce.Do(func() { close(d.closed) })
	return nil
}

func (d *door) Addr() net.Addr { return d.addr }
