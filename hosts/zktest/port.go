package zktest

import (
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/pkg/errors"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/fixture"
	"github.com/paddock-zk/paddock/hosts/server"
)

// acceptRetry is the wait after accepting fails, as it does when file descriptors run out.
const acceptRetry = 50 * time.Millisecond

// A clientPort is one server's address and its fixture.Network. It outlives
// each run of the server, so that no one else can take the address.
type clientPort struct {
	listener  net.Listener
	accepting sync.WaitGroup
	report    func(error) // for a misused control

	mu       sync.Mutex // may be taken under the server's lock, never the other way round
	changed  sync.Cond  // on mu: a stall may have ended
	network  *fixture.Network
	now      core.Time      // the latest that the server has given
	run      *runListener   // nil while the server is down
	server   *server.Server // nil until it has started
	sockets  map[netip.AddrPort]*socket
	released bool
}

func openClientPort(c *config, report func(error)) (*clientPort, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, errors.Wrap(err, "cannot listen on loopback")
	}
	network := fixture.NewNetwork(fixture.NetworkOptions{MaxFrameBytes: c.settings.MaxFrameBytes, Sessions: c.sessions, RecordRequests: true})
	p := &clientPort{listener: listener, report: report, network: network, sockets: map[netip.AddrPort]*socket{}}
	p.changed.L = &p.mu
	p.accepting.Go(p.accept)
	return p, nil
}

// Addr returns the host:port for clients. It never changes.
func (p *clientPort) Addr() string { return p.listener.Addr().String() }

func (p *clientPort) accept() {
	for {
		client, err := p.listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(acceptRetry)
		default:
			p.handOver(&socket{TCPConn: client.(*net.TCPConn), port: p})
		}
	}
}

// handOver gives a new connection to the running server, or closes it.
func (p *clientPort) handOver(s *socket) {
	p.mu.Lock()
	run := p.run
	p.sockets[s.peer()] = s
	p.mu.Unlock()
	if run == nil || !run.offer(s) {
		_ = s.Close() // nothing was sent
	}
}

// beginRun calls start with options that put the port between the server and its clients.
func (p *clientPort) beginRun(options server.Options, start func(server.Options) error) error {
	var started *server.Server
	run := newRunListener(p.listener.Addr())
	options.Listener = run
	options.WrapEngine = func(s *server.Server, engine server.Engine) server.Engine {
		started = s
		p.mu.Lock()
		defer p.mu.Unlock()
		p.network.Attach(engine)
		return controlledEngine{engine, p}
	}
	if err := start(options); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.run, p.server = run, started
	return nil
}

// endRun closes all connections, and those that come before the next run.
func (p *clientPort) endRun() {
	p.control(func() error {
		p.run = nil
		return p.network.DropConnections(nil)
	})
	p.mu.Lock()
	defer p.mu.Unlock()
	p.server = nil
	p.network.Detach()
	p.network.Drain(p.now, func(core.Output) {}) // the next run uses the same ids again
	for _, s := range p.sockets {
		_ = s.TCPConn.Close() // the server would wait for each client to close its side
	}
	p.changed.Broadcast()
}

// release frees the address, once the server is down.
func (p *clientPort) release() {
	_ = p.listener.Close() // fails only if it is closed already
	p.accepting.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.released = true
	p.network.CancelLosses()
}

func (p *clientPort) setNow(now core.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.now = now
}
