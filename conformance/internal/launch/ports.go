package launch

import (
	"math/rand/v2"
	"net"
	"sync"
	"testing"
)

// ZooKeeper cannot listen on port 0, so ports are chosen beforehand. They lie below the
// range that kernels hand out, where no outgoing connection can take one in the meantime.
const (
	firstPort, blockPorts, blockCount = 22000, 100, 100
	// keptBlocks is more than a process has in use at one time.
	keptBlocks = 20
)

// A portPicker claims a block by listening on its first port. Another test process could otherwise
// take a port whose server is stopped, and get that server's clients.
type portPicker struct {
	mu     sync.Mutex
	claims []net.Listener
	last   int // counted from firstPort
}

var ports = portPicker{last: rand.IntN(blockCount)*blockPorts - 1}

// FreePort returns a port on loopback for a server to listen on.
func FreePort(t testing.TB) int {
	t.Helper()
	return ports.pick(t)
}

func (p *portPicker) pick(t testing.TB) int {
	t.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	for range blockCount * blockPorts {
		p.last = (p.last + 1) % (blockCount * blockPorts)
		listener, err := net.Listen("tcp", address(firstPort+p.last))
		switch startsBlock := p.last%blockPorts == 0; {
		case startsBlock && err != nil:
			p.last += blockPorts - 1
		case startsBlock:
			p.claims = append(p.claims, listener)
			if len(p.claims) > keptBlocks {
				must(t, p.claims[0].Close())
				p.claims = p.claims[1:]
			}
		case err == nil:
			must(t, listener.Close())
			return firstPort + p.last
		}
	}
	t.Fatal("no free port on loopback")
	return 0
}
